"""Reading text as people save it, and writing files that are never half there."""

import codecs
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import platformdirs
import regex

from reflection_graph.errors import SetupError
from reflection_graph.state import MAX_CHARS, require_size

MAX_BYTES = 4 * MAX_CHARS
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def home(part: Literal["data", "cache"]) -> Path:
    """Where state lives: REFLECTION_GRAPH_HOME, or the platform's folders."""
    if chosen := os.environ.get("REFLECTION_GRAPH_HOME"):
        return Path(chosen).expanduser() / part
    find = platformdirs.user_data_path if part == "data" else platformdirs.user_cache_path
    return find("reflection-graph", appauthor=False)


def encoding_of(data: bytes, name: str) -> str:
    """The encoding of a file, from all of it or from a sample of whole lines."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    if data.count(0) > max(2, len(data) // 25):  # fewer are strays, as some exports leave
        even, odd = data[::2].count(0), data[1::2].count(0)
        if min(even, odd) * 10 > max(even, odd):
            raise SetupError(f"{name} is not a text file. Save it as UTF-8 text.")
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        if regex.search(rb"[\x00-\x08]", data):
            raise SetupError(f"{name} is not a text file. Save it as UTF-8 text.") from None
        return _legacy_encoding(data, name)
    return "utf-8"


def _legacy_encoding(data: bytes, name: str) -> str:
    # Statistical detectors guess badly on short text, so the two usual cases are told apart by
    # shape: accents stand alone among ASCII letters, while Cyrillic letters come in runs.
    if regex.search(r"[\xc0-\u2122]", data.decode("utf-8", "ignore")) and data.decode(
        "utf-8", "replace"
    ).count("\ufffd") * 4 < sum(byte > 127 for byte in data):
        raise SetupError(f"{name} is UTF-8 with damaged bytes. Save it again as UTF-8.")
    runs = regex.findall(rb"[\xc0-\xff]+", data)
    cyrillic = sum(len(run) for run in runs if len(run) > 2) * 2 > sum(map(len, runs))
    guess = "cp1251" if cyrillic else "cp1252"
    text = data.decode(guess, "replace")
    odd = regex.findall(r"\ufffd|\p{L}[^\x00-\x7f\p{L}\s’‘“”„«»…–—®™©°²³€´·]\p{L}|ƒ|Ѓ", text)
    odd += regex.findall(r"\p{Ll}[\p{Lu}--\x00-\x7f]", text, regex.V1)
    if len(odd) * 20 <= sum(byte > 127 for byte in data):
        return guess
    import charset_normalizer

    match = charset_normalizer.from_bytes(data).best()
    if match is None or match.coherence < 0.1:
        raise SetupError(f"The encoding of {name} is unclear. Save it as UTF-8.")
    return match.encoding


def decode(data: bytes, name: str) -> str:
    encoding = encoding_of(data, name)
    try:
        return data.decode(encoding).replace("\0", "").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise SetupError(f"{name} is not valid {encoding}. Save it as UTF-8.") from None


def text_from(data: bytes, name: str) -> str:
    """Decode at most MAX_BYTES + 1 bytes that were read from `name`, within the size limit."""
    if len(data) > MAX_BYTES:
        raise SetupError(f"{name} is over the limit of {MAX_CHARS:,} characters. Split it up.")
    text = decode(data, name)
    require_size(name, len(text))
    return text


def read_text(path: str | Path) -> str:
    try:
        with Path(path).open("rb") as file:
            return text_from(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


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


def write_text(path: Path, text: str) -> None:
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        path.write_text(text, encoding="utf-8", errors="replace")
        return
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="replace")
