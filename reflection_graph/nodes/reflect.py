"""The `reflect` node: run the checks, then the critic; keep the best draft; record the round."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace

from reflection_graph import lessons, policy
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.judging.round import judge_round
from reflection_graph.nodes.outcome import outcome
from reflection_graph.nodes.playbook import playbook_for
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import Attempt, Round, State, StopReason, Update, unjudged_round
from reflection_graph.strategies import choose_plan, strategy_for
from reflection_graph.strategies.base import Strategy

logger = logging.getLogger("reflection_graph")


async def reflect(first_strategies: Sequence[Strategy], state: State, run: Run) -> Update:
    attempt = state["pending"]
    if attempt is None:  # `generate` could not write, and has said why
        return await outcome(state, run, state["rounds"], state["stop_reason"])
    playbook = playbook_for(run, first_strategies)
    before = replace(Situation.of(state, run.settings), rounds=_rounds_before(attempt, state))

    rounds, error = await judge_round(unjudged_round(attempt), before, run, playbook.judges)
    *earlier, new = rounds
    author = strategy_for(playbook.strategies, new["action"])
    if author and earlier and not error and not new["rejected"]:
        objection = await in_thread_if_long(len(new["draft"]), author.objection, new, before)
        new = {**new, "rejected": objection}
    new = {**policy.with_critique(new), "calls": run.usage["calls"]}

    if error:
        update = policy.halted(error)
    else:
        after = replace(before, rounds=[*earlier, new])
        update = await _decide_next(playbook.strategies, after.for_writer, run)
    new = {**new, "calls": run.usage["calls"]}  # a lesson may have taken one more
    _log(new, state, update["stop_reason"])
    verdict = {"approved": new["approved"], "critique": new["critique"], "draft": new["draft"]}
    run.emit("verdict", state, round=new["round"], **verdict)
    return update | await outcome(state, run, [*earlier, new], update["stop_reason"])


def _rounds_before(attempt: Attempt, state: State) -> list[Round]:
    """The rounds so far, without the unjudged record that a halt may have left of this attempt."""
    if attempt["action"] == "edit":  # several edits can share one round's number
        return state["rounds"]
    return [
        round_
        for round_ in state["rounds"]
        if round_["round"] != attempt["round"] or round_["action"] != attempt["action"]
    ]


async def _decide_next(strategies: Sequence[Strategy], situation: Situation, run: Run) -> Update:
    """Decide whether the loop goes on; if so, with which plan and which lesson."""
    settings = situation.settings
    state = situation.state
    stop = policy.stop_reason(
        state, situation.rounds, settings.max_iters, has_critic=settings.has_critic
    )
    plan = None if stop else await choose_plan(strategies, situation)
    update: Update = {"stop_reason": stop, "plan": plan, "pending": None}
    if run.may_escalate and policy.escalates(situation.rounds, stop):
        update |= {"stop_reason": None, "escalated_after": state["iterations"]}
    if settings.use_lessons and not state["skipped"]:
        update["lessons"] = await lessons.update_statuses(situation)
        strategy = strategy_for(strategies, plan["action"]) if plan else None
        failure = strategy.learns_from(situation) if strategy else None
        if strategy and failure and policy.problems(failure):
            may_diagnose = not strategy.diagnoses_itself(failure)
            lesson = await lessons.draw(failure, situation, run, may_diagnose=may_diagnose)
            update["lessons"].append(lesson)
    return update


def _log(new: Round, state: State, stop: StopReason | None) -> None:
    if not logger.isEnabledFor(logging.INFO):
        return
    # A failed check or a flaw counts as a critical issue.
    failures = len(policy.failed_checks(new)) + (1 if new["flaw"] else 0)
    critical = [issue for issue in new["issues"] if issue["severity"] == "critical"]
    event = {
        "task_id": state["brief"]["task_id"],
        "round": new["round"],
        "is_satisfactory": new["approved"],
        "issue_count": failures + len(new["issues"]),
        "critical_issues": failures + len(critical),
        "action": new["action"],
        "stop_reason": stop,
    }
    if os.environ.get("REFLECTION_GRAPH_LOG_DRAFTS") == "1":
        event["draft"] = new["draft"]
    logger.info("reflection_round", extra=event)
