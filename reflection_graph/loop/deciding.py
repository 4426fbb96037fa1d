"""After a round: whether the loop goes on, and if so with which writer, plan and lesson."""

from collections.abc import Sequence

from reflection_graph import policy
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import Lesson, Plan, StopReason, Update
from reflection_graph.verdict import Verdict
from reflection_graph.writers import lessons
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.table import choose_plan, strategy_for


async def decide_next(strategies: Sequence[Strategy], situation: Situation, run: Run) -> Update:
    settings = situation.settings
    state = situation.state
    stop = policy.stop_reason(
        state, situation.rounds, settings.max_iters, has_critic=settings.has_critic
    )
    if _is_left_to_the_agent(situation, stop):
        return {"stop_reason": stop or "max_iters", "plan": None, "pending": None}
    plan = None if stop else await choose_plan(strategies, situation)
    update: Update = {"stop_reason": stop, "plan": plan, "pending": None}
    if run.may_escalate and policy.escalates(situation.rounds, stop):
        update |= {"stop_reason": None, "plan": None, "escalated_after": state["iterations"]}
    if settings.use_lessons and not state["skipped"]:
        update["lessons"] = await _lessons_for(plan, strategies, situation, run)
    return update


def _is_left_to_the_agent(situation: Situation, stop: StopReason | None) -> bool:
    """A stronger writer takes over only after the agent's last answer, and only if that is text."""
    hand_back = situation.settings.hand_back
    if not hand_back or situation.state.get("escalated_after") is not None:
        return False
    return stop is None or hand_back.is_structured


async def _lessons_for(
    plan: Plan | None, strategies: Sequence[Strategy], situation: Situation, run: Run
) -> list[Lesson]:
    known = await lessons.update_statuses(situation)
    strategy = strategy_for(strategies, plan["action"]) if plan else None
    failure = strategy.learns_from(situation) if strategy else None
    if not (strategy and failure and Verdict.of(failure).problems):
        return known
    may_diagnose = not strategy.diagnoses_itself(failure)
    return [*known, await lessons.draw(failure, situation, run, may_diagnose=may_diagnose)]
