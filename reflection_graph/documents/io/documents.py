"""Read a document as plain text."""

import logging
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from reflection_graph.documents.io import extras
from reflection_graph.documents.io.files import SAVE_AS_UTF8, decode, read_text
from reflection_graph.documents.io.html import extract_text
from reflection_graph.documents.limits import text_list
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError

logger = logging.getLogger("reflection_graph")
PLAIN_SUFFIXES = (".md", ".markdown", ".txt", ".rst")
RICH_SUFFIXES = (".html", ".htm", ".pdf", ".docx")
MEGABYTE = 1 << 20
MAX_FILE_MB = 50
MAX_UNPACKED_MB = 200
# These start the names of hidden files and of Microsoft Office's lock files.
_HIDDEN_PREFIXES = (".", "~$")
_EMPTY_DOCUMENT = "(empty)"
_LONGEST_PATH = 4096
_FILE_NAME = lazy_pattern(r"(?i)\S{1,255}\.(?:txt|mdx?|rst|html?|pdf|docx|csv|json)")


class Sourced(str):
    """A document's text that knows where it is from."""

    source = ""

    @classmethod
    def of(cls, text: str, source: str) -> "Sourced":
        sourced = cls(text)
        sourced.source = source
        return sourced


def read_document(path: Path, encoding: str | None = None, advice: str = SAVE_AS_UTF8) -> str:
    """Return the text of an HTML, PDF or Word file. Any other file is read as plain text.

    `advice` ends any message about the file's encoding.
    """
    if path.suffix.lower() not in RICH_SUFFIXES:
        return Sourced.of(read_text(path, encoding, advice), str(path))
    try:
        if path.stat().st_size > MAX_FILE_MB * MEGABYTE:
            raise SetupError(f"{path} is over {MAX_FILE_MB} MB. Split it up.")
        text = _read_rich(path, encoding, advice)
    except SetupError:
        raise
    except Exception as error:  # Each parser has its own errors for a damaged file.
        raise SetupError(f"Cannot read {path}: {error!s:.100}. Export it again.") from None
    if not text.strip():
        raise SetupError(f"{path} holds no text. If it is a scan, run OCR on it first.")
    return Sourced.of(text, str(path))


def require_safe_archive(path: Path) -> None:
    """Refuse a zip archive, such as a DOCX or XLSX file, that is damaged or too large to unpack."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked_bytes = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        raise SetupError(f"{path} is damaged or locked by a password. Save it again.") from None
    if unpacked_bytes > MAX_UNPACKED_MB * MEGABYTE:
        raise SetupError(f"{path} unpacks to over {MAX_UNPACKED_MB} MB. Split it up.")


def _read_rich(path: Path, encoding: str | None, advice: str) -> str:
    suffix = path.suffix.lower()
    if suffix == ".pdf":
        return _read_pdf(path)
    if suffix == ".docx":
        return _read_docx(path)
    html = decode(path.read_bytes(), str(path), encoding, advice)
    return extract_text(html)


def _read_pdf(path: Path) -> str:
    extras.require("A PDF or Word file")
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    reader = PdfReader(path)
    # A PDF that only restricts printing or copying opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise SetupError(f"{path} is locked by a password. Save a copy without one.")
    return "\n\n".join(page.extract_text() for page in reader.pages)


def _read_docx(path: Path) -> str:
    extras.require("A PDF or Word file")
    import mammoth

    require_safe_archive(path)
    without_images = mammoth.images.img_element(lambda image: {})
    html = mammoth.convert_to_html(path, convert_image=without_images).value
    return extract_text(html)


def document_list(given: object) -> list[str]:
    """The documents as a list of texts. If all are blank, one says so: nothing rests on those."""
    return text_list("documents", with_sources(given)) or ([_EMPTY_DOCUMENT] if given else [])


def with_sources(given: object) -> object:
    """A list with each of LangChain's `Document`s as its text. Anything else stays as it is."""
    if not isinstance(given, list | tuple):
        return given
    return [with_source(x) if is_langchain_document(x) else x for x in given]


def _fields_of(document: object) -> dict[str, Any]:
    """Over a server or from a tool, one of LangChain's `Document`s has become a dict."""
    return document if isinstance(document, dict) else getattr(document, "__dict__", {})


def is_langchain_document(document: object) -> bool:
    return isinstance(_fields_of(document).get("page_content"), str)


def with_source(document: object) -> Sourced:
    fields = _fields_of(document)
    metadata = fields.get("metadata")
    source = metadata.get("source") if isinstance(metadata, dict) else None
    return Sourced.of(fields["page_content"], str(source or fields.get("id") or ""))


def may_be_file_name(document: str) -> bool:
    return len(document) <= _LONGEST_PATH and "\n" not in document


def refuse_file_names(documents: Iterable[str]) -> None:
    """A document is a text. Held to a file's name in its place, a draft would be held to nothing."""
    for name in filter(may_be_file_name, documents):
        if os.path.isfile(os.path.expanduser(name)):  # noqa: PTH111, PTH113 (these never raise)
            raise SetupError(
                f"A document is a text, and {name!r} is a file's name. Pass its text, as in "
                f"Path({name!r}).read_text(); in a shell, use --document."
            )
        if _FILE_NAME.fullmatch(name):
            logger.warning("A document is a text, so %r is not opened. Pass the file's text.", name)


def is_indexed(name: Path) -> bool:
    """Whether a file counts as one of its folder's sources. `name` starts at that folder."""
    is_hidden = any(part.startswith(_HIDDEN_PREFIXES) for part in name.parts)
    is_document = name.suffix.lower() in PLAIN_SUFFIXES + RICH_SUFFIXES
    return is_document and not is_hidden
