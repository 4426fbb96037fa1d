"""A verdict as findings, each on a line of its file."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import regex

from reflection_graph.state import MOST_PLACES


def by_line(verdict: dict[str, Any], text: str, start: int) -> list[dict[str, Any]]:
    """The verdict's distinct findings in the order of their lines, each with `line` and `text`.

    The judged draft begins at `start` in the text. A finding on the whole of it has the line 1.
    """
    line_ends = [newline.start() for newline in regex.finditer("\n", text)]
    findings = []
    for span, message in _faults(verdict):
        line = bisect_left(line_ends, start + span[0]) + 1 if span else 1
        findings.append((line, " ".join(message.split())))
    in_order = sorted(dict.fromkeys(findings), key=lambda finding: finding[0])
    return [{"line": line, "text": message} for line, message in in_order]


def _faults(verdict: dict[str, Any]) -> Iterator[tuple[list[int] | None, str]]:
    """Each fault's span in the draft, if it has one, and its message."""
    for check in verdict["checks"]:
        if check["passed"] or check.get("per_claim"):
            continue
        places = check.get("places", [])
        for place in places:
            yield place["span"], f"{check['name']}: {place['feedback']}"
        # Where the list of places is full, the check's own feedback says how many there are.
        if len(places) in (0, MOST_PLACES):
            yield None, f"{check['name']}: {check['feedback']}"
    if "judgements" in verdict:
        yield from _faults_of_the_judge(verdict)


def _faults_of_the_judge(verdict: Any) -> Iterator[tuple[list[int] | None, str]]:
    # Imported here, as checks alone do not need the judge's modules.
    from reflection_graph import policy
    from reflection_graph.judging.judgements import complaint

    for judgement in policy.failed_judgements(verdict):
        yield judgement["span"], f"{judgement['by']}: {complaint(judgement)}"
    for issue in policy.blocking(policy.other_issues(verdict)):
        yield None, f"critic: {issue['description']}"
