"""Read a document as plain text, and cut it into passages."""

import io
import logging
import zipfile
from pathlib import Path

import regex

from reflection_graph import text
from reflection_graph.errors import SetupError
from reflection_graph.files import decode, read_text

PLAIN = (".md", ".markdown", ".txt", ".rst")
RICH = (".html", ".htm", ".pdf", ".docx")
MAX_FILE_BYTES = 50 << 20
MAX_UNPACKED_BYTES = 200 << 20
PASSAGE_WORDS = 150
_BLOCKS = ["p", "div", "li", "tr", "pre", "section", "title", *(f"h{n}" for n in range(1, 7))]


def require_small_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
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


def _from_rich(path: Path) -> str:
    if path.suffix.lower() == ".pdf":
        from pypdf import PdfReader

        logging.getLogger("pypdf").setLevel(logging.ERROR)
        return "\n\n".join(page.extract_text() for page in PdfReader(path).pages)
    if path.suffix.lower() == ".docx":
        import mammoth

        require_small_archive(path)
        without_images = mammoth.images.img_element(lambda image: {})
        converted = mammoth.convert_to_html(
            io.BytesIO(path.read_bytes()), convert_image=without_images
        )
        return _from_html(converted.value)
    return _from_html(decode(path.read_bytes(), str(path)))


def read_document(path: Path) -> str:
    if path.suffix.lower() not in RICH:
        return read_text(path)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise SetupError(f"{path} is over {MAX_FILE_BYTES >> 20} MB. Split it up.")
        content = _from_rich(path)
    except SetupError:
        raise
    except ImportError:
        raise SetupError(
            f"{path} needs the `documents` extra: pip install '.[documents]'"
        ) from None
    except Exception as error:  # each parser has its own errors for a damaged file
        raise SetupError(
            f"Cannot read {path}: {text.clip(str(error), 100)}. Export it again."
        ) from None
    if not content.strip():
        raise SetupError(f"{path} holds no text. If it is a scan, run OCR on it first.")
    return content


def passages(content: str, name: str) -> list[tuple[str, str]]:
    """Pairs of title and text: whole sentences under their heading, of bounded length."""
    found: list[tuple[str, str]] = []
    title, parts, size = name, list[str](), 0

    def close() -> None:
        nonlocal parts, size
        if parts:
            found.append((title, " ".join(" ".join(parts).split())))
        parts, size = [], 0

    for place, section in enumerate(
        regex.split(r"(?m)^#{1,6} +(.{1,200})$", text.composed(content))
    ):
        if place % 2:
            close()
            title = section.strip()
            continue
        for sentence in text.sentences(section):
            pieces = text.pieces(sentence)
            for start in range(0, len(pieces), PASSAGE_WORDS):
                chunk = pieces[start : start + PASSAGE_WORDS]
                if size + len(chunk) > PASSAGE_WORDS * 1.2:
                    close()
                parts.append(text.clip("".join(chunk), 20 * PASSAGE_WORDS))
                size += len(chunk)
    close()
    return found
