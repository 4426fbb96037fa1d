"""What a rewording must leave alone, as a comparison of two parses."""

from collections import Counter, defaultdict
from functools import lru_cache
from itertools import pairwise

from reflection_graph.documents import markup
from reflection_graph.documents.markup import links
from reflection_graph.documents.markup.document import Document
from reflection_graph.documents.patterns import lazy_pattern

# The length of a rule follows the text beside it, and the number of an item those before it.
_REPEATED = lazy_pattern(r"(\W)\1++")
_ITEM_NUMBER = lazy_pattern(r"\d++(?=[.)]\Z)")
_DELIMITER = lazy_pattern(r"[*`\[\]|<{}]|(?<!\w)_|_(?!\w)")
_SPECIAL_IN_LATEX = lazy_pattern(r"[&_^#]")


@lru_cache(maxsize=8)
def frame_of(document: Document) -> Counter[str]:
    """All that a document has beside prose and its emphasis: code, targets, labels and structure."""
    source = document.source
    frame: Counter[str] = Counter(document.faults)
    between = []
    offset = 0
    for block in document.blocks:
        if block.kind != "paragraph":
            frame[f"a {block.kind}"] += 1
        for piece in block.pieces:
            between.append(source[offset : piece.start])
            offset = max(offset, piece.end)
            if piece.text == "\n" and source.startswith(("  ", "\\", "<"), piece.start):
                frame["a line break"] += 1
            elif piece.kind not in ("text", "mark"):
                frame[piece.in_full or " ".join(source[piece.start : piece.end].split())] += 1
    for mark in " ".join([*between, source[offset:]]).split():
        frame[_ITEM_NUMBER.sub("1", _REPEATED.sub(r"\1", mark))] += 1
    return frame


def _stray_delimiters(document: Document) -> Counter[str]:
    """Those that are read as text, as they are when emphasis or a link is broken."""
    pieces = (piece for block in document.blocks for piece in block.pieces)
    as_spelled = (x.text for x in pieces if x.kind == "text" and len(x.text) == x.end - x.start)
    delimiter = _SPECIAL_IN_LATEX if document.format.name == "LaTeX" else _DELIMITER
    return Counter(delimiter.findall("\n".join(as_spelled)))


def find_additions(old: Document, new: Document) -> list[str]:
    """What the new text has more of than the old, other than prose."""
    return [*(frame_of(new) - frame_of(old)), *(_stray_delimiters(new) - _stray_delimiters(old))]


def find_differences(old: Document, new: Document) -> list[str]:
    """All that the two differ in, other than prose."""
    differences = [*find_additions(old, new), *(frame_of(old) - frame_of(new))]
    if len(old.blocks) != len(new.blocks):
        differences.append("a paragraph")
    if old.format is not new.format or old.error or new.error:
        differences.append("the format")
    old_links = _links_by_words(old)
    for words, targets in _links_by_words(new).items():
        is_swapped = old_links.get(words, targets).isdisjoint(targets)
        differences += sorted(targets) if is_swapped else []
    return differences


def _links_by_words(document: Document) -> dict[str, set[str]]:
    targets: dict[str, set[str]] = defaultdict(set)
    for block in document.blocks:
        for words, end in pairwise(block.pieces):
            if end.kind == "target" and end.nesting == -1:
                spelled = end.in_full or document.source[end.start : end.end]
                targets[words.text].add(" ".join(spelled.split()))
    return targets


def tidy(new: str, old: Document) -> str:
    """A revision with the markup that has to follow its words: underlines, and links to its headings."""
    revision = markup.parse(old.format.tidy(new, old.source), old.format)
    return links.follow_own_links(revision, old)
