"""Change or drop some parts of a text, and leave every other character as it is."""

from collections.abc import Mapping
from itertools import count

import regex
from rapidfuzz.distance import Levenshtein

from reflection_graph.kinds.places import MARKER, Span

_GAP = regex.compile(r"([ \t]*+\r?\n[ \t>]*+|[ \t]++)")
_GAP_BEFORE = regex.compile(r"(?r)(?:[ \t]*\r?\n[ \t>]*|[ \t]+)?")
_LINE_REST = regex.compile(r"[ \t]*+(?:\r?\n|\Z)")
_BLANK_LINE = regex.compile(r"[ \t>]*+\r?\n")
_WRAPPED_ON = regex.compile(r"[ \t>]*+(?![-*+•] |\d{1,3}[.)] |[|#]|```|~~~)\S")
_ITEM = regex.compile(r"(?m)^\d{1,3}(?=[.)] )")
_PAIRS = dict(zip("([“«「", ")]”»」", strict=True))


def one_line(part: str) -> str:
    return _GAP.sub(" ", part)


def spliced(text: str, changes: Mapping[Span, str]) -> str:
    """Each span becomes its new words. One with none is dropped, with the room that it took."""
    for start, end in sorted(changes, reverse=True):
        if new := changes[start, end]:
            new = _wrapped_like(text[start:end], new)
        else:
            start, end = _with_room(text, start, end)
        text = text[:start] + new + text[end:]
    return text


def renumbered(text: str, original: str) -> str:
    """If the original had one list, from 1 and without a gap, so has the text."""
    numbers = [int(number) for number in _ITEM.findall(original)]
    if numbers != list(range(1, len(numbers) + 1)):
        return text
    counter = count(1)
    return _ITEM.sub(lambda _: str(next(counter)), text)


def stands_alone(part: str) -> bool:
    """Whether it can go without leaving a quotation, a bracket or an emphasis open."""
    closed = len(regex.findall(r"<(?!br|img|hr)\w[^<>]*>", part)) == part.count("</")
    paired = all(part.count(left) == part.count(right) for left, right in _PAIRS.items())
    return closed and paired and not any(part.count(mark) % 2 for mark in ('"', "**", "*", "`"))


def _wrapped_like(old: str, new: str) -> str:
    """The new words, with lines that end where the old ones did."""
    pieces, words = _GAP.split(old), _GAP.split(new)[::2]
    before, gaps = ["", *pieces[1::2]], [" "] * len(words)
    for step in Levenshtein.opcodes(pieces[::2], words):
        for offset, gap in enumerate(before[step.src_start : step.src_end]):
            place = min(step.dest_start + offset, step.dest_end)
            if place < len(words) and gap and "\n" not in gaps[place]:
                gaps[place] = gap
    return "".join(gap + word for gap, word in zip(["", *gaps[1:]], words, strict=True))


def _with_room(text: str, start: int, end: int) -> Span:
    line = text.rfind("\n", 0, start) + 1
    if not MARKER.fullmatch(lead := text[line:start]):
        gap = _GAP_BEFORE.match(text, line, start)
        return gap.start() if gap else start, end
    rest = _LINE_REST.match(text, end)
    if not rest or (lead.strip(" \t>") and _WRAPPED_ON.match(text, rest.end())):
        gap = _GAP.match(text, end)  # what follows takes its place in the line or the list
        return start, gap.end() if gap else end
    if rest.end() == len(text):
        return len(regex.sub(r"(?r)[\s>]*\n\Z", "", text[:line], count=1)), len(text)
    above = text[text.rfind("\n", 0, max(0, line - 1)) + 1 : line]
    blank = None if above.strip(" \t>\r\n") else _BLANK_LINE.match(text, rest.end())
    return line, (blank or rest).end()
