"""Have a strategy write one draft."""

from reflection_graph.documents.limits import MAX_CHARS
from reflection_graph.findings import WRITER, finding
from reflection_graph.loop.playbook import playbook_for
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import Attempt, Plan
from reflection_graph.writers.base import Strategy


async def write(strategy: Strategy, plan: Plan, situation: Situation, run: Run) -> Attempt:
    ask = run.as_one_call("model") if strategy.counts_as_one_call else run.ask
    draft = await strategy.write(situation, plan, playbook_for(run).adapt_writer(ask))
    if len(draft.text) > MAX_CHARS:
        flaw = f"The answer was cut off at the limit of {MAX_CHARS:,} characters."
        draft = draft._replace(text=draft.text[:MAX_CHARS], flaw=flaw)
    if situation.rounds and not draft.flaw:
        draft = draft._replace(text=situation.subject.tidy(draft.text, situation.best["draft"]))
    attempt = Attempt(
        round=situation.state["iterations"] + 1,
        action=plan["action"],
        draft=draft.text,
        findings=[finding(WRITER, "form", "fault", draft.flaw)] if draft.flaw else [],
        removed=list(draft.removed),
        model=run.models["model"].model.name,
        escalated=situation.state.get("escalated_after") is not None,
    )
    if draft.edited is not None:
        attempt["edited"] = draft.edited
    return attempt
