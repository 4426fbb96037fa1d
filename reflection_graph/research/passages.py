"""Cut a document into passages."""

from collections.abc import Iterator
from itertools import pairwise

import regex
from markdown_it import MarkdownIt

from reflection_graph import text

PASSAGE_WORDS = 150
TITLE_CHARS = 200
# Underlined headings are off, as in plain text a rule of dashes may follow any paragraph.
_MARKDOWN = MarkdownIt().disable(["lheading", "html_block", "inline"])


def _sections(content: str, title: str) -> Iterator[tuple[str, str]]:
    lines, start = regex.split(r"\r\n?|\n", content), 0
    for opening, heading in pairwise(_MARKDOWN.parse(content)):
        is_heading = opening.type == "heading_open" and opening.level == 0
        if is_heading and opening.map and 0 < len(heading.content) <= TITLE_CHARS:
            yield title, "\n".join(lines[start : opening.map[0]])
            title, start = heading.content, opening.map[1]
    yield title, "\n".join(lines[start:])


def _cut(section: str) -> Iterator[str]:
    parts, size = list[str](), 0
    for sentence in text.sentences(section):
        pieces = text.pieces(sentence)
        for start in range(0, len(pieces), PASSAGE_WORDS):
            chunk = pieces[start : start + PASSAGE_WORDS]
            if size + len(chunk) > PASSAGE_WORDS * 1.2:
                yield " ".join(parts)
                parts, size = [], 0
            parts.append(text.clip("".join(chunk), 20 * PASSAGE_WORDS))
            size += len(chunk)
    if parts:
        yield " ".join(parts)


def passages(content: str, name: str) -> list[tuple[str, str]]:
    """Pairs of title and text: whole sentences under their heading, of bounded length."""
    return [
        (title, " ".join(passage.split()))
        for title, section in _sections(text.composed(content), name)
        for passage in _cut(section)
    ]
