"""What a link can lead to within a document: headings, by their words, and explicit labels."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex

from reflection_graph.documents.markup.blocks import Block, Span
from reflection_graph.documents.markup.document import Document
from reflection_graph.documents.patterns import lazy_pattern

Spelling = Callable[[str], str]  # of a heading's words in a link
LEAST_LIKENESS = 4  # characters that a fragment must share with a heading which it may mean

LABEL = lazy_pattern(r"(?m)^[ \t]*+(?:\((?P<id>[^\s()]++)\)=|\.\. _`?(?P<id>[^:`\n]++)`?:)")
_ID = lazy_pattern(r"\{:? ?(?:\.[\w-]++ )*+#(?P<id>[\w.:-]++)")
_HTML_ID = lazy_pattern(r"""\b(?:id|name)=["']?(?P<id>[\w.:-]++)""")
_ATTRIBUTES = lazy_pattern(r"\s*\{[^{}]*+\}\s*\Z")
_EMOJI_NAME = lazy_pattern(r"(?<!\S):[a-z][\w+-]*+:(?!\S)")


def _ascii(title: str) -> str:
    return unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()


def _github(title: str) -> str:
    """Also that of Hugo, Jekyll, MyST and Docusaurus."""
    return regex.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def _mkdocs(title: str) -> str:
    words = regex.sub(r"[^\w\s-]", "", _ascii(_EMOJI_NAME.sub("", title))).strip().lower()
    return regex.sub(r"[-\s]+", "-", words)


def _docutils(title: str) -> str:
    return regex.sub(r"[^a-z0-9]+", "-", _ascii(title).lower()).lstrip("-0123456789").rstrip("-")


def as_title(title: str) -> str:
    return " ".join(title.lower().split())


# Each with what it puts before the number of a heading that comes again.
_SLUGS: dict[Spelling, str] = {_github: "-", _mkdocs: "_", _docutils: "-", as_title: " "}


def letters_of(name: str) -> str:
    """What all spellings of a heading have in common."""
    return regex.sub(r"[\W_]+", "", name.lower())


class Anchor(NamedTuple):
    span: Span
    title: str


class Hit(NamedTuple):
    """Where a link leads."""

    position: int  # among the anchors
    spelling: (
        Spelling | None
    )  # None if the link only resembles it, as another generator may spell it


class Anchors:
    def __init__(self, document: Document) -> None:
        self.all = list(_find_anchors(document))
        self._source = document.source
        self._is_markdown = document.format.name == "Markdown"

    @cached_property
    def _names(self) -> dict[Spelling, list[str]]:
        titles = [anchor.title for anchor in self.all]
        return {spell: _numbered(list(map(spell, titles)), x) for spell, x in _SLUGS.items()}

    @cached_property
    def _positions(self) -> dict[Spelling, dict[str, int]]:
        return {
            spell: {name: position for position, name in enumerate(names)}
            for spell, names in self._names.items()
        }

    @cached_property
    def _letters(self) -> list[str]:
        return [letters_of(anchor.title) for anchor in self.all]

    @cached_property
    def _labels(self) -> set[str]:
        found = (*LABEL.finditer(self._source), *_ID.finditer(self._source))
        return {as_title(label["id"]) for label in found}

    @cached_property
    def _html_ids(self) -> set[str]:
        return {as_title(x["id"]) for x in _HTML_ID.finditer(self._source)}

    def has_label(self, name: str) -> bool:
        return as_title(name) in self._labels or as_title(name) in self._html_ids

    def find(self, name: str, *, by_title: bool) -> Hit | None:
        """The anchor that a link with this name depends on."""
        if self.has_label(name):
            # MyST resolves a link by the heading, though a tag has the same id.
            shadowed = self._positions[_github].get(as_title(name)) if self._is_markdown else None
            return (
                None if shadowed is None or as_title(name) in self._labels else Hit(shadowed, None)
            )
        for spell in [as_title] if by_title else _SLUGS:
            if as_title(name) in self._positions[spell]:
                return Hit(self._positions[spell][as_title(name)], spell)
        letters = letters_of(name)
        if by_title or len(letters) < LEAST_LIKENESS:
            return None
        similar = (position for position, own in enumerate(self._letters) if letters in own)
        return next((Hit(position, None) for position in similar), None)

    def count(self, title: str) -> int:
        return sum(as_title(anchor.title) == as_title(title) for anchor in self.all)

    def name_of(self, position: int, spelling: Spelling) -> str:
        return self._names[spelling][position]


anchors_of = lru_cache(maxsize=64)(Anchors)


def _numbered(names: list[str], separator: str) -> list[str]:
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        numbered.append(f"{name}{separator}{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return numbered


def _find_anchors(document: Document) -> Iterator[Anchor]:
    for block in document.blocks:
        attributes = _ATTRIBUTES.search(block.text) if block.is_section else None
        if block.is_section and not (attributes and "#" in attributes[0]):
            title = block.text[: attributes.start()] if attributes else block.text
            yield Anchor((block.start, block.end), title.strip())
    if document.format.name == "reStructuredText":
        for block in document.blocks:
            yield from _named_links(block, document.source)


def _named_links(block: Block, source: str) -> Iterator[Anchor]:
    """In reStructuredText the words of a link are also its name, by which it can be used again."""
    start = block.start
    for piece in block.pieces:
        if piece.nesting == 1:
            start = piece.end
        elif piece.nesting == -1 and source.endswith(">`_", piece.start, piece.end):
            yield Anchor((start, piece.start), " ".join(source[start : piece.start].split()))


def pair_up(old: Anchors, new: Anchors) -> dict[int, int]:
    """The position that each old anchor has among the new ones. One that is gone has none."""
    old_titles = [anchor.title for anchor in old.all]
    new_titles = [anchor.title for anchor in new.all]
    if len(old_titles) == len(new_titles):
        changed = [(x, y) for x, y in zip(old_titles, new_titles, strict=True) if x != y]
        has_moved = {x for x, _ in changed} & {y for _, y in changed}
        if not has_moved:
            return {position: position for position in range(len(old_titles))}
    unpaired = {name: position for position, name in enumerate(_numbered(new_titles, "\n"))}
    pairs = {}
    for position, name in enumerate(_numbered(old_titles, "\n")):
        if name in unpaired:
            pairs[position] = unpaired.pop(name)
    reworded = [position for position in range(len(old_titles)) if position not in pairs]
    if len(reworded) == len(unpaired):
        pairs.update(zip(reworded, unpaired.values(), strict=True))
    return pairs
