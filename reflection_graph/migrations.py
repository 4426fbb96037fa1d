"""Bring the records of an earlier release into today's form.

Those releases kept a round's verdict in what are now its views, and some facts only in the wording of
a sentence. The sentences here are theirs, and stay as they are when today's wording changes.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from reflection_graph.findings import CRITIC, GUARD, HUMAN, WRITER, Finding, Status, finding, issue
from reflection_graph.state import Lesson

Record = dict[str, Any]
_THE_TASK = "Does what the task asks"
_EXCERPTS = "The sources do not fit the judge's context, so it read the nearest passages alone."
_UNEXPLAINED = "The draft did not meet this requirement."
_CUT_OFF = "The answer was cut off at the output limit. Write a shorter one that is complete."
_JUDGED_CHECKS = ("grounded", "keeps-meaning")


def upgrade_state(state: Mapping[str, Any]) -> Record:
    """Upgrade a thread's state, or a result."""
    upgraded = dict(state)
    upgraded["rounds"] = [_upgrade_round(round_) for round_ in state["rounds"]]
    upgraded["lessons"] = [upgrade_lesson(lesson) for lesson in state["lessons"]]
    upgraded.setdefault("doubts", [])
    if pending := state.get("pending"):
        upgraded["pending"] = _upgrade_attempt(pending)
    plan = state.get("plan")
    if plan and plan["action"] == "mend" and not _has_findings(plan):
        upgraded["plan"] = None  # the next draft is planned again
    return upgraded


def _has_findings(plan: Record) -> bool:
    return "parts" in plan and all("by" in x for part in plan["parts"] for x in part["faults"])


def _upgrade_attempt(attempt: Record) -> Record:
    if "findings" in attempt:
        return attempt
    findings = list(_of_form(attempt))
    if "agreement" in attempt:
        findings.append(_of_judgement(attempt["agreement"]))
    return {"removed": [], "model": None, "escalated": False, **attempt, "findings": findings}


def _upgrade_round(round_: Record) -> Record:
    if "findings" in round_:
        return round_
    judgements = list(map(_of_judgement, round_.get("judgements", [])))
    findings = [*_of_form(round_), *_of_checks(round_["checks"])]
    checks = {check["name"] for check in round_["checks"]}
    if round_["action"] == "feedback":
        findings += [found for found in judgements if found["by"] in checks]
        findings.append(issue("reviewer", round_["issues"][0]["description"], "critical", HUMAN))
    else:
        # The issues began with one for each refusal that no check summed up.
        restated = sum(x["status"] == "fault" and x["by"] not in checks for x in judgements)
        findings += [*judgements, *map(_of_issue, round_["issues"][restated:])]
        findings += _of_reading(round_)
    return {"removed": [], "model": None, "escalated": False, **round_, "findings": findings}


def _of_form(attempt: Record) -> Iterator[Finding]:
    flaw = attempt["flaw"]
    rejected = attempt.get("rejected")
    if flaw and flaw == rejected:
        yield finding(GUARD, "form", "fault", flaw, rejects=True)
        return
    if flaw:
        yield finding(WRITER, "form", "fault", flaw)
    if rejected:
        yield finding(WRITER, "change", "fault", rejected, rejects=True)


def _of_checks(checks: list[Record]) -> Iterator[Finding]:
    for check in checks:
        name = check["name"]
        if name in _JUDGED_CHECKS:
            yield finding(name, "check", "pass", source=check["source"], per_claim=True)
            continue
        status: Status = "pass" if check["passed"] else "fault"
        if check["passed"] and check.get("tests", 1) <= len(check.get("set_aside", [])):
            status = "note"
        kept = (
            "source",
            "distance",
            "failures",
            "tests",
            "set_aside",
            "query_rows",
            "import_failed",
        )
        details = {key: check[key] for key in kept if key in check}
        yield finding(name, "check", status, check["feedback"], **details)
        for place in check.get("places", []):
            found = finding(name, "place", "fault", place["feedback"], span=place["span"])
            yield {**found, "protected": True} if place.get("protected") else found


def _of_judgement(old: Record) -> Finding:
    message = old.get("feedback", old["note"].replace(_EXCERPTS, "").strip())
    status: Status = "pass" if old["passed"] else "doubt" if old.get("slight") else "fault"
    kept = ("text", "span", "evidence", "probability", "questions", "is_task", "is_ruling")
    found = finding(
        old["by"], old["about"], status, message, **{x: old[x] for x in kept if x in old}
    )
    found["remark"] = old["note"].removeprefix(message).strip()
    if old["text"] == _THE_TASK:
        found["is_task"] = True
    return found


def _of_issue(old: Record) -> Finding:
    found = issue(old["criterion"], old["description"], old["severity"])
    return {**found, "quotation": old["quotation"]} if "quotation" in old else found


def _of_reading(round_: Record) -> list[Finding]:
    """Who has read the whole draft; or that nobody has, if that is all that barred its approval."""
    if round_["judged"]:
        return [finding(CRITIC, "overall", "pass")]
    if not round_["approved"]:
        return [finding(CRITIC, "change", "unjudged")]
    return [finding(HUMAN, "overall", "pass")] if round_["action"] == "edit" else []


def upgrade_lesson(lesson: Lesson) -> Lesson:
    if "diagnosed" in lesson:
        return lesson
    upgraded = lesson.copy()
    upgraded["diagnosed"] = lesson["cause"] != _UNEXPLAINED
    return upgraded


def upgrade_reply(fields: dict[str, Any]) -> dict[str, Any]:
    """Upgrade the fields of a model's reply, as a reply cache holds them."""
    return {"cached": (0, 0, 0), "cut_off": fields["flaw"] == _CUT_OFF} | fields
