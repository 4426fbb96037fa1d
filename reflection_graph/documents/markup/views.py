"""A text that is put together from pieces, and the way back from its offsets to the source."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from reflection_graph.documents.markup.blocks import Piece, Span


class View:
    def __init__(self, pieces: Sequence[Piece]) -> None:
        self._pieces = [piece for piece in pieces if piece.text]
        texts = [piece.text for piece in self._pieces]
        self.text = "".join(texts)
        self._starts = [0, *accumulate(map(len, texts))]

    def to_source(self, span: Span) -> Span:
        """Where a part of the text stands in the source. Of code or an entity, the whole is taken."""
        start, end = span
        first = bisect_right(self._starts, start) - 1
        last = bisect_left(self._starts, end) - 1
        source_start = self._pieces[first].start
        if _is_as_spelled(self._pieces[first]):
            source_start += start - self._starts[first]
        source_end = self._pieces[last].end
        if _is_as_spelled(self._pieces[last]):
            source_end -= self._starts[last + 1] - end
        return source_start, source_end


def _is_as_spelled(piece: Piece) -> bool:
    return piece.kind == "text" and len(piece.text) == piece.end - piece.start
