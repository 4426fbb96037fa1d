"""Judge one draft as the loop would, but change nothing and write nothing."""

from dataclasses import replace
from typing import Any, cast

from reflection_graph.documents.limits import require_size
from reflection_graph.errors import SetupError
from reflection_graph.judge.round import judge_round
from reflection_graph.loop.playbook import playbook_for
from reflection_graph.loop.start import start
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import Round, State, new_round, own_draft
from reflection_graph.verdict import Verdict


async def situation_of(graph_input: dict[str, Any], run: Run) -> Situation:
    """The situation before any round. The input may lack a task.

    Its `initial_draft` is known as the user's original, but is no earlier draft to compare with.
    """
    task = graph_input.get("task") or ""
    state = await start(graph_input | {"task": task or "None"}, run)
    original = [new_round(state["pending"])] if state["pending"] else []
    state |= {"task": task, "rounds": original, "pending": None, "skipped": None}
    return replace(Situation.of(cast(State, state), run.settings), rounds=[])


async def judge_alone(graph_input: dict[str, Any], draft: str, run: Run) -> Verdict:
    require_size("The draft", len(draft))
    if not draft.strip():
        raise SetupError("The draft is blank, so there is nothing to judge.")
    situation = await situation_of(graph_input, run)
    return await _judge(new_round(own_draft(1, "draft", draft)), situation, run)


async def judge_again(
    graph_input: dict[str, Any], rounds: list[Round], again: Round, run: Run
) -> Verdict:
    """Judge one of a run's rounds by other settings, with what the others have shown."""
    situation = await situation_of(graph_input, run)
    others = [round_ for round_ in rounds if round_["draft"] != again["draft"]]
    attempt = own_draft(again["round"], again["action"], again["draft"])
    state = cast(State, {**situation.state, "rounds": others, "pending": attempt})
    return await _judge(new_round(attempt), replace(situation, state=state, rounds=others), run)


async def _judge(new: Round, situation: Situation, run: Run) -> Verdict:
    judges = playbook_for(run).judges._replace(stronger=None)
    rounds, error = await judge_round(new, situation, run, judges, may_change=False)
    if error:
        raise error
    return Verdict.of(rounds[-1])
