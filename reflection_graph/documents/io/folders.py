"""Find the files in a folder that are the user's own, as git would list them."""

import codecs
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from reflection_graph.documents.io.files import MAX_BYTES, explaining_read_errors, resolve_path
from reflection_graph.errors import SetupError

# These have the suffix of a document, but are read by programs.
_NOT_PROSE = [
    "*requirements*.txt",
    "requirements/*.txt",
    "constraints*.txt",
    "CMakeLists.txt",
    "CMakeCache.txt",
    "robots.txt",
    "*.egg-info/*.txt",
]
# A folder that holds one of these is a virtual environment.
_ENVIRONMENT_MARKERS = {"pyvenv.cfg", "conda-meta"}
_BYTE_ORDER_MARKS = [codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE]


class _IgnoreRule(NamedTuple):
    """One line of a .gitignore."""

    base: str  # the absolute path of that file's folder, with a final slash
    pattern: GitIgnoreSpecPattern
    folders_only: bool


def expand_folders(names: Sequence[str], suffixes: Collection[str]) -> list[str]:
    """Replace each folder among the names with its files that have one of these suffixes.

    Any other name stays, whatever it is. A folder's blank files are left out, and so are those
    that are in the list already. Raises SetupError for a folder with no file of these suffixes.
    """
    folders = {name for name in names if is_folder(name)}
    taken = {resolve_path(name) for name in names}
    files = []
    for name in dict.fromkeys(names):
        if name not in folders:
            files.append(name)
            continue
        for path in _find_files(Path(name), suffixes):
            real_path = resolve_path(path)
            if real_path not in taken and not _is_blank(path):
                taken.add(real_path)
                files.append(str(path))
    return files


def is_folder(name: str) -> bool:
    """Whether a command's argument names a folder. "-" stands for standard input."""
    # Unlike `Path.is_dir`, this takes a name that is empty or too long for no folder.
    return name != "-" and os.path.isdir(name)  # noqa: PTH112


def _find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    files = []
    for path in _walk(folder.resolve()):
        if path.suffix.lower() in suffixes and not any(map(path.match, _NOT_PROSE)):
            files.append(path)
    if not files:
        raise SetupError(
            f"{folder} has no file that ends in {', '.join(sorted(suffixes))} and is not hidden "
            "or in a .gitignore. Name the files themselves."
        )
    top = folder.resolve()
    return [folder / path.relative_to(top) for path in sorted(files)]


def _walk(top: Path) -> Iterator[Path]:
    """Yield the files under a resolved folder that are not hidden, ignored or installed."""
    waiting = [(top, _read_rules_above(top))]
    while waiting:
        folder, rules = waiting.pop()
        with explaining_read_errors(folder), os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing}
        if folder != top and entries.keys() & _ENVIRONMENT_MARKERS:
            continue
        if ".git" in entries:  # a repository has its own rules alone
            rules = []
        rules = [*rules, *_read_rules(folder)]
        for name, entry in entries.items():
            path = folder / name
            # A link to a folder is not followed: it leads out, or to what is walked anyway.
            is_subfolder = entry.is_dir(follow_symlinks=False)
            if name.startswith(".") or name == "node_modules":
                continue
            if _is_ignored(path, rules, is_subfolder=is_subfolder):
                continue
            if is_subfolder:
                waiting.append((path, rules))
            elif entry.is_file(follow_symlinks=False) or _links_to_file_within(path, top):
                yield path


def _links_to_file_within(link: Path, top: Path) -> bool:
    target = resolve_path(link)
    return target.is_relative_to(top) and target.is_file()


def _read_rules_above(folder: Path) -> list[_IgnoreRule]:
    """Read the rules from the repository's root down. Without one, the current folder is the root."""
    repositories = (parent for parent in folder.parents if (parent / ".git").exists())
    root = next(repositories, Path.cwd())
    rules = []
    for parent in reversed(folder.parents):
        if parent.is_relative_to(root):
            rules += _read_rules(parent)
    return rules


def _read_rules(folder: Path) -> list[_IgnoreRule]:
    file = folder / ".gitignore"
    if not file.is_file():
        return []
    with explaining_read_errors(file):
        lines = file.read_bytes().removeprefix(codecs.BOM_UTF8).splitlines()
    base = folder.as_posix().rstrip("/") + "/"
    rules = []
    for line in map(os.fsdecode, lines):
        folders_only = line.rstrip().endswith("/")
        glob = line.rstrip().removesuffix("/") if folders_only else line
        with suppress(ValueError):  # git also skips a pattern that is not valid
            rules.append(_IgnoreRule(base, GitIgnoreSpecPattern(glob), folders_only))
    return rules


def _is_ignored(path: Path, rules: list[_IgnoreRule], *, is_subfolder: bool) -> bool:
    """Apply the last rule that matches the path itself."""
    for rule in reversed(rules):
        if rule.folders_only and not is_subfolder:
            continue
        result = rule.pattern.match_file(path.as_posix().removeprefix(rule.base))
        # pathspec captures a group if only a folder above matches. That was decided on the way
        # down, or the user has named the folder.
        if result and result.match.lastgroup is None:
            return bool(rule.pattern.include)
    return False


def _is_blank(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError:
        return False  # the command reports it, with the errors of the other files
    for mark in _BYTE_ORDER_MARKS:
        data = data.removeprefix(mark)
    return not data.replace(b"\0", b"").strip()
