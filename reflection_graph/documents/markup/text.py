"""A `.txt` file: Markdown as people type it in letters and notes."""

from reflection_graph.documents.markup import markdown
from reflection_graph.documents.markup.blocks import Block, Format, Parsed, Piece
from reflection_graph.documents.markup.markdown.inline import split_off_code
from reflection_graph.documents.markup.plain import PARAGRAPH, text_pieces
from reflection_graph.documents.patterns import lazy_pattern

_SENTENCES = lazy_pattern(r"""["“(]?\p{Lu}[^=<>{}|\\]*[.!?:]["”)]?""")


def read(source: str) -> Parsed:
    """What is indented is prose if it is sentences, and otherwise code."""
    parsed = markdown.read(source)
    blocks = []
    for block in parsed.blocks:
        blocks += _read_indented(block, source) if block.indented else [block]
    return Parsed(blocks, parsed.faults)


def _read_indented(block: Block, source: str) -> list[Block]:
    blocks = []
    for part in PARAGRAPH.finditer(source, block.start, block.end):
        if _SENTENCES.fullmatch(part[0]):
            pieces = split_off_code(text_pieces(source, *part.span()), source)
            blocks.append(Block("paragraph", pieces))
        else:
            blocks.append(block._replace(pieces=[Piece("code", *part.span(), part[0])]))
    return blocks


FORMAT = Format("text", read, markdown.escape)
