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
_FRAME = regex.compile(
    rf"{_BLOCK_TAG}|\[![A-Z]++\][\s>]*+|\A\s*+#{{1,6}} | #++\s*+\Z|(?<=\A\s*[-*+] )\[[ xX]\] "
)
# The "!" of an image, an alert or a comment.
_NO_EXCLAMATION = regex.compile(r"!(?=\[[^\]]*+\][(\[])|(?<=[\[<])!")
_FRONT_MATTER = regex.compile(r"(?s)---\r?\n[\w-]+:.*?\n---(?=\s|\Z)")
_KEY = regex.compile(r"(?m)^[ \t]*+(?:- )?(?:[\w-]+: *)?[\"']?|[\"']?\r?$")
_NO_PROSE = regex.compile(
    r"(?ms)^[ \t]*+\$\$.*?\$\$|<!--.*?-->|^ {0,3}\[[^\]\n]++\]: [^\n]*+|^[ \t>]*+\[?!\[[^\n]*+|\[![A-Z]++\]"
    r"|(?<=\A|\n\r?\n)(?:(?: {4}|\t)[^\n]*+\n?)++"  # indented code
    r"|^[ \t]*+(?:[-*+]|\d+[.)]) [^\n]*+(?=\n\s*?[ \t](?:```|~~~))"  # an item that holds a fence
)
_CELL_BORDER = regex.compile(r"(?<!\\)\|")
_CODE_LINE = regex.compile(r"\S(?:[^\n]*\S)?")


def lines(draft: str, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Of a block, each with where it starts. A line that was only wrapped goes on."""
    for line in _LINE_END.split(draft[start:end]):
        yield start, line
        start += len(line) + 1


def sentences(start: int, line: str) -> Iterator[Span]:
    place = len(line) - len(MARKER.sub("", line, count=1))
    line = _NO_EXCLAMATION.sub("x", line.replace("\r", " "))
    for sentence in text.sentences(line[place:]):
        place = line.index(sentence, place) + len(sentence)
        yield start + place - len(sentence), start + place


def parts(draft: str) -> Iterator[Span]:
    """All that can be written again on its own: sentences, headings, cells and lines of code."""
    front = found[0] if (found := _FRONT_MATTER.match(draft)) else ""
    values = _KEY.sub(lambda key: "\0" * len(key[0]), front)
    yield from (x.span() for x in regex.finditer(r"[^\0\n]+", values) if text.words(x[0]))
    for kind, start, end in regions(draft):
        if end <= len(front) + 2 and front:
            continue
        if kind == "code":
            yield from (line.span() for line in _CODE_LINE.finditer(draft, start, end))
            continue
        for place, line in lines(draft, start, end):
            bare = _FRAME.sub(lambda frame: "\0" * len(frame[0]), line)
            if line.count("|") > 1:
                bare = _CELL_BORDER.sub("\0", bare)
            for piece in regex.finditer(r"[^\0]+", bare):
                yield from sentences(place + piece.start(), piece[0])


def scaffolding(draft: str) -> list[Span]:
    """What is no prose, though it may look so: code, front matter, images, formulas, link targets."""
    found = [x.span() for x in (_FRONT_MATTER.match(draft), *_NO_PROSE.finditer(draft)) if x]
    return found + [(start, end) for kind, start, end in regions(draft) if kind == "code"]
