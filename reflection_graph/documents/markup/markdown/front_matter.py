"""The YAML or TOML with which a page may begin."""

import regex

from reflection_graph.documents.markup.blocks import Block, Piece
from reflection_graph.documents.patterns import lazy_pattern

_FRONT_MATTER = lazy_pattern(
    r"(?s)(?:---[ \t]*+\r?\n(?P<body>(?:\s*+#[^\n]*+\n)*+\s*+[\w\"'-]++:.*?)\n(?:---|\.\.\.)"
    r"|\+\+\+\r?\n(?P<body>.*?)\n\+\+\+)[ \t\r]*+(?=\n|\Z)"
)
_LINE = lazy_pattern(r"\S(?:[^\n]*\S)?")
# A line whose value people read. Any other value, such as a slug, is for a program.
_WORDING = lazy_pattern(
    r"""(?:title|subtitle|description|summary)(?::| =) ++["']?+(?P<value>\w.*?)["']?"""
)


def find_front_matter(source: str) -> regex.Match[str] | None:
    """The front matter with its delimiters. Its group `body` is what lies between them."""
    return _FRONT_MATTER.match(source)


def read_front_matter(front_matter: regex.Match[str]) -> list[Block]:
    """A block for each line."""
    source = front_matter.string
    blocks = []
    for line in _LINE.finditer(source, *front_matter.span("body")):
        pieces = [Piece("code", *line.span(), line[0])]
        if wording := _WORDING.fullmatch(source, *line.span()):
            start, end = wording.span("value")
            key = Piece("code", line.start(), start, source[line.start() : start])
            pieces = [key, Piece("text", start, end, wording["value"])]
        blocks.append(Block("metadata", pieces, pinned=True))
    return blocks
