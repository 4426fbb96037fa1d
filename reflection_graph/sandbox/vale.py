"""What the prose linter Vale needs in the copy of a project.

Its rules lie in a folder that its settings name. That folder is often hidden, as `.github/styles`
is, or ignored by git because `vale sync` fills it, so the usual listing would leave it out.
"""

import configparser
from collections.abc import Iterator
from pathlib import Path

import regex

from reflection_graph.documents.io.files import resolve_path

SETTINGS_FILES = (".vale.ini", "_vale.ini", "vale.ini")
# Beside its styles, Vale reads these folders under StylesPath.
_DATA_FOLDERS = [
    ".vale-config",
    "Vocab",
    "config/actions",
    "config/dictionaries",
    "config/filters",
    "config/ignore",
    "config/scripts",
    "config/templates",
    "config/views",
    "config/vocabularies",
]
_DATA_SUFFIXES = {".yml", ".txt", ".dic", ".aff", ".ini", ".tengo", ".tmpl", ".expr"}
_WORD_LIST_SUFFIXES = {".txt", ".dic", ".aff"}
# This matches the key that every rule has, as in "extends: existence".
_RULE_KEY = regex.compile(rb"(?m)^(?:\xef\xbb\xbf)?extends *:")
_MAX_BYTES_READ = 100_000


def list_styles(settings_file: Path, root: Path) -> Iterator[Path]:
    """Yield the rules and word lists that a settings file names, if they lie under `root`.

    StylesPath may name any folder, so only what has the form of Vale's own files is yielded.
    """
    styles_path = _read_styles_path(settings_file)
    if not styles_path:
        return
    folder = resolve_path(settings_file.parent / styles_path)
    # A folder that holds the settings file is the project itself, and not a folder of styles.
    if not folder.is_relative_to(root) or settings_file.is_relative_to(folder):
        return

    rules = [file for file in _find_files(folder, "*/**/*.yml") if _is_rule(file)]
    yield from rules
    # A spelling rule may name a word list beside itself, or at the top of the styles.
    word_list_folders = {rule.parent for rule in rules} | ({folder} if rules else set())
    for word_list_folder in word_list_folders:
        files = _find_files(word_list_folder, "*")
        yield from (file for file in files if file.suffix in _WORD_LIST_SUFFIXES)
    for name in _DATA_FOLDERS:
        files = _find_files(folder / name, "**/*")
        yield from (file for file in files if file.suffix in _DATA_SUFFIXES)


def _read_styles_path(settings_file: Path) -> str:
    """Return the value of StylesPath, or "" if there is none that can be read."""
    parser = configparser.ConfigParser(
        interpolation=None, strict=False, allow_no_value=True, inline_comment_prefixes=("#", ";")
    )
    try:
        text = _read_start(settings_file).decode("utf-8-sig", errors="replace")
        # StylesPath comes before the first section, and later values need not suit this parser.
        top, _, _ = text.partition("\n[")
        parser.read_file(["[top]", *(line.strip() for line in top.splitlines())])
    except (OSError, configparser.Error):
        return ""
    return (parser["top"].get("StylesPath") or "").strip("\"'")


def _find_files(folder: Path, pattern: str) -> Iterator[Path]:
    """Yield the files that match, except those that are hidden or reached through a link."""
    for path in folder.glob(pattern):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not is_hidden and path.is_file() and resolve_path(path) == path:
            yield path


def _is_rule(file: Path) -> bool:
    return bool(_RULE_KEY.search(_read_start(file)))


def _read_start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_MAX_BYTES_READ)
