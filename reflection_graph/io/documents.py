"""Read a document as plain text."""

import logging
import zipfile
from pathlib import Path

import regex

from reflection_graph.errors import SetupError
from reflection_graph.io.files import decode, read_text

PLAIN = (".md", ".markdown", ".txt", ".rst")
RICH = (".html", ".htm", ".pdf", ".docx")
MAX_FILE_BYTES = 50 << 20
MAX_UNPACKED_BYTES = 200 << 20
_BLOCKS = ["p", "div", "li", "tr", "pre", "section", "title", *(f"h{n}" for n in range(1, 7))]


def require_small_archive(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        raise SetupError(f"{path} is damaged or locked by a password. Save it again.") from None
    if size > MAX_UNPACKED_BYTES:
        raise SetupError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Split it up.")


def _from_html(html: str) -> str:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(regex.sub(r"\s+", " ", html), "html.parser")
    for hidden in page(["script", "style", "noscript", "template"]):
        hidden.decompose()
    for tag in page([*_BLOCKS, "td", "th", "br"]):
        in_row = tag.find_parent("tr") is not None
        tag.insert_after(" | " if tag.name in ("td", "th") else " " if in_row else "\n\n")
        if regex.fullmatch(r"h\d|title", tag.name):
            tag.insert_before("\n\n# ")
    return page.get_text()


def _from_rich(path: Path, encoding: str | None) -> str:
    if path.suffix.lower() == ".pdf":
        from pypdf import PdfReader

        logging.getLogger("pypdf").setLevel(logging.ERROR)
        return "\n\n".join(page.extract_text() for page in PdfReader(path).pages)
    if path.suffix.lower() == ".docx":
        import mammoth

        require_small_archive(path)
        without_images = mammoth.images.img_element(lambda image: {})
        converted = mammoth.convert_to_html(path, convert_image=without_images)
        return _from_html(converted.value)
    return _from_html(decode(path.read_bytes(), str(path), encoding))


def read_document(path: Path, encoding: str | None = None) -> str:
    if path.suffix.lower() not in RICH:
        return read_text(path, encoding)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SetupError(f"{path} is over {MAX_FILE_BYTES >> 20} MB. Split it up.")
        content = _from_rich(path, encoding)
    except SetupError:
        raise
    except ImportError:
        raise SetupError(f"{path} needs an extra: pip install '.[documents]'") from None
    except Exception as error:  # each parser has its own errors for a damaged file
        raise SetupError(f"Cannot read {path}: {error!s:.100}. Export it again.") from None
    if not content.strip():
        raise SetupError(f"{path} holds no text. If it is a scan, run OCR on it first.")
    return content
