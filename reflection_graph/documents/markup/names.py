"""Only a word that stands alone is prose. One that is joined to anything else is part of a name.

So no list of paths, flags and the like is needed: we know what a sentence may have around a word.
"""

from collections.abc import Iterator

from reflection_graph.documents.markup.blocks import Span
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import UNSPACED

LONGEST_NAME = 300
_IN_TOKEN = rf"[^\s\0—–…{UNSPACED}\u3000-\u303f\uff00-\uffef]"
# A dash of two hyphens, or an ellipsis, parts words as a space does.
_PARTING = r"(?<=[\p{L}\p{N}])(?:--++|\.\.\.)(?=[\p{L}\p{N}])"
_TOKEN = lazy_pattern(rf"{_PARTING}(*SKIP)(*FAIL)|(?:(?!{_PARTING}){_IN_TOKEN})++")
_OPENING = lazy_pattern(r"""(?:[(\["'\p{Pi}\p{Pf}„‚¿¡]|\.\.\.|==)*+""")
_CLOSING = lazy_pattern(
    r"""(?r)(?:(?<!:):(?!:)|==|[)\].,;!?"'\p{Pi}\p{Pf}\p{So}\ufe0f،؟।]|--|\[\d+\])*"""
)
_WORD = lazy_pattern(r"[\p{L}\p{N}\p{M}\p{Cf}'’]*+")
# "well-known", "e.g", "and/or" and "1,000" are names to a replacement, but a rewording may do without them.
_EVERYDAY = lazy_pattern(r"\w[\p{L}\p{N}\p{M}'’‐‑-]*+|(?:\p{L}\.)++\p{L}|and/or|\P{L}*+")


def find_names(text: str, start: int = 0, end: int | None = None) -> Iterator[Span]:
    """The names in prose, without the punctuation of the sentence around them."""
    for token in _TOKEN.finditer(text, start, end):
        if token[0].isalpha():
            continue
        opening = _OPENING.match(text, *token.span())
        assert opening
        closing = _CLOSING.match(text, opening.end(), token.end())
        assert closing
        if not _WORD.fullmatch(text, opening.end(), closing.start()):
            yield opening.end(), closing.start()


def is_everyday(name: str) -> bool:
    return bool(_EVERYDAY.fullmatch(name))


def name_around(span: Span, text: str) -> str:
    """The name of which these words are only a part, or "". They may be a whole one, as "node.js" is."""
    start, end = span
    if not any(map(str.isalpha, text[start:end])):
        return ""
    from_space = text.rfind(" ", max(0, start - LONGEST_NAME), start)
    to_space = text.find(" ", end, end + LONGEST_NAME)
    first = from_space if from_space >= 0 else max(0, start - LONGEST_NAME)
    last = to_space if to_space >= 0 else end + LONGEST_NAME
    for name_start, name_end in find_names(text, first, last):
        overlaps = name_start < end and start < name_end
        if overlaps and (name_start < start or end < name_end):
            return text[name_start:name_end]
    return ""
