"""A parsed text, and the questions that checks and strategies ask of it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate

import regex

from reflection_graph.documents.markup import names
from reflection_graph.documents.markup.blocks import Block, Format, Parsed, Piece, Span
from reflection_graph.documents.markup.sentences import Sentence, split_sentences
from reflection_graph.documents.markup.views import View
from reflection_graph.documents.patterns import lazy_pattern

BARRIER = "\n\0\n"  # stands between what no phrase runs across
CONTEXT_CHARS = 20
SWITCH = lazy_pattern(r"reflection-graph:\s*+(?P<state>off|on)\b")


def overlaps(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


class Spans:
    """A set of places, which can be asked whether it touches another."""

    def __init__(self, spans: Sequence[Span] = ()) -> None:
        ordered = sorted((start, max(end, start + 1)) for start, end in spans)
        self._starts = [start for start, _ in ordered]
        self._furthest_ends = list(accumulate((end for _, end in ordered), max))

    def touch(self, span: Span) -> bool:
        count = bisect_left(self._starts, span[1])
        return count > 0 and self._furthest_ends[count - 1] > span[0]


class Document:
    def __init__(
        self, source: str, markup_format: Format, parsed: Parsed, error: str | None = None
    ) -> None:
        self.source = source
        self.format = markup_format
        self.blocks = parsed.blocks
        self.faults = parsed.faults
        self.error = error  # why its own parser could not read it, so that it is read as plain text

    @cached_property
    def prose(self) -> View:
        """The prose alone, without code, link targets, comments or front matter."""
        return self._view(with_inline_code=False)

    @cached_property
    def page(self) -> View:
        """The prose with its inline code, as a reader sees it."""
        return self._view(with_inline_code=True)

    def _view(self, *, with_inline_code: bool) -> View:
        pieces = []
        for block in self.blocks:
            if not block.is_prose:
                continue
            for piece in block.pieces:
                is_left_out = piece.kind == "code" and not with_inline_code
                pieces.append(
                    Piece("code", piece.start, piece.end, BARRIER) if is_left_out else piece
                )
            pieces.append(Piece("code", block.end, block.end, BARRIER))
        return View(pieces)

    @cached_property
    def sentences(self) -> list[Sentence]:
        """Those of all paragraphs, headings and table cells, in their order."""
        prose = (block for block in self.blocks if block.is_prose)
        return [sentence for block in prose for sentence in split_sentences(block, self.source)]

    @cached_property
    def _pieces(self) -> list[tuple[Piece, Block]]:
        return [(piece, block) for block in self.blocks for piece in block.pieces]

    def pieces_in(self, span: Span) -> Iterator[tuple[Piece, Block]]:
        """The pieces that overlap the span, each with its block."""
        index = bisect_right(self._pieces, span[0], key=lambda entry: entry[0].end)
        while index < len(self._pieces) and self._pieces[index][0].start < span[1]:
            yield self._pieces[index]
            index += 1

    def is_protected(self, span: Span) -> bool:
        """Whether the span touches code, a link target or other markup that no rewording may change."""
        if self.error:  # nothing tells its code from its prose
            return True
        entries = list(self.pieces_in(span))
        if not entries:  # it lies in structure, such as a link's definition or a tag's attribute
            return bool(regex.search(r"\w", self.source[slice(*span)]))
        if any(x.kind in ("code", "target") or not block.editable for x, block in entries):
            return True
        return self.format.name != "plain text" and self._is_in_a_name(span)

    def _is_in_a_name(self, span: Span) -> bool:
        (piece, _), *others = self.pieces_in(span)
        if others or len(piece.text) != piece.end - piece.start:
            return False
        start, end = (at - piece.start for at in span)
        name = names.name_around((max(0, start), end), piece.text)
        return bool(name) and not names.is_everyday(name)

    def with_code_changed(self, change: Callable[[str], str]) -> str:
        """The source, with a change made to each stretch of code in backticks or a fence."""
        parts = []
        offset = 0
        for piece, block in self._pieces:
            is_fenced = block.kind == "code" and not block.indented
            if piece.kind == "code" and (is_fenced or self.source[piece.start] == "`"):
                code = self.source[piece.start : piece.end]
                parts += [self.source[offset : piece.start], change(code)]
                offset = piece.end
        return "".join([*parts, self.source[offset:]])

    def quote(self, span: Span) -> str:
        """The span in quotation marks, with a little of the source on each side, for a message."""
        around = self.source[max(0, span[0] - CONTEXT_CHARS) : span[1] + CONTEXT_CHARS]
        return f'"…{" ".join(around.split())}…"'

    @cached_property
    def switched_off(self) -> list[Span]:
        """The stretches from a comment `reflection-graph: off` to the next `on`, or to the end."""
        spans = []
        start = None
        for switch in SWITCH.finditer(self.source):
            if not any(piece.kind == "comment" for piece, _ in self.pieces_in(switch.span())):
                continue
            if switch["state"] == "off" and start is None:
                start = switch.start()
            elif switch["state"] == "on" and start is not None:
                spans.append((start, switch.end()))
                start = None
        return spans if start is None else [*spans, (start, len(self.source))]

    def is_switched_off(self, span: Span) -> bool:
        index = bisect_right(self.switched_off, span[0], key=lambda stretch: stretch[1])
        return any(overlaps(span, stretch) for stretch in self.switched_off[index : index + 1])
