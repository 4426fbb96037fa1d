"""The sentences of a block, each with its place and with the markup that belongs to it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from reflection_graph.documents import text
from reflection_graph.documents.markup.blocks import Block, Piece, Span
from reflection_graph.documents.markup.views import View
from reflection_graph.documents.patterns import lazy_pattern

_LINE = lazy_pattern(r"[^\n]+")
_BULLET = lazy_pattern(r"\A[•◦▪‣・] *+")
_PAIRS = dict(zip("([“«「", ")]”»」", strict=True))
# A greeting such as "Dear Ada,", or a sign-off with the name below it.
_SALUTATION = lazy_pattern(r"(?:\S+ ){0,3}\S+,(?:\n[^\n.!?]{1,40}){0,2}")


class Sentence(NamedTuple):
    """A sentence; or a heading, a cell's text or a line that stands for one."""

    span: Span
    block: Block
    pieces: Sequence[Piece]  # those of the block that lie in it, cut to fit
    source: str  # as it is spelled, with its markup, on one line
    is_enclosed: bool  # it begins or ends some emphasis or a link that goes on beyond it

    @property
    def text(self) -> str:
        """What a reader sees of it."""
        return "".join(piece.text for piece in self.pieces)

    @property
    def literals(self) -> list[Piece]:
        """Its code, link targets, tags and comments, which a rewording must keep to the letter."""
        return [piece for piece in self.pieces if piece.kind not in ("text", "mark")]

    @property
    def stands_alone(self) -> bool:
        """Whether it can go without leaving emphasis, a link, a bracket or a quotation open."""
        seen = self.text
        is_paired = all(seen.count(left) == seen.count(right) for left, right in _PAIRS.items())
        return is_paired and seen.count('"') % 2 == 0 and not self.is_enclosed


def is_salutation(block: Block) -> bool:
    return len(block.text) < 200 and bool(_SALUTATION.fullmatch(block.text))


def _view_for_splitting(block: Block) -> View:
    """To the splitter, inline code is one word with a capital, whatever full stops it holds."""
    if not block.is_prose:
        return View(block.pieces)
    return View([x._replace(text="Code") if x.kind == "code" else x for x in block.pieces])


def text_for_splitting(block: Block) -> str:
    return _view_for_splitting(block).text


def split_sentences(block: Block, source: str) -> Iterator[Sentence]:
    """The block's sentences. A line break that was meant ends one too."""
    view = _view_for_splitting(block)
    for line in _LINE.finditer(view.text):
        bullet = _BULLET.match(line[0])
        offset = line.start() + (bullet.end() if bullet else 0)
        for start, end in text.sentence_spans(view.text[offset : line.end()]):
            yield _with_markup(view.to_source((offset + start, offset + end)), block, source)


def _with_markup(words: Span, block: Block, source: str) -> Sentence:
    """The sentence that has these words, and the delimiters at its ends that open and close in it."""
    pieces = block.pieces
    start, end = words
    first = bisect_right(pieces, start, key=lambda piece: piece.end)
    after = bisect_left(pieces, end, key=lambda piece: piece.start)
    unopened, unclosed = _count_unpaired(pieces[first:after])

    def opener_is_next() -> bool:
        return first > 0 and start == pieces[first].start and pieces[first - 1].nesting == 1

    def closer_is_next() -> bool:
        return after < len(pieces) and end == pieces[after - 1].end and pieces[after].nesting == -1

    while True:
        wraps_it = opener_is_next() and closer_is_next() and not unopened and not unclosed
        takes_opener = opener_is_next() and (unopened > 0 or wraps_it)
        takes_closer = closer_is_next() and (unclosed > 0 or wraps_it)
        if takes_opener:
            first -= 1
            start = pieces[first].start
            unopened = max(0, unopened - 1)
        if takes_closer:
            end = pieces[after].end
            after += 1
            unclosed = max(0, unclosed - 1)
        if not (takes_opener or takes_closer):
            break
    own = [_cut_to((start, end), piece) for piece in pieces[first:after]]
    is_enclosed = bool(unopened or unclosed) or opener_is_next() or closer_is_next()
    return Sentence((start, end), block, own, spell_on_one_line(own, source), is_enclosed)


def _count_unpaired(pieces: Sequence[Piece]) -> tuple[int, int]:
    """How many of the pieces close what none of them opened, and how many open what none closes."""
    unopened = 0
    unclosed = 0
    for piece in pieces:
        if piece.nesting == -1 and unclosed == 0:
            unopened += 1
        else:
            unclosed += piece.nesting
    return unopened, unclosed


def _cut_to(span: Span, piece: Piece) -> Piece:
    start = max(span[0], piece.start)
    end = min(span[1], piece.end)
    if (start, end) == (piece.start, piece.end):
        return piece
    return Piece("text", start, end, piece.text[start - piece.start : end - piece.start])


def spell_on_one_line(pieces: Sequence[Piece], source: str) -> str:
    """The pieces' source, with one space for each line break and the margin after it."""
    parts = []
    offset = pieces[0].start
    for piece in pieces:
        spelled = source[piece.start : piece.end]
        is_line_break = piece.kind == "text" and "\n" in spelled
        parts += [source[offset : piece.start], " " if is_line_break else spelled]
        offset = piece.end
    return regex.sub(r"\s*\n\s*| {2,}", " ", "".join(parts))
