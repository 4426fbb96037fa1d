"""Keep from the Markdown parser what another language has in the text."""

from bisect import bisect_right
from collections.abc import Sequence

from reflection_graph.documents.markup.blocks import Block, Parsed, Piece
from reflection_graph.documents.markup.markdown.inline import FILLER
from reflection_graph.documents.markup.markdown.reader import Reader
from reflection_graph.documents.patterns import lazy_pattern

# These match code, in which no other language begins.
FENCED_CODE = (
    r"(?m:^[ \t>]*+(?:(?:[-*+]|\d++[.)]) ++)?(?P<fence>`{3,}+(?=[^`\n]*+$)|~{3,}+)"
    r"(?P<fenced>(?s:.*?))(?:\n[ \t>]*+(?P=fence)[`~]*+[ \t\r]*+$|\Z))"
)
INLINE_CODE = (
    r"(?<!`)(?P<ticks>`++)(?:[^`\n]++|\n(?![ \t\r]*+\n)|(?!(?P=ticks)(?!`))`++){0,1000}+(?P=ticks)"
)
_MASKED_LINE = lazy_pattern(rf"(?m)^[ \t]*+{FILLER}[ \t\r{FILLER}]*+$")


def read_around(
    pieces: Sequence[Piece], source: str, masked: str, *, has_indented_code: bool = True
) -> Parsed:
    """Read a source that has these pieces of another language, which are in their order.

    What has its lines to itself stands between blocks. The rest is part of a sentence.
    """
    filled = _mask(masked, pieces, FILLER)
    own_lines = {at for x in _MASKED_LINE.finditer(filled) for at in range(*x.span())}
    between_blocks = [piece for piece in pieces if piece.start in own_lines]
    inline = {piece.start: piece for piece in pieces if piece.start not in own_lines}
    blanked = _mask(filled, between_blocks, " ")
    parsed = Reader(source, blanked, inline, has_indented_code=has_indented_code).read()
    blocks = list(parsed.blocks)
    starts = [block.start for block in parsed.blocks]
    for piece in between_blocks:
        index = bisect_right(starts, piece.start)
        is_in_a_block = index > 0 and piece.start < parsed.blocks[index - 1].end
        if piece.kind != "target" and not is_in_a_block:
            blocks.append(Block("comment" if piece.kind == "comment" else "code", [piece]))
    return Parsed(sorted(blocks, key=lambda block: block.start), parsed.faults)


def _mask(source: str, pieces: Sequence[Piece], filler: str) -> str:
    parts = []
    offset = 0
    for piece in pieces:
        parts += [source[offset : piece.start], filler * (piece.end - piece.start)]
        offset = piece.end
    return "".join([*parts, source[offset:]])
