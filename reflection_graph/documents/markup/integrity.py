"""What a rewording must leave alone, as a comparison of two parses."""

from collections import Counter
from functools import lru_cache

import regex

from reflection_graph.documents import markup
from reflection_graph.documents.markup import links
from reflection_graph.documents.markup.document import Document

# The length of a rule follows the text beside it, and the number of an item those before it.
_REPEATED = regex.compile(r"(\W)\1++")
_ITEM_NUMBER = regex.compile(r"\d++(?=[.)]\Z)")
_DELIMITER = regex.compile(r"[*`\[\]|<{}]|(?<!\w)_|_(?!\w)")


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
            if piece.kind not in ("text", "mark"):
                frame[piece.in_full or " ".join(source[piece.start : piece.end].split())] += 1
    for mark in " ".join([*between, source[offset:]]).split():
        frame[_ITEM_NUMBER.sub("1", _REPEATED.sub(r"\1", mark))] += 1
    del frame[">"]  # each line of a quotation has one
    return frame


def _stray_delimiters(document: Document) -> Counter[str]:
    """Those that are read as text, as they are when emphasis or a link is broken."""
    pieces = (piece for block in document.blocks for piece in block.pieces)
    as_spelled = (x.text for x in pieces if x.kind == "text" and len(x.text) == x.end - x.start)
    return Counter(_DELIMITER.findall("\n".join(as_spelled)))


def find_additions(old: Document, new: Document) -> list[str]:
    """What the new text has more of than the old, other than prose."""
    return [*(frame_of(new) - frame_of(old)), *(_stray_delimiters(new) - _stray_delimiters(old))]


def differs_only_in_prose(old: Document, new: Document) -> bool:
    is_parsed_alike = old.format is new.format and not old.error and not new.error
    keeps_blocks = len(old.blocks) == len(new.blocks)
    return (
        is_parsed_alike
        and keeps_blocks
        and frame_of(old) == frame_of(new)
        and not find_additions(old, new)
    )


def tidy(new: str, old: Document) -> str:
    """A revision with the markup that has to follow its words: underlines, and links to its headings."""
    revision = markup.parse(old.format.tidy(new, old.source), old.format)
    return links.follow_own_links(revision, old)
