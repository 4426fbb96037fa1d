"""A verdict as findings, each on a line of its file."""

from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import regex

from reflection_graph.state import MOST_PLACES


def by_line(verdict: dict[str, Any], text: str, start: int) -> list[dict[str, Any]]:
    """The draft begins at `start` in the text. A finding on the whole of it has the line 1."""
    breaks = [found.start() for found in regex.finditer("\n", text)]
    found = dict.fromkeys(
        (bisect_left(breaks, start + span[0]) + 1 if span else 1, " ".join(words.split()))
        for span, words in _faults(verdict)
    )
    return [{"line": line, "text": words} for line, words in sorted(found, key=lambda x: x[0])]


def _faults(verdict: dict[str, Any]) -> Iterator[tuple[list[int] | None, str]]:
    doubts = [found for found in verdict.get("judgements", []) if not found["passed"]]
    for check in verdict["checks"]:
        if check["passed"] or check["name"] in {doubt["by"] for doubt in doubts}:
            continue
        places = check.get("places", [])
        yield from ((place["span"], f"{check['name']}: {place['feedback']}") for place in places)
        if len(places) in (0, MOST_PLACES):  # its feedback says how many there are
            yield None, f"{check['name']}: {check['feedback']}"
    if doubts:
        from reflection_graph.judging.judge import complaint

        yield from ((doubt["span"], f"{doubt['by']}: {complaint(doubt)}") for doubt in doubts)
    said = sum(doubt["by"] == "critic" for doubt in doubts)  # the first issues are those again
    for issue in verdict.get("issues", [])[said:]:
        if issue["severity"] != "minor":
            yield None, f"critic: {issue['description']}"
