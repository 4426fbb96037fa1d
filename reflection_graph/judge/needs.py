"""What the task needs from the documents. It is listed once in a run, and then sought in each draft."""

from typing import NamedTuple

from reflection_graph.checks.running import find_failures
from reflection_graph.findings import COMPLETE, Finding, Status, finding
from reflection_graph.situation import Situation
from reflection_graph.verdict import Verdict

UNSURE_OF_COVERAGE = "The task seems to need this, and the judge cannot find it in the draft."


class Need(NamedTuple):
    text: str
    quotation: str  # from the source

    def judgement(self, status: Status) -> Finding:
        message = UNSURE_OF_COVERAGE if status == "doubt" else ""
        return finding(COMPLETE, "need", status, message, text=self.text, evidence=self.quotation)


def has_needs(situation: Situation) -> bool:
    """What code needs, its tests say."""
    is_asked_for = situation.has_check(COMPLETE) or not situation.kind.is_code
    return bool(situation.sources and situation.user_task) and is_asked_for


def shortens_users_text(situation: Situation) -> bool:
    """Then that text is the only source of what the task needs. `keeps-meaning` asks for all of it."""
    if situation.sources or situation.kind.is_code or situation.has_check("keeps-meaning"):
        return False
    limits = [check for check in situation.checks if check.steering.wants_fewer]
    if not (limits and situation.original and situation.user_task):
        return False
    return bool(find_failures(limits, situation.original, situation.subject.file))


def earlier_needs(situation: Situation) -> list[Need]:
    for round_ in situation.rounds_with_valid_verdicts:
        judged = [found for found in Verdict.of(round_).findings if found["about"] == "need"]
        if judged:
            return [Need(found["text"], found["evidence"]) for found in judged]
    hand_back = situation.settings.hand_back
    return [Need(*need) for need in hand_back.needs] if hand_back else []
