"""Cut a document into passages."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex
from markdown_it import MarkdownIt

from reflection_graph.documents import text

# A sentence is cut into chunks if it is longer than this. A piece is a word or a punctuation mark.
MAX_CHUNK_PIECES = 150
MAX_CHUNK_CHARS = 3000
MAX_PASSAGE_PIECES = 180
MAX_TITLE_CHARS = 200
# Underlined headings are off, because in plain text a rule of dashes may follow any paragraph.
_MARKDOWN = MarkdownIt().disable(["lheading", "html_block", "inline"])


class TitledText(NamedTuple):
    """A section or a passage, with the heading that it stands under."""

    title: str
    text: str


def split_passages(content: str, name: str) -> list[TitledText]:
    """Cut a document into passages of bounded length, between sentences where possible.

    A passage's title is the heading above it, or the document's `name` if there is none.
    """
    document_passages = []
    for section in _split_at_headings(text.composed(content), name):
        for passage in _cut_section(section.text):
            one_line = " ".join(passage.split())
            document_passages.append(TitledText(section.title, one_line))
    return document_passages


def _split_at_headings(content: str, first_title: str) -> Iterator[TitledText]:
    """Yield the sections between Markdown headings. One inside a list or a quotation does not count."""
    lines = regex.split(r"\r\n?|\n", content)
    title = first_title
    section_start = 0
    # The parser gives a heading as an opening token, followed by a token with its text.
    for token, next_token in pairwise(_MARKDOWN.parse(content)):
        is_heading = token.type == "heading_open" and token.level == 0
        can_be_title = 0 < len(next_token.content) <= MAX_TITLE_CHARS
        if is_heading and can_be_title and token.map:
            heading_start, heading_end = token.map
            yield TitledText(title, "\n".join(lines[section_start:heading_start]))
            title = next_token.content
            section_start = heading_end
    yield TitledText(title, "\n".join(lines[section_start:]))


def _cut_section(section: str) -> Iterator[str]:
    """Yield passages, each with as many of the section's next sentences as fit."""
    passage: list[str] = []
    piece_count = 0
    for chunk in _split_into_chunks(section):
        if piece_count + len(chunk) > MAX_PASSAGE_PIECES:
            yield " ".join(passage)
            passage = []
            piece_count = 0
        passage.append(text.clip("".join(chunk), MAX_CHUNK_CHARS))
        piece_count += len(chunk)
    if passage:
        yield " ".join(passage)


def _split_into_chunks(section: str) -> Iterator[list[str]]:
    """Yield the pieces of each sentence, in several chunks if the sentence is very long."""
    for sentence in text.sentences(section):
        pieces = text.pieces(sentence)
        for start in range(0, len(pieces), MAX_CHUNK_PIECES):
            yield pieces[start : start + MAX_CHUNK_PIECES]
