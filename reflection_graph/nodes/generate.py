"""The `generate` node: write the next draft, in the way that was planned."""

from reflection_graph import policy
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import MAX_CHARS, Attempt, State, Update
from reflection_graph.strategies import Table, choose, taking


async def generate(table: Table, state: State, run: Run) -> Update:
    now = Situation.of(state, run).for_writer
    plan = state.get("plan") or await choose(table, now)  # none at the start, or after a review
    strategy = taking(table, plan["action"])
    assert strategy
    ask = run.one_pass("model") if strategy.by_sentence and now.small else run.ask
    iterations, model = state["iterations"] + 1, run.models["model"][0].name
    run.tell("draft", state, round=iterations, action=plan["action"], model=model)
    try:
        written = await strategy.write(now, plan, ask)
    except (ModelError, BudgetError) as error:
        if not now.rounds:
            raise
        return policy.halted(error)
    draft, flaw = written.text[:MAX_CHARS], written.flaw
    if draft != written.text:
        flaw = f"The answer was cut off at the limit of {MAX_CHARS:,} characters."
    pending = Attempt(round=iterations, action=plan["action"], draft=draft, flaw=flaw)
    pending["removed"], pending["model"] = list(written.removed), model
    pending["escalated"] = state.get("escalated_after") is not None
    return {"draft": draft, "iterations": iterations, "critique": "", "pending": pending}
