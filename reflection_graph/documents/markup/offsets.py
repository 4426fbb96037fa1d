"""Carry places from a parser's view of a text back to the source."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate

from reflection_graph.documents.markup.blocks import Block
from reflection_graph.documents.patterns import lazy_pattern

_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_SURROGATE = lazy_pattern(r"\p{Cs}")
_LINE = lazy_pattern(r"(?P<indent>[ \t]*+)(?P<rest>[^\n]*+\n?)")


def to_utf8(source: str) -> bytes:
    """Encode the source for a parser. A lone surrogate takes three bytes, as U+FFFD does."""
    return _SURROGATE.sub("\ufffd", source).encode()


def byte_to_character(source: str) -> Callable[[int], int]:
    """Return a function from an offset in `to_utf8(source)` to the offset in `source`."""
    if source.isascii():
        return int
    wide = list(_NOT_ASCII.finditer(source))
    extra_bytes = list(
        accumulate(len(match[0].encode(errors="surrogatepass")) - 1 for match in wide)
    )
    byte_ends = [match.end() + extra for match, extra in zip(wide, extra_bytes, strict=True)]

    def convert(offset: int) -> int:
        wide_before = bisect_right(byte_ends, offset)
        return offset - extra_bytes[wide_before - 1] if wide_before else offset

    return convert


class Dedented:
    """A part of the source without its common indentation, to be parsed as a text of its own.

    If the part begins within a line, that first line keeps no indentation and sets none.
    """

    def __init__(self, source: str, start: int, end: int) -> None:
        lines = [line for line in _LINE.finditer(source, start, end) if line[0]]
        begins_within_a_line = start > 0 and source[start - 1] != "\n"
        whole_lines = lines[1:] if begins_within_a_line else lines
        indents = [len(line["indent"]) for line in whole_lines if line["rest"].strip()]
        common = min(indents, default=0)
        self._source_starts = [line.start() + min(common, len(line["indent"])) for line in lines]
        if begins_within_a_line and lines:
            self._source_starts[0] = lines[0].end("indent")
        kept = [
            source[at : line.end()] for at, line in zip(self._source_starts, lines, strict=True)
        ]
        self.text = "".join(kept)
        self._starts = [0, *accumulate(map(len, kept))][:-1]

    def to_source(self, offset: int) -> int:
        line = bisect_right(self._starts, offset) - 1
        return self._source_starts[line] + offset - self._starts[line]


def relocate(blocks: Iterable[Block], convert: Callable[[int], int]) -> list[Block]:
    """The blocks with each of their offsets converted."""
    moved = []
    for block in blocks:
        pieces = [
            piece._replace(start=convert(piece.start), end=convert(piece.end))
            for piece in block.pieces
        ]
        row = (convert(block.row[0]), convert(block.row[1])) if block.row else None
        moved.append(block._replace(pieces=pieces, row=row))
    return moved
