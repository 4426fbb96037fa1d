"""The `review` node: a person approves the draft, edits it, or sends it back."""

from typing import Any

from langgraph.types import interrupt

from reflection_graph import policy
from reflection_graph.nodes.outcome import closed
from reflection_graph.run import Run
from reflection_graph.state import MAX_CHARS, Attempt, Issue, Round, State, Update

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


async def review(state: State, run: Run) -> Update:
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
        issue = Issue(criterion="reviewer", description=text, severity="critical")
        back: Round = {**top, "round": state["iterations"], "action": "feedback", "issues": [issue]}
        back = {**back, "approved": False, "flaw": None, "fixes": [], "resolved": [], "broke": []}
        back["removed"], back["model"], back["escalated"] = [], None, False
        return {"reviewing": False, "rounds": [*state["rounds"], policy.with_critique(back)]}
    return await closed(state, run, {"reviewing": False, **policy.accepted(top)})
