"""Find the files in a folder that are the user's own, as git would list them."""

import codecs
import os
import shutil
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

from reflection_graph.documents.io import git
from reflection_graph.documents.io.files import MAX_BYTES, resolve_path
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
            if real_path not in taken and not is_blank(path):
                taken.add(real_path)
                files.append(str(path))
    return files


def is_folder(name: str) -> bool:
    """Whether a command's argument names a folder. "-" stands for standard input."""
    # Unlike `Path.is_dir`, this takes a name that is empty or too long for no folder.
    return name != "-" and os.path.isdir(name)  # noqa: PTH112


def _find_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    files = [folder / name for name in list_own_files(folder.resolve(), suffixes)]
    if not files:
        raise SetupError(
            f"{folder} has no file that ends in {', '.join(sorted(suffixes))} and is not hidden "
            "or ignored by git. Name the files themselves."
        )
    return files


def list_own_files(top: Path, suffixes: Collection[str]) -> list[Path]:
    """The files under a resolved folder that are not hidden, ignored or installed, from there."""

    @cache
    def is_own(folder: Path) -> bool:
        if folder == top:
            return True
        is_installed = any((folder / marker).exists() for marker in _ENVIRONMENT_MARKERS)
        is_hidden = folder.name.startswith(".") or folder.name == "node_modules"
        # A link to a folder is not followed: it leads out, or to what is listed anyway.
        return not (is_installed or is_hidden or folder.is_symlink()) and is_own(folder.parent)

    def is_wanted(path: Path) -> bool:
        if path.suffix.lower() not in suffixes or any(map(path.match, _NOT_PROSE)):
            return False
        is_file = _links_to_file_within(path, top) if path.is_symlink() else path.is_file()
        return is_file and not path.name.startswith(".") and is_own(path.parent)

    return sorted(path.relative_to(top) for path in list_with_git(top) if is_wanted(path))


def list_with_git(top: Path) -> Iterator[Path]:
    """Outside a repository, the rules hold from the current folder down."""
    repository = git.find_repository(top)
    if repository is None and not shutil.which("git"):
        yield from top.rglob("*")
        return
    root = repository or (Path.cwd() if top.is_relative_to(Path.cwd()) else top)
    if root != top and git.is_ignored(root, top):  # the user has named it all the same
        root = top
    options = ["--cached", "--others", "--exclude=node_modules/"]
    for name in git.list_files(root, *options, "--", top.relative_to(root).as_posix()):
        path = root / name
        # git lists a repository within this one as a folder.
        is_repository = path != top and (path / ".git").exists()
        yield from list_with_git(path) if is_repository and not path.is_symlink() else [path]


def _links_to_file_within(link: Path, top: Path) -> bool:
    target = resolve_path(link)
    return target.is_relative_to(top) and target.is_file()


def is_blank(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError:
        return False  # the command reports it, with the errors of the other files
    for mark in _BYTE_ORDER_MARKS:
        data = data.removeprefix(mark)
    return not data.replace(b"\0", b"").strip()
