"""The `reflect` node: run the checks, then the critic; keep the best draft; record the round."""

import logging
import os
from dataclasses import replace

from reflection_graph import lessons, policy
from reflection_graph.concurrency import sized
from reflection_graph.judging.round import judge
from reflection_graph.nodes.outcome import outcome
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import Attempt, Round, State, StopReason, Update
from reflection_graph.strategies import Table, choose, taking

logger = logging.getLogger("reflection_graph")


def unjudged(attempt: Attempt) -> Round:
    return Round(
        round=attempt["round"],
        action=attempt["action"],
        draft=attempt["draft"],
        flaw=attempt["flaw"],
        removed=attempt.get("removed", []),
        model=attempt.get("model"),
        escalated=attempt.get("escalated", False),
        critique="",
        checks=[],
        judged=False,
        issues=[],
        judgements=[],
        approved=False,
        fixes=[],
        rejected=None,
        repeat=False,
        resolved=[],
        broke=[],
        calls=0,
    )


async def reflect(table: Table, state: State, run: Run) -> Update:
    attempt, rounds = state["pending"], state["rounds"]
    if attempt is None:  # `generate` could not write, and has said why
        return await outcome(state, run, rounds, state["stop_reason"])
    if attempt["action"] != "edit":  # after a halt, its round is on record unjudged
        again = attempt["round"], attempt["action"]
        rounds = [old for old in rounds if (old["round"], old["action"]) != again]
    before = replace(Situation.of(state, run), rounds=rounds)
    (*earlier, new), error = await judge(unjudged(attempt), before, run)
    if earlier and not (error or new["rejected"]) and (author := taking(table, new["action"])):
        new = {**new, "rejected": await sized(len(new["draft"]), author.objection, new, before)}
    now = replace(before, rounds=[*earlier, policy.with_critique(new)])
    update = policy.halted(error) if error else await _next(table, now, run)
    new = {**now.rounds[-1], "calls": run.usage["calls"]}
    _log(new, state, update["stop_reason"])
    run.tell(
        "verdict", state, round=new["round"], approved=new["approved"], critique=new["critique"]
    )
    return update | await outcome(state, run, [*earlier, new], update["stop_reason"])


async def _next(table: Table, now: Situation, run: Run) -> Update:
    """Whether the loop goes on; if so, in which way and with which lesson."""
    settings, state, now = now.settings, now.state, now.for_writer
    stop = policy.stop_reason(state, now.rounds, settings.max_iters, settings.has_critic)
    plan = None if stop else await choose(table, now)
    update: Update = {"stop_reason": stop, "plan": plan, "pending": None}
    if run.may_escalate and policy.escalates(now.rounds, stop):
        update |= {"stop_reason": None, "escalated_after": state["iterations"]}
    if settings.use_lessons and not now.state["skipped"]:
        strategy = taking(table, plan["action"]) if plan else None
        subject = strategy.learns_from(now) if strategy else None
        update["lessons"] = await lessons.learn(now, run, subject)
    return update


def _log(new: Round, state: State, stop: StopReason | None) -> None:
    if not logger.isEnabledFor(logging.INFO):
        return
    failed = len(policy.failed(new)) + (1 if new["flaw"] else 0)
    event = {
        "task_id": state["brief"]["task_id"],
        "round": new["round"],
        "is_satisfactory": new["approved"],
        "issue_count": failed + len(new["issues"]),
        "critical_issues": failed + sum(i["severity"] == "critical" for i in new["issues"]),
        "action": new["action"],
        "stop_reason": stop,
    }
    if os.environ.get("REFLECTION_GRAPH_LOG_DRAFTS") == "1":
        event["draft"] = new["draft"]
    logger.info("reflection_round", extra=event)
