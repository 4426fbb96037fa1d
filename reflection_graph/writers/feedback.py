"""All that is wrong with a draft, each fault with its place, as a capable writer is told it."""

from bisect import bisect_right
from itertools import accumulate

from reflection_graph import policy
from reflection_graph.documents.text import clip, whole_lines
from reflection_graph.documents.text.diff import line_diff
from reflection_graph.findings import Finding, span_of
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.situation import Situation
from reflection_graph.state import Round
from reflection_graph.verdict import Verdict

FAULT_CHARS = 4000
FAULT_CHARS_AFTER_OVERFLOW = 300
PLACE_CHARS = 200
ATTEMPT_CHARS = 6000


def list_faults(round_: Round, situation: Situation, *, with_places: bool = True) -> list[str]:
    """One item for a flaw, for each failed check, and for each issue of the critic."""
    room = FAULT_CHARS_AFTER_OVERFLOW if situation.overflowed else FAULT_CHARS
    verdict = Verdict.of(round_)
    faults = [verdict.flaw] if verdict.flaw else []
    for check in verdict.failed_checks:
        if check["by"] not in verdict.problems:
            continue
        lines = [clip(check["message"], room)]
        if check.get("per_claim") and not situation.overflowed:
            lines = [check["message"]]  # it has a line for each claim, and none may be lost
        if with_places and not situation.overflowed:
            lines += _list_places(check, verdict.places_of(check), round_["draft"])
        faults.append("\n  ".join(lines))
    for issue in verdict.issues:
        if issue["status"] != "fault":
            continue
        quotation = issue.get("quotation")
        place = f' It is about "{clip(quotation, PLACE_CHARS)}".' if quotation else ""
        faults.append(clip(issue["message"], room) + place)
    return faults


def _list_places(check: Finding, found: list[Finding], draft: str) -> list[str]:
    line_starts = [0, *accumulate(map(len, whole_lines(draft)))]
    places = []
    for place in found:
        start, end = span_of(place)
        line = bisect_right(line_starts, start)
        words = clip(" ".join(draft[start:end].split()), PLACE_CHARS)
        if place.get("protected"):
            note = "This is code or a link target, so leave it as it is."
        else:
            note = "" if place["message"] in check["message"] else place["message"]
        places.append(f'Line {line}, "{words}". {clip(note, PLACE_CHARS)}'.rstrip())
    return list(dict.fromkeys(places))


def describe_failed_attempt(base: Round, situation: Situation) -> str:
    """What the last round tried and why that was not kept, unless the writer sees that round anyway."""
    last = situation.rounds[-1]
    if last is base or last["action"] in policy.REVIEW_ACTIONS:
        return ""
    rejection = Verdict.of(last).rejection
    if last["repeat"] and not rejection:
        return "Your last reply gave a text that was refused before. Try something else."
    reasons = [rejection] if rejection else list_faults(last, situation)
    was_not_applied = "edited" in last and last["draft"] == base["draft"]
    if situation.overflowed:
        attempt = ""
    elif was_not_applied:
        attempt = quoted("last-reply", clip(joined(*last["removed"]), ATTEMPT_CHARS))
    elif situation.subject.is_patch:
        attempt = quoted("last-patch", clip(last["draft"], ATTEMPT_CHARS))
    else:
        diff = line_diff(base["draft"], last["draft"])
        attempt = quoted("last-change", clip(diff, ATTEMPT_CHARS))
    return joined(
        listed("Your last reply was not kept, so the text is as above:", reasons), attempt
    )
