"""The `review` node: a person approves the draft, edits it, sends it back, or rejects it."""

from typing import Any, NamedTuple

from langgraph.types import interrupt

from reflection_graph import policy, views
from reflection_graph.documents.limits import MAX_CHARS
from reflection_graph.findings import HUMAN, issue
from reflection_graph.loop.outcome import finish
from reflection_graph.run import Run
from reflection_graph.situation import checks_of
from reflection_graph.state import Round, State, Update, new_round, own_draft
from reflection_graph.verdict import Verdict

HOW = 'Resume with "approve", "reject", {"feedback": "what to change"} or {"draft": "your edit"}.'
GO_ON = {"go_on": True}  # the answer of `resume_command`: no decision yet, the loop is to try again
REJECTED = "The reviewer has rejected the draft."
_WORDS = {"approve": "approve", "approved": "approve", "reject": "reject", "rejected": "reject"}


class Decision(NamedTuple):
    kind: str  # approve, reject, feedback, draft or go_on
    text: str = ""


def _read_decision(answer: Any, *, is_halted: bool) -> Decision | None:
    """The reviewer's answer, or None if it is not understood. Any other plain text is feedback."""
    if isinstance(answer, str):
        if kind := _WORDS.get(answer.strip().lower()):
            return Decision(kind)
        answer = {"feedback": answer}
    if answer == {"reject": True}:
        return Decision("reject")
    if answer == GO_ON and is_halted:
        return Decision("go_on")
    if answer is True or answer == {"approve": True}:
        return Decision("approve")
    if not isinstance(answer, dict) or len(answer) != 1:
        return None
    ((kind, text),) = answer.items()
    is_usable = isinstance(text, str) and bool(text.strip()) and len(text) <= MAX_CHARS
    return Decision(kind, text) if kind in ("draft", "feedback") and is_usable else None


def _ask_reviewer(top: Round, halted_by: str | None) -> Decision:
    """Pause the graph until a person gives an answer that is understood."""
    verdict = Verdict.of(top)
    question = {
        "draft": top["draft"],
        "critique": verdict.critique,
        "failed_checks": [check["by"] for check in verdict.failed_checks],
        "doubts": views.doubts(verdict),
        "reason": halted_by,
        "how": HOW,
    }
    while not (decision := _read_decision(interrupt(question), is_halted=bool(halted_by))):
        question = {**question, "error": "That answer was not understood."}
    return decision


def _sent_back(top: Round, feedback: str, number: int) -> Round:
    """A round with the best draft again, its checks' findings, and the reviewer's feedback."""
    of_checks = {check["by"] for check in Verdict.of(top).checks}
    findings = [found for found in top["findings"] if found["by"] in of_checks]
    findings.append(issue("reviewer", feedback, "critical", HUMAN))
    sent_back = new_round(own_draft(number, "feedback", top["draft"]))
    return {**sent_back, "findings": findings, "calls": top["calls"]}


async def review(state: State, run: Run) -> Update:
    if not state["reviewing"]:  # it is approved, and only what is not was to be reviewed
        return {}
    top = policy.best(state["rounds"])
    decision = _ask_reviewer(top, state["error"])
    update: Update = {"reviewing": False, "error": None}
    if decision.kind == "go_on":
        return update
    update["pending"] = None  # a halt may have left a draft that waits to be judged
    if decision.kind == "draft":
        edit = own_draft(state["iterations"], "edit", decision.text)
        return update | {"draft": decision.text, "pending": edit}
    if decision.kind == "feedback":
        sent_back = _sent_back(top, decision.text, state["iterations"])
        return update | {"rounds": [*state["rounds"], views.of_round(sent_back)]}
    if decision.kind == "reject":  # the draft stays in the rounds alone, so no next node sends it
        update |= {"stop_reason": "rejected", "critique": REJECTED, "draft": ""}
        return await finish(state, run, update)
    binding = [check.name for check in checks_of(state, run.settings) if not check.needs_judge]
    verdict = policy.accepted_by_person(Verdict.of(top), binding)
    update["stop_reason"] = "approved" if verdict.approved else "overridden"
    return await finish(state, run, update | views.of_best(top["draft"], verdict))
