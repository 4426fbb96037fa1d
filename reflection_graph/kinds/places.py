"""Where the sentences of a draft stand, without the markup that holds them in place."""

from collections.abc import Iterator

import regex

from reflection_graph import text
from reflection_graph.kinds.markdown import regions

Span = tuple[int, int]
MARKER = regex.compile(r"(?:[ \t]*+(?:>|[-*+•](?= )|\d{1,3}[.)](?= )))*+\s*+")
# A line that is short was ended on purpose, not wrapped, unless the next goes on in lower case.
_LINE_END = regex.compile(
    r"(?<=^[^\n]{0,50}|[:|]\s?)\n(?![ \t>]*+\p{Ll})|\n(?=[ \t]*+(?:[|•]|[\w ]{1,30}: ))", regex.M
)
_BLOCK_TAG = r"</?(?:p|div|br|li|[uo]l|h[1-6]|t[rdh]|table|title|section|blockquote)\b[^<>]*+>"
_FRAME = regex.compile(rf"{_BLOCK_TAG}|\A\s*+#{{1,6}} | #++\s*+\Z|(?<=\A\s*[-*+] )\[[ xX]\] ")
_CELL_BORDER = regex.compile(r"(?<!\\)\|")
_CODE_LINE = regex.compile(r"\S(?:[^\n]*\S)?")


def lines(draft: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Of a block, each with where it starts. A line that was only wrapped goes on."""
    for line in _LINE_END.split(draft[start:end]):
        yield start, line
        start += len(line) + 1


def sentences(start: int, line: str) -> Iterator[Span]:
    place = len(line) - len(MARKER.sub("", line, count=1))
    for sentence in text.sentences(line[place:].replace("\r", " ")):
        place = line.replace("\r", " ").index(sentence, place) + len(sentence)
        yield start + place - len(sentence), start + place


def parts(draft: str) -> Iterator[Span]:
    """All that can be written again on its own: sentences, headings, cells and lines of code."""
    for kind, start, end in regions(draft):
        if kind == "code":
            yield from (line.span() for line in _CODE_LINE.finditer(draft, start, end))
            continue
        for place, line in lines(draft, start, end):
            bare = _FRAME.sub(lambda frame: "\0" * len(frame[0]), line)
            if line.count("|") > 1:
                bare = _CELL_BORDER.sub("\0", bare)
            for piece in regex.finditer(r"[^\0]+", bare):
                yield from sentences(place + piece.start(), piece[0])
