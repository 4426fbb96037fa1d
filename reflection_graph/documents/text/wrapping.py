"""Tell the line breaks that only wrap a sentence from those that were meant."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import UNSPACED

WIDTHS = range(50, 121)  # at which people wrap, in characters
FULL = 0.85  # of the longest line; it is less than 1, as hands and proportional type wrap unevenly
_QUOTE_MARGIN = lazy_pattern(r"(?m)^(?:[ \t]*+>)++")
_FIRST_WORD = lazy_pattern(rf"[^\s{UNSPACED}]*+")
_CLOSED = lazy_pattern(r"""(?r)[\p{STerm}:][\p{Pe}\p{Pf}"'*_`]*\s*\Z""")
# A heading, a fence, a rule, or a row of a table.
_STANDS_ALONE = lazy_pattern(r"\A\s*+(?:#++ |```|[\W_]*+\Z)|\||\S(?:\t| {3})\s*+\S")
# A speaker or a field's name, a time or a number, or the first cell of a row.
_OPENS_RECORD = lazy_pattern(r"\s*+(?:(?:\S++ ){0,2}[^\s:]++:[*_]*+\s|[\[(]?\d|[^,;]++[,;][^\s\d])")


def unwrapped_lines(text: str) -> Iterator[str]:
    """Yield the text's lines as they were before it was wrapped, or quoted with ">".

    Lines that were wrapped keep the line feeds between them, as a list's items may be among them.
    """
    lines = _QUOTE_MARGIN.sub("", text).split("\n")
    for is_blank, paragraph in groupby(lines, key=lambda line: not line.strip()):
        if not is_blank:
            yield from _unwrap([line.rstrip() for line in paragraph])


def _unwrap(lines: list[str]) -> Iterator[str]:
    width = _wrap_width(lines)
    joined = [lines[0]]
    for line, following in pairwise(lines):
        is_wrapped = _is_full(line, following, width) and not _is_apart(joined[0], line, following)
        if not (is_wrapped or _goes_on_in_lower_case(following)):
            yield "\n".join(joined)
            joined = []
        joined.append(following)
    yield "\n".join(joined)


def _wrap_width(lines: list[str]) -> int | None:
    """None, unless the lines are running prose. Notes with a line for each point have no full stop."""
    if not (_CLOSED.match(lines[-1]) or any(map(_goes_on_in_lower_case, lines[1:]))):
        return None
    # A line of one word, such as a URL, may be longer than the others were allowed to be.
    longest = max((len(line) for line in lines if " " in line.lstrip()), default=0)
    return longest if longest < WIDTHS.stop else None


def _is_full(line: str, following: str, width: int | None) -> bool:
    """Whether the next word would not have fitted."""
    if width is None:
        return False
    next_word = _FIRST_WORD.match(following.lstrip())
    assert next_word
    return len(f"{line} {next_word[0]}") > max(WIDTHS.start, FULL * width)


def _is_apart(opening: str, line: str, following: str) -> bool:
    if _STANDS_ALONE.search(line) or _STANDS_ALONE.search(following):
        return True
    return bool(_OPENS_RECORD.match(opening) and _OPENS_RECORD.match(following))


def _goes_on_in_lower_case(line: str) -> bool:
    return line.lstrip()[0].islower()
