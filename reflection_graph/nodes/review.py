"""The `review` node: a person approves the draft, edits it, or sends it back."""

from typing import Any, NamedTuple

from langgraph.types import interrupt

from reflection_graph import policy
from reflection_graph.nodes.outcome import finish
from reflection_graph.run import Run
from reflection_graph.state import MAX_CHARS, Attempt, Issue, Round, State, Update

HOW = 'Resume with "approve", {"feedback": "what to change"} or {"draft": "your edit"}.'


class Decision(NamedTuple):
    kind: str  # approve, feedback or draft
    text: str = ""


def _read_decision(answer: Any) -> Decision | None:
    """The reviewer's answer, or None if it is not understood. Any other plain text is feedback."""
    if isinstance(answer, str):
        approves = answer.strip().lower() in ("approve", "approved")
        answer = True if approves else {"feedback": answer}
    if answer is True or answer == {"approve": True}:
        return Decision("approve")
    if not isinstance(answer, dict) or len(answer) != 1:
        return None
    ((kind, text),) = answer.items()
    is_usable = isinstance(text, str) and bool(text.strip()) and len(text) <= MAX_CHARS
    return Decision(kind, text) if kind in ("draft", "feedback") and is_usable else None


def _ask_reviewer(top: Round) -> Decision:
    """Pause the graph until a person gives an answer that is understood."""
    question = {
        "draft": top["draft"],
        "critique": top["critique"],
        "failed_checks": [check["name"] for check in policy.failed_checks(top)],
        "doubts": policy.doubts(top),
        "how": HOW,
    }
    while not (decision := _read_decision(interrupt(question))):
        question = {**question, "error": "That answer was not understood."}
    return decision


def _sent_back(top: Round, feedback: str, number: int) -> Round:
    """A round with the best draft again, and the reviewer's feedback as its only issue."""
    sent_back: Round = {
        **top,
        "round": number,
        "action": "feedback",
        "issues": [Issue(criterion="reviewer", description=feedback, severity="critical")],
        "approved": False,
        "flaw": None,
        "fixes": [],
        "resolved": [],
        "broke": [],
        "removed": [],
        "model": None,
        "escalated": False,
    }
    return policy.with_critique(sent_back)


async def review(state: State, run: Run) -> Update:
    if not state["reviewing"]:  # the run ended with nothing for a person to decide
        return {}
    top = policy.best(state["rounds"])
    decision = _ask_reviewer(top)
    if decision.kind == "draft":
        edit = Attempt(round=state["iterations"], action="edit", draft=decision.text, flaw=None)
        return {"reviewing": False, "draft": decision.text, "pending": edit}
    if decision.kind == "feedback":
        sent_back = _sent_back(top, decision.text, state["iterations"])
        return {"reviewing": False, "rounds": [*state["rounds"], sent_back]}
    return await finish(state, run, {"reviewing": False, **policy.accepted_by_person(top)})
