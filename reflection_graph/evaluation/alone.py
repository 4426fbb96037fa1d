"""Judge one draft as the loop would, but change nothing and write nothing."""

from dataclasses import replace
from typing import Any, cast

from reflection_graph import policy
from reflection_graph.errors import SetupError
from reflection_graph.judging.round import judge
from reflection_graph.nodes.reflect import unjudged
from reflection_graph.nodes.start import start
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import Attempt, Round, State, require_size


async def situation_of(given: dict[str, Any], run: Run) -> Situation:
    """Before any round. The task may be missing; `initial_draft` is what the draft was made from."""
    task = given.get("task") or ""
    state = await start(given | {"task": task or "None"}, run)
    own = [unjudged(state["pending"])] if state["pending"] else []
    state |= {"task": task, "rounds": own, "pending": None, "skipped": None}
    return replace(Situation.of(cast(State, state), run), rounds=[])


async def judge_alone(given: dict[str, Any], draft: str, run: Run) -> Round:
    require_size("The draft", len(draft))
    if not draft.strip():
        raise SetupError("The draft is blank, so there is nothing to judge.")
    new = unjudged(Attempt(round=1, action="draft", draft=draft, flaw=None))
    (judged,), error = await judge(new, await situation_of(given, run), run, mend=False)
    if error:
        raise error
    return policy.with_critique(judged)
