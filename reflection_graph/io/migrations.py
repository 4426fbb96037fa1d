"""Fill in the fields that records from an earlier release lack.

Those releases kept some facts only in the wording of a sentence. The sentences here are theirs, and
stay as they are when today's wording changes. A record that has the fields passes through unchanged.
"""

from collections.abc import Mapping
from typing import Any

from reflection_graph.state import Judgement, Lesson, Round

_THE_TASK = "Does what the task asks"
_EXCERPTS = "The sources do not fit the judge's context, so it read the nearest passages alone."
_UNEXPLAINED = "The draft did not meet this requirement."
_CUT_OFF = "The answer was cut off at the output limit. Write a shorter one that is complete."


def upgrade_state(state: Mapping[str, Any]) -> dict[str, Any]:
    """Upgrade a thread's state, or a result."""
    upgraded = dict(state)
    upgraded["rounds"] = [_upgrade_round(round_) for round_ in state["rounds"]]
    upgraded["lessons"] = [upgrade_lesson(lesson) for lesson in state["lessons"]]
    upgraded.setdefault("doubts", [])
    plan = state.get("plan")
    if plan and plan["action"] == "mend" and "parts" not in plan:
        upgraded["plan"] = None  # the next draft is planned again
    return upgraded


def _upgrade_round(round_: Round) -> Round:
    judgements = round_.get("judgements", [])
    if all("feedback" in judgement for judgement in judgements):
        return round_
    checks = [check.copy() for check in round_["checks"]]
    for check in checks:
        if check["name"] == "grounded":
            check["per_claim"] = True
    return {**round_, "checks": checks, "judgements": list(map(_upgrade_judgement, judgements))}


def _upgrade_judgement(judgement: Judgement) -> Judgement:
    upgraded = judgement.copy()
    upgraded["feedback"] = judgement["note"].replace(_EXCERPTS, "").strip()
    if judgement["text"] == _THE_TASK:
        upgraded["is_task"] = True
    return upgraded


def upgrade_lesson(lesson: Lesson) -> Lesson:
    if "diagnosed" in lesson:
        return lesson
    upgraded = lesson.copy()
    upgraded["diagnosed"] = lesson["cause"] != _UNEXPLAINED
    return upgraded


def upgrade_reply(fields: dict[str, Any]) -> dict[str, Any]:
    """Upgrade the fields of a model's reply, as a reply cache holds them."""
    return {"cached": (0, 0, 0), "cut_off": fields["flaw"] == _CUT_OFF} | fields
