"""Read a document as plain text."""

import logging
import zipfile
from pathlib import Path

from reflection_graph.errors import SetupError
from reflection_graph.io.files import SAVE, decode, read_text
from reflection_graph.io.html import page_text

PLAIN = (".md", ".markdown", ".txt", ".rst")
RICH = (".html", ".htm", ".pdf", ".docx")
MAX_FILE_BYTES = 50 << 20
MAX_UNPACKED_BYTES = 200 << 20


def require_small_archive(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        raise SetupError(f"{path} is damaged or locked by a password. Save it again.") from None
    if size > MAX_UNPACKED_BYTES:
        raise SetupError(f"{path} unpacks to over {MAX_UNPACKED_BYTES >> 20} MB. Split it up.")


def _from_pdf(path: Path) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    reader = PdfReader(path)
    if reader.is_encrypted and not reader.decrypt(""):
        raise SetupError(f"{path} is locked by a password. Save a copy without one.")
    return "\n\n".join(page.extract_text() for page in reader.pages)


def _from_rich(path: Path, encoding: str | None, fix: str) -> str:
    if path.suffix.lower() == ".pdf":
        return _from_pdf(path)
    if path.suffix.lower() == ".docx":
        import mammoth

        require_small_archive(path)
        without_images = mammoth.images.img_element(lambda image: {})
        converted = mammoth.convert_to_html(path, convert_image=without_images)
        return page_text(converted.value)
    return page_text(decode(path.read_bytes(), str(path), encoding, fix))


def read_document(path: Path, encoding: str | None = None, fix: str = SAVE) -> str:
    if path.suffix.lower() not in RICH:
        return read_text(path, encoding, fix)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SetupError(f"{path} is over {MAX_FILE_BYTES >> 20} MB. Split it up.")
        content = _from_rich(path, encoding, fix)
    except SetupError:
        raise
    except ImportError:
        raise SetupError(f"{path} needs an extra: pip install '.[documents]'") from None
    except Exception as error:  # each parser has its own errors for a damaged file
        raise SetupError(f"Cannot read {path}: {error!s:.100}. Export it again.") from None
    if not content.strip():
        raise SetupError(f"{path} holds no text. If it is a scan, run OCR on it first.")
    return content
