"""The `review` node: a person approves the draft, edits it, or sends it back."""

from typing import Any

from langgraph.types import interrupt

from reflection_graph import policy
from reflection_graph.state import APPROVE, MAX_CHARS, Attempt, Issue, State, Update

HOW = 'Resume with "approve", {"feedback": "what to change"} or {"draft": "your edit"}.'


def _decision(answer: Any) -> tuple[str, str] | None:
    if isinstance(answer, str):
        agrees = answer.strip().lower() in ("approve", "approved")
        answer = True if agrees else {"feedback": answer}
    if answer is True or answer == {"approve": True}:
        return "approve", ""
    if isinstance(answer, dict) and len(answer) == 1:
        ((what, text),) = answer.items()
        if what in ("draft", "feedback") and isinstance(text, str):
            return (what, text) if text.strip() and len(text) <= MAX_CHARS else None
    return None


def review(state: State) -> Update:
    if not state["reviewing"]:  # the run ended with nothing for a person to decide
        return {}
    top = policy.best(state["rounds"])
    question = {
        "draft": top["draft"],
        "critique": top["critique"],
        "failed_checks": [check["name"] for check in policy.failed(top)],
        "how": HOW,
    }
    while not (decision := _decision(interrupt(question))):
        question = {**question, "error": "That answer was not understood."}
    what, text = decision
    if what == "draft":
        edit = Attempt(round=state["iterations"], action="edit", draft=text, flaw=None)
        return {"reviewing": False, "draft": text, "pending": edit}
    if what == "feedback":
        sent_back = top.copy()
        sent_back["issues"] = [Issue(criterion="reviewer", description=text, severity="critical")]
        sent_back["round"], sent_back["action"] = state["iterations"], "feedback"
        sent_back["approved"], sent_back["flaw"] = False, None
        sent_back["fixes"], sent_back["resolved"], sent_back["broke"] = [], [], []
        sent_back["critique"] = policy.critique_of(sent_back)
        return {"reviewing": False, "rounds": [*state["rounds"], sent_back]}
    if policy.failed(top) or top["flaw"]:
        return {"reviewing": False, "stop_reason": "overridden"}
    return {
        "reviewing": False,
        "stop_reason": "approved",
        "approved": True,
        "approved_by": [*(policy.approvers(top) or policy.vouching(top)), "human"],
        "critique": APPROVE,
    }
