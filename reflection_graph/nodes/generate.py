"""The `generate` node: write the next draft, in the way that was planned."""

from collections.abc import Sequence

from reflection_graph import policy
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.io.activity import doing
from reflection_graph.nodes.playbook import playbook_for
from reflection_graph.nodes.sampling import choose_among_samples
from reflection_graph.nodes.writing import write
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import Attempt, State, Update
from reflection_graph.strategies import choose_plan, strategy_for
from reflection_graph.strategies.base import Strategy


async def generate(first_strategies: Sequence[Strategy], state: State, run: Run) -> Update:
    playbook = playbook_for(run, first_strategies)
    situation = Situation.of(state, run.settings).for_writer
    # There is no plan at the start or after a review. One made for another model may not suit this.
    plan = state.get("plan")
    if plan is None or strategy_for(playbook.strategies, plan["action"]) is None:
        plan = await choose_plan(playbook.strategies, situation)
    strategy = strategy_for(playbook.strategies, plan["action"])
    assert strategy

    iterations = state["iterations"] + 1
    model_name = run.models["model"].model.name
    run.emit("draft", state, round=iterations, action=plan["action"], model=model_name)
    agreement = None
    try:
        with doing(f"draft {iterations}"):
            if run.settings.samples > 1:
                draft, agreement = await choose_among_samples(strategy, plan, situation, run)
            else:
                draft = await write(strategy, plan, situation, run)
    except (ModelError, BudgetError) as error:
        if not situation.rounds:  # there is no draft to return
            raise
        return policy.halted(error)
    pending = Attempt(
        round=iterations,
        action=plan["action"],
        draft=draft.text,
        flaw=draft.flaw,
        removed=list(draft.removed),
        model=model_name,
        escalated=state.get("escalated_after") is not None,
    )
    if draft.edited is not None:
        pending["edited"] = draft.edited
    if agreement:
        pending["agreement"] = agreement
    return {"draft": draft.text, "iterations": iterations, "critique": "", "pending": pending}
