"""A verdict's faults and doubts, each on a line of its file."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple

from reflection_graph.documents.text import find_line_starts
from reflection_graph.findings import describe
from reflection_graph.state import MOST_PLACES
from reflection_graph.verdict import Verdict


class Located(NamedTuple):
    """One fault. Its line and column count from 1; one of the whole file has line 1 and no column."""

    line: int
    column: int | None
    text: str


def locate(verdict: Verdict, text: str, start: int) -> list[Located]:
    """The verdict's distinct findings in the order of their lines.

    The judged draft begins at `start` in the text.
    """
    if verdict.approved:
        return []
    line_starts = find_line_starts(text)
    findings = []
    for span, message in _faults(verdict):
        one_line = " ".join(message.split())
        if span:
            offset = start + span[0]
            line = bisect_right(line_starts, offset)
            findings.append(Located(line, offset - line_starts[line - 1] + 1, one_line))
        else:
            findings.append(Located(1, None, one_line))
    return sorted(dict.fromkeys(findings), key=lambda finding: finding.line)


def by_line(verdict: Verdict, text: str, start: int) -> list[dict[str, Any]]:
    """Like `locate`, with `line` and `text` alone. A fault that a line has twice is given once."""
    distinct = dict.fromkeys(
        (finding.line, finding.text) for finding in locate(verdict, text, start)
    )
    return [{"line": line, "text": message} for line, message in distinct]


def _faults(verdict: Verdict) -> Iterator[tuple[list[int] | None, str]]:
    """Each fault's span in the draft, if it has one, and its message."""
    for check in verdict.failed_checks:
        if check.get("per_claim"):
            continue
        places = verdict.places_of(check)
        for place in places:
            yield place["span"], f"{check['by']}: {place['message']}"
        # Where the list of places is full, the check's own message says how many there are.
        if len(places) in (0, MOST_PLACES):
            yield None, f"{check['by']}: {check['message']}"
    for found in [*verdict.refusals, *verdict.doubts, *verdict.other_issues]:
        if found["status"] != "note":
            yield found["span"], f"{found['by']}: {describe(found)}"
