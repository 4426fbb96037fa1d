"""Picks out the files that git ignores because a build wrote them, and that tests therefore need.

git also ignores files because they hold secrets, such as `local_settings.py`. So a file counts
only if its name or its first lines say that it was generated.
"""

from collections.abc import Iterator
from pathlib import Path

import regex

from reflection_graph.documents.patterns import lazy_pattern

# This matches a version module, compiled Protocol Buffers, an extension or a message catalogue.
_GENERATED_NAME = lazy_pattern(r"_*(?:scm_)?version_*\.pyi?|.*_pb2(?:_grpc)?\.pyi?|.*\.(?:so|mo)")
_SOURCE_SUFFIXES = {".py", ".pyi", ".js", ".mjs", ".cjs", ".ts", ".go", ".rs", ".c", ".h"}
# "Generated" alone is not enough: Django says that of the settings that hold its secret key.
_GENERATED_NOTICE = regex.compile(
    rb"(?is)@generated|\A(?=.*generated)(?=.*(?:do not|don't) (?:edit|change|modify))"
)
_NOTICE_BYTES = 500


def find_generated_files(ignored: Path) -> Iterator[Path]:
    """Yield the generated files at a path that git ignores, which is a file or a whole folder."""
    if ignored.is_symlink():
        return
    if ignored.is_file():
        candidates = [ignored]
    elif ignored.suffix == ".egg-info":
        # An editable install may keep the project's version and entry points here.
        yield from (path for path in ignored.iterdir() if path.is_file())
        return
    elif (ignored.parent / "__init__.py").exists() and ignored.name != "__pycache__":
        candidates = [path for path in ignored.rglob("*") if path.is_file()]
    else:
        return
    yield from filter(_is_generated, candidates)


def _is_generated(file: Path) -> bool:
    if _GENERATED_NAME.fullmatch(file.name):
        return True
    if file.suffix not in _SOURCE_SUFFIXES:
        return False
    with file.open("rb") as stream:
        opening = stream.read(_NOTICE_BYTES)
    is_empty_package = file.name == "__init__.py" and not opening.strip()
    return is_empty_package or bool(_GENERATED_NOTICE.search(opening))
