"""Replace or drop parts of a document, and leave every other character as it is."""

from collections.abc import Iterable, Mapping
from itertools import count

import regex
from rapidfuzz.distance import Levenshtein

from reflection_graph.documents.markup.blocks import Span
from reflection_graph.documents.markup.document import Document
from reflection_graph.documents.patterns import lazy_pattern

# The space between two words, which may be a line break with the margin after it.
_GAP = lazy_pattern(r"([ \t]*+\r?\n[ \t>]*+|[ \t]++)")
_GAP_BEFORE = lazy_pattern(r"(?r)(?:[ \t]*\r?\n[ \t>]*|[ \t]+)?")
_REST_OF_LINE = lazy_pattern(r"[ \t]*+(?:\r?\n|\Z)")
_BLANK_LINE = lazy_pattern(r"[ \t>]*+\r?\n")
_ITEM_NUMBER = lazy_pattern(r"(?m)^\d{1,3}(?=[.)] )")
# At the start of a line, these would begin a list, a quotation or a heading.
_BEGINS_A_BLOCK = lazy_pattern(r"(?:[-+*>#]++|\d++[.)])\Z")


def one_line(source: str) -> str:
    return _GAP.sub(" ", source)


def splice(document: Document, changes: Mapping[Span, str]) -> str:
    """The source with new words for each span. One with none is dropped, with the room that it took."""
    source = document.source
    edits = {span: wrap_like(source[slice(*span)], new) for span, new in changes.items() if new}
    dropped = _find_room(document, [span for span, new in changes.items() if not new])
    edited = replace_spans(source, edits | dict.fromkeys(dropped, ""))
    if dropped and dropped[-1][1] == len(source):  # nothing follows the blank line before it
        return regex.sub(r"(?r)[\s>]*\n\Z", "", edited, count=1)
    return edited


def replace_spans(source: str, replacements: Mapping[Span, str]) -> str:
    parts = []
    offset = 0
    for start, end in sorted(replacements):
        parts += [source[offset:start], replacements[start, end]]
        offset = max(offset, end)
    return "".join([*parts, source[offset:]])


def wrap_like(old: str, new: str) -> str:
    """The new words, with lines that end about where the old ones did."""
    old_parts = _GAP.split(old)
    gaps_before_old = ["", *old_parts[1::2]]
    new_words = _GAP.split(new)[::2]
    gaps = [" "] * len(new_words)
    for step in Levenshtein.opcodes(old_parts[::2], new_words):
        for offset, gap in enumerate(gaps_before_old[step.src_start : step.src_end]):
            index = min(step.dest_start + offset, step.dest_end)
            if index >= len(new_words) or not gap or "\n" in gaps[index]:
                continue
            is_same_word = step.tag == "equal"
            if is_same_word or not _BEGINS_A_BLOCK.match(new_words[index]):
                gaps[index] = gap
    return "".join(gap + word for gap, word in zip(["", *gaps[1:]], new_words, strict=True))


def _find_room(document: Document, spans: list[Span]) -> list[Span]:
    """What goes with the spans: the space beside each, or all the lines of a block that is emptied."""
    source = document.source
    room = _join([_widen(document, span) for span in _join_within_blocks(document, spans)])
    widened = []
    for start, end in room:
        line_above = source[source.rfind("\n", 0, max(0, start - 1)) + 1 : start]
        follows_a_blank = not line_above.strip(" \t>\r\n") and line_above[-1:] in ("", "\n")
        blank_after = _BLANK_LINE.match(source, end) if source[end - 1] == "\n" else None
        widened.append((start, blank_after.end() if follows_a_blank and blank_after else end))
    return widened


def _join(spans: Iterable[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and start <= joined[-1][1]:
            start, _ = joined.pop()
        joined.append((start, end))
    return joined


def _join_within_blocks(document: Document, spans: list[Span]) -> list[Span]:
    """Make one span of those that have only a space or a line break of their block between them."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined:
            between = [piece for piece, _ in document.pieces_in((joined[-1][1], start))][:3]
            is_one_gap = _GAP.fullmatch(document.source, joined[-1][1], start)
            if joined[-1][1] == start or (is_one_gap and between):
                start, _ = joined.pop()
        joined.append((start, end))
    return joined


def _widen(document: Document, span: Span) -> Span:
    source = document.source
    start, end = span
    blocks = [block for _, block in document.pieces_in(span)]
    line_start = source.rfind("\n", 0, start) + 1
    rest_of_line = _REST_OF_LINE.match(source, end)
    is_whole_row = blocks[0].row == span
    is_whole_block = (start, end) == (blocks[0].start, blocks[-1].end)
    is_code_line = blocks[0].kind == "code"
    begins_its_line = next(document.pieces_in((line_start, start)), None) is None
    takes_lines = is_whole_row or is_code_line or (is_whole_block and begins_its_line)
    if takes_lines and rest_of_line:
        return line_start, rest_of_line.end()
    gap_after = _GAP.match(source, end)
    gap_before = _GAP_BEFORE.match(source, blocks[0].start, max(blocks[0].start, start))
    is_last = end >= blocks[-1].end
    # What follows moves up into its place if it began a line, so that the margin stays.
    if gap_after and not is_last and (begins_its_line or start <= blocks[0].start):
        return start, gap_after.end()
    return gap_before.start() if gap_before and gap_before[0] else start, end


def renumber(revision: str, original: str) -> str:
    """If the original had one numbered list, from 1 and without a gap, so has the revision."""
    numbers = [int(number) for number in _ITEM_NUMBER.findall(original)]
    if numbers != list(range(1, len(numbers) + 1)):
        return revision
    counter = count(1)
    return _ITEM_NUMBER.sub(lambda _: str(next(counter)), revision)
