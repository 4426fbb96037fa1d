"""Read text in whatever encoding people saved it, and write files atomically."""

import logging
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO, Literal

import chardet
import platformdirs
import regex

from reflection_graph.documents.limits import MAX_CHARS, require_size
from reflection_graph.errors import SetupError

logger = logging.getLogger("reflection_graph")
BOM = "\ufeff"
MAX_BYTES_PER_CHAR = 4
MAX_BYTES = MAX_BYTES_PER_CHAR * MAX_CHARS
# A message about a file's encoding ends with one of these. --encoding applies only to a command's
# own input: sources and the files of checks have many authors, so no one encoding holds for them.
SAVE_AS_UTF8 = "save it as UTF-8."
SAVE_OR_NAME = "save it as UTF-8, or name its encoding with --encoding."
_NO_TEXT_SUFFIXES = (".doc", ".docx", ".odt", ".pages", ".pdf", ".ppt", ".pptx", ".xls", ".xlsx")
# chardet heeds a declaration only of an encoding that it may choose. These three need no such leave.
_CHARSET = regex.compile(rb"""(?i)<meta[^>]*charset=["']?+(?!utf-8|us-ascii|iso-8859-1\b)""")
_MAX_NAME_BYTES = 255  # of a file's name, on the usual file systems


def home_folder(part: Literal["data", "cache"]) -> Path:
    """Return the folder for stored data or caches: in REFLECTION_GRAPH_HOME, or the platform's."""
    if folder := os.environ.get("REFLECTION_GRAPH_HOME"):
        return Path(folder).expanduser() / part
    if part == "data":
        return platformdirs.user_data_path("reflection-graph", appauthor=False)
    return platformdirs.user_cache_path("reflection-graph", appauthor=False)


def resolve_path(path: str | Path) -> Path:
    """Return the absolute path with its symbolic links followed.

    Unlike `Path.resolve`, it does not raise on a loop of links. Whatever opens the path reports that.
    """
    return Path(os.path.realpath(path))


def validate_encoding(name: str | None) -> str | None:
    """Return `name` unchanged, or raise SetupError if Python has no such text encoding."""
    try:
        " ".encode(name or "utf-8")
    except LookupError:
        raise SetupError(f"Unknown encoding {name!r}. Name one such as cp1252.") from None
    return name


def detect_encoding(data: bytes, name: str, advice: str) -> str:
    """Guess the encoding of the file `name`. A legacy encoding may be wrong, so it is logged."""
    if name.lower().endswith(_NO_TEXT_SUFFIXES) and data.startswith((b"PK", b"%PDF", b"\xd0\xcf")):
        raise SetupError(f"{name} is no text file. Export it as plain text, Markdown or HTML.")
    is_ascii = data.isascii()
    is_declared = name.lower().endswith((".html", ".htm")) and _CHARSET.search(data, 0, 4096)
    detection = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.ALL if is_declared else chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(data) + 1,
        # chardet's superset of ASCII is Windows-1252, but an ASCII file is a UTF-8 file.
        prefer_superset=not is_ascii and not is_declared,
    )
    encoding = detection["encoding"] or "utf-8"
    if not is_ascii and not encoding.lower().startswith("utf"):
        logger.warning("%s was read as %s. If that is wrong, %s", name, encoding, advice)
    return encoding


def decode(data: bytes, name: str, encoding: str | None = None, advice: str = SAVE_AS_UTF8) -> str:
    """Return the text of the file `name`, with Unix line endings and without a BOM or NULs.

    The encoding is detected unless it is given. `advice` ends any message about it.
    """
    encoding = encoding or detect_encoding(data, name, advice)
    try:
        text = data.decode(encoding).removeprefix(BOM)
    except UnicodeError:
        raise SetupError(f"{name} is not text in {encoding}: {advice}") from None
    return with_unix_endings(text.replace("\0", ""))


def with_unix_endings(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_within_limit(file: BinaryIO, name: str) -> bytes:
    """Read a whole file, but refuse one with more bytes than the longest allowed text can have."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise SetupError(f"{name} is over the limit of {MAX_CHARS:,} characters. Split it up.")
    return data


def read_stream(
    file: BinaryIO, name: str, encoding: str | None = None, advice: str = SAVE_AS_UTF8
) -> str:
    """Read and decode an open file. Refuse text that is too long, and warn if there is none."""
    text = decode(read_within_limit(file, name), name, encoding, advice)
    require_size(name, len(text))
    if not text.strip():
        logger.warning("%s is empty.", name)
    return text


@contextmanager
def explaining_read_errors(path: str | Path) -> Iterator[None]:
    """Turn an OSError in the block into a SetupError that names `path`."""
    try:
        yield
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: str | Path, encoding: str | None = None, advice: str = SAVE_AS_UTF8) -> str:
    """Read a text file, or raise SetupError if it is unreadable, not text or too long."""
    with explaining_read_errors(path), Path(path).open("rb") as file:
        return read_stream(file, str(path), encoding, advice)


def acquire_lock(lock: Path, activity: str) -> AbstractContextManager[object]:
    """Take a lock file for a `with` block, or raise SetupError if another process has it.

    `activity` completes the message "Another process is ...".
    """
    from filelock import FileLock, Timeout

    try:
        return FileLock(lock, thread_local=False).acquire(timeout=0)
    except Timeout:
        raise SetupError(f"Another process is {activity}. Wait for it.") from None


def require_writable(path: Path) -> None:
    """Refuse an output path that cannot be written, before any work is paid for."""
    try:
        mode = path.stat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        mode = None
    except OSError as error:
        raise SetupError(f"Cannot write {path}: {error.strerror}. Check the path.") from None

    # A file is written under another name first, so its folder must be writable too.
    folder = resolve_path(path).parent
    can_add_file = folder.is_dir() and os.access(folder, os.W_OK)
    if mode is None:
        is_writable = can_add_file
    elif stat.S_ISREG(mode):
        is_writable = can_add_file and os.access(path, os.W_OK)
    else:
        is_writable = not stat.S_ISDIR(mode) and os.access(path, os.W_OK)
    if not is_writable:
        raise SetupError(f"Cannot write {path}. Name a file in an existing, writable folder.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write; it takes the place of `path` only once it is whole and on disk.

    The file keeps its permissions, its hard links and, on Linux, its extended attributes.
    """
    path = resolve_path(path)
    partial = name_partial(path)
    try:
        yield partial
        flush(partial)
        put_in_place(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def name_partial(path: Path) -> Path:
    """Return a new hidden name beside the path, under which its next content can be written."""
    return path.with_name(_fit_name(f".{path.name}", f".{secrets.token_hex(4)}.partial"))


def flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def put_in_place(partial: Path, path: Path) -> None:
    """Give `path` the content of `partial`, which may be gone afterwards."""
    if not path.exists():
        partial.replace(path)
    elif path.stat().st_nlink > 1:
        # A rename would leave the file's other names with the old content.
        _overwrite(path, partial.read_bytes())
    else:
        shutil.copystat(path, partial)
        os.utime(partial)  # The old time of change was copied too, and would hide the change.
        partial.replace(path)


def _overwrite(path: Path, data: bytes) -> None:
    """Write over a file's content. It grows first, so that a full disk leaves the old content."""
    old_size = path.stat().st_size
    try:
        with path.open("ab") as file:
            file.write(data[old_size:])
    except OSError:
        os.truncate(path, old_size)
        raise
    with path.open("r+b") as file:
        file.write(data)
        file.truncate()
        os.fsync(file.fileno())


def _fit_name(name: str, ending: str) -> str:
    """Add an ending to a file's name, and shorten the name if the two would be too long."""
    while len(os.fsencode(name + ending)) > _MAX_NAME_BYTES:
        name = name[:-1]
    return name + ending


def write_text(path: Path, text: str) -> None:
    """Write text as UTF-8, and atomically where that is possible."""
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        path.write_text(text, encoding="utf-8", errors="replace")
        return
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")
