"""Reading text as people save it, and writing files that are never half there."""

import logging
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import chain, count
from pathlib import Path
from typing import BinaryIO, Literal

import chardet
import platformdirs
from filelock import FileLock, Timeout

from reflection_graph.errors import SetupError
from reflection_graph.state import MAX_CHARS, require_size

logger = logging.getLogger("reflection_graph")
MAX_BYTES = 4 * MAX_CHARS
# What to advise on a file's encoding. --encoding is for a command's own input: a folder of sources
# and the files of checks come from many hands, so no one name can hold for them.
SAVE = "save it as UTF-8."
SAVE_OR_NAME = "save it as UTF-8, or name its encoding with --encoding."


def home(part: Literal["data", "cache"]) -> Path:
    """Where state lives: REFLECTION_GRAPH_HOME, or the platform's folders."""
    if chosen := os.environ.get("REFLECTION_GRAPH_HOME"):
        return Path(chosen).expanduser() / part
    find = platformdirs.user_data_path if part == "data" else platformdirs.user_cache_path
    return find("reflection-graph", appauthor=False)


def encoding_of(data: bytes, name: str, fix: str) -> str:
    era = chardet.EncodingEra.MODERN_WEB
    # chardet's superset of ASCII is Windows-1252, but an ASCII file is a UTF-8 file.
    widen = not data.isascii()
    found = chardet.detect(data, encoding_era=era, max_bytes=len(data) + 1, prefer_superset=widen)
    encoding = found["encoding"] or "utf-8"
    if not data.isascii() and not encoding.lower().startswith("utf"):
        logger.warning("%s was read as %s. If that is wrong, %s", name, encoding, fix)
    return encoding


def decode(data: bytes, name: str, encoding: str | None = None, fix: str = SAVE) -> str:
    encoding = encoding or encoding_of(data, name, fix)
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise SetupError(f"{name} is not text in {encoding}: {fix}") from None
    return text.replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")


def bytes_from(file: BinaryIO, name: str) -> bytes:
    if len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise SetupError(f"{name} is over the limit of {MAX_CHARS:,} characters. Split it up.")
    return data


def text_from(file: BinaryIO, name: str, encoding: str | None = None, fix: str = SAVE) -> str:
    text = decode(bytes_from(file, name), name, encoding, fix)
    require_size(name, len(text))
    if not text.strip():
        logger.warning("%s is empty.", name)
    return text


@contextmanager
def reading(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: str | Path, encoding: str | None = None, fix: str = SAVE) -> str:
    with reading(path), Path(path).open("rb") as file:
        return text_from(file, str(path), encoding, fix)


def known_encoding(name: str | None) -> str | None:
    try:
        " ".encode(name or "utf-8")
    except LookupError:
        raise SetupError(f"Unknown encoding {name!r}. Name one such as cp1252.") from None
    return name


def held(lock: Path, doing: str) -> AbstractContextManager[object]:
    """A lock for a `with` block, unless another process has it."""
    try:
        return FileLock(lock, thread_local=False).acquire(timeout=0)
    except Timeout:
        raise SetupError(f"Another process is {doing}. Wait for it.") from None


def require_writable(path: Path) -> None:
    """Refuse an output path now, rather than after the work is paid for."""
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise SetupError(f"Cannot write {path}. Name a file in an existing, writable folder.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` only once it is whole and on disk."""
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def back_up(path: Path) -> Path:
    """Copy a file to a free name beside it: NAME.bak, NAME.2.bak and so on."""
    names = chain([f"{path}.bak"], (f"{path}.{number}.bak" for number in count(2)))
    copy = Path(next(name for name in names if not os.path.lexists(name)))
    with replacing(copy) as partial:
        shutil.copy2(path, partial)
    return copy


def write_text(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        path.write_text(text, encoding="utf-8", errors="replace")
        return
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")
