"""A file as the units that the loss rule compares: sentences, lines of code, and bits of markup."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex

from reflection_graph.documents.markup import PLAIN, Document, Span, names
from reflection_graph.documents.markup.blocks import Piece
from reflection_graph.documents.markup.document import BARRIER
from reflection_graph.documents.markup.sentences import Sentence
from reflection_graph.documents.markup.views import View
from reflection_graph.documents.patterns import lazy_pattern

_LINE = lazy_pattern(r"[^\n]*\S")
_TRIMMED_LINE = lazy_pattern(r"\S(?:[^\n]*\S)?")
# In JSON, one line may hold everything, so each member is a unit.
_JSON_MEMBER = lazy_pattern(r'(?:"(?:[^"\\\n]|\\.)*+"|[^\s,{}\[\]]|[ \t]++(?=[^\s,{}\[\]]))++')
# The markers of a list or a quotation belong to their text, and go when that goes.
_MARKERS = lazy_pattern(r"(?:\s*+(?:>|[-*+•](?!\S)|(?:\d++|#)[.)](?!\S)))*+\s*+")
# The length of a rule or an underline follows the text beside it.
_RULE = lazy_pattern(r"""([-=~^"'*+_.:])\1{2,}""")
_COMMENT_START = ("#", "//", "/*", "*", "--", "<!--", "{/*", "%", ";")


class Unit(NamedTuple):
    kind: Literal["sentence", "line", "markup"]
    text: str  # as it is compared
    span: Span
    literals: tuple[tuple[str, Span], ...] = ()  # a sentence's code and link targets
    pieces: tuple[Piece, ...] = ()  # of a sentence

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.text

    @property
    def names(self) -> Iterator[tuple[str, Span]]:
        """The paths, flags and the like in its prose."""
        prose = View([x._replace(text=BARRIER) if x.kind == "code" else x for x in self.pieces])
        for start, end in names.find_names(prose.text):
            if not names.is_everyday(prose.text[start:end]):
                yield prose.text[start:end], prose.to_source((start, end))

    @property
    def is_remark(self) -> bool:
        """Whether it is a comment, an ellipsis or an aside in brackets, and so may be a placeholder."""
        bare = self.text.strip()
        if self.kind == "line" and bare.startswith(_COMMENT_START):
            return True
        is_in_brackets = regex.fullmatch(r"[*_]*+[(\[][\p{L} .…]++[)\]][.*_]*+", bare)
        return bool(is_in_brackets) or bare.startswith(("...", "…"))


def split_units(document: Document, *, is_prose: bool) -> list[Unit]:
    """The units in their order. Together they hold all of the file but white space and markers."""
    source = document.source
    if document.format is PLAIN and not is_prose:
        is_json = source.lstrip().startswith(("{", "[{", '["', "[\n"))
        pattern = _JSON_MEMBER if is_json and _has_crowded_lines(source) else _LINE
        return [Unit("line", match[0], match.span()) for match in pattern.finditer(source)]
    units = [_from_sentence(sentence, source) for sentence in document.sentences]
    for block in document.blocks:
        if block.kind == "code":
            lines = _LINE.finditer(source, block.start, block.end)
            units += [Unit("line", line[0], line.span()) for line in lines]
    units.sort(key=lambda unit: unit.span)
    return sorted([*units, *_markup_between(units, source)], key=lambda unit: unit.span)


def _has_crowded_lines(source: str) -> bool:
    return bool(regex.search(r'[^\s,],[ \t]*+["{\[]', source))


def _from_sentence(sentence: Sentence, source: str) -> Unit:
    literals = tuple(
        (
            piece.in_full or " ".join(source[piece.start : piece.end].split()),
            (piece.start, piece.end),
        )
        for piece in sentence.literals
    )
    return Unit("sentence", sentence.source, sentence.span, literals, tuple(sentence.pieces))


def _markup_between(units: list[Unit], source: str) -> Iterator[Unit]:
    """A unit for what each line has between the other units."""
    starts = [0, *(unit.span[1] for unit in units)]
    ends = [*(unit.span[0] for unit in units), len(source)]
    for start, end in zip(starts, ends, strict=True):
        for line in _TRIMMED_LINE.finditer(source, start, max(start, end)):
            markers = _MARKERS.match(line[0])
            rest = line[0][markers.end() :] if markers else line[0]
            if rest:
                yield Unit("markup", _RULE.sub(r"\1\1\1", " ".join(rest.split())), line.span())
