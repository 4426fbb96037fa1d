"""Text with no markup: code, data, and any file that its own parser cannot read."""

from reflection_graph.documents.markup.blocks import Block, Format, Parsed, Piece
from reflection_graph.documents.patterns import lazy_pattern

PARAGRAPH = lazy_pattern(r"\S(?:[^\n]*\S)?(?:[^\S\n]*\n[^\S\n]*\S(?:[^\n]*\S)?)*+")
_WORDS_OR_BREAK = lazy_pattern(r"(?P<words>\S(?:[^\n]*\S)?)|\s+")


def text_pieces(source: str, start: int, end: int, line_break: str = " ") -> list[Piece]:
    """Pieces for a stretch of plain prose. Each line break in it reads as `line_break`."""
    pieces = []
    for match in _WORDS_OR_BREAK.finditer(source, start, end):
        is_break = not match["words"] and "\n" in match[0]
        pieces.append(Piece("text", *match.span(), line_break if is_break else match[0]))
    return pieces


def read(source: str) -> Parsed:
    paragraphs = PARAGRAPH.finditer(source)
    return Parsed([Block("paragraph", text_pieces(source, *x.span(), "\n")) for x in paragraphs])


FORMAT = Format("plain text", read)
