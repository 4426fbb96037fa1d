"""The `reflect` node: run the checks, then the critic; keep the best draft; record the round."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace

from reflection_graph import lessons, policy
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.errors import ReflectionError
from reflection_graph.io.activity import doing
from reflection_graph.judging.round import JudgedRounds, judge_round
from reflection_graph.judging.second_opinion import settle_doubts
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

    hand_back = run.settings.hand_back
    may_fix = not (hand_back and hand_back.is_structured)
    unjudged = unjudged_round(attempt)
    with doing(f"judging draft {attempt['round']}" if attempt["round"] else "judging your draft"):
        rounds, error = await judge_round(unjudged, before, run, playbook.judges, may_fix=may_fix)
    *earlier, new = rounds
    author = strategy_for(playbook.strategies, new["action"])
    if author and earlier and not error and not new["rejected"]:
        objection = await in_thread_if_long(len(new["draft"]), author.objection, new, before)
        new = {**new, "rejected": objection}
    rounds = [*earlier, policy.with_critique(new)]
    is_sent_up = not error and _has_doubts_to_send_up(replace(before, rounds=rounds), run)
    if is_sent_up:
        rounds, error = await _ask_the_strong_model(replace(before, rounds=rounds), run)
    *earlier, new = rounds
    new = {**new, "calls": run.usage["calls"]}

    if error:
        update = policy.halted(error)
    else:
        after = replace(before, rounds=[*earlier, new])
        update = await _decide_next(playbook.strategies, after.for_writer, run, is_sent_up)
    new = {**new, "calls": run.usage["calls"]}  # a lesson may have taken one more
    _log(new, state, update["stop_reason"])
    verdict = {"approved": new["approved"], "critique": new["critique"], "draft": new["draft"]}
    run.emit("verdict", state, round=new["round"], **verdict, doubts=policy.doubts(new))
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


def _has_doubts_to_send_up(situation: Situation, run: Run) -> bool:
    """Whether doubts alone are left, and a stronger model may settle them."""
    is_left_to_a_person = situation.rounds[-1]["action"] == "edit"
    if is_left_to_a_person or situation.state["skipped"] or not run.has_stronger_judge:
        return False
    return policy.has_only_doubts(situation.for_writer.best)


async def _ask_the_strong_model(situation: Situation, run: Run) -> JudgedRounds:
    top = situation.for_writer.best
    with run.with_strong_critic():
        judge = playbook_for(run).judges.of_claims(situation, run)
        try:
            settled = await settle_doubts(top, judge)
        except ReflectionError as error:
            return JudgedRounds(situation.rounds, error)
    return JudgedRounds([settled if round_ is top else round_ for round_ in situation.rounds])


async def _decide_next(
    strategies: Sequence[Strategy], situation: Situation, run: Run, was_sent_up: bool
) -> Update:
    """Decide whether the loop goes on; if so, with which plan and which lesson.

    If the strong model was asked about doubts and has found a fault, it writes the next draft.
    """
    settings = situation.settings
    state = situation.state
    stop = policy.stop_reason(
        state, situation.rounds, settings.max_iters, has_critic=settings.has_critic
    )
    if _is_left_to_the_agent(situation, stop):
        return {"stop_reason": stop or "max_iters", "plan": None, "pending": None}
    plan = None if stop else await choose_plan(strategies, situation)
    update: Update = {"stop_reason": stop, "plan": plan, "pending": None}
    strong_model_objects = was_sent_up and bool(situation.problems)
    if run.may_escalate and (strong_model_objects or policy.escalates(situation.rounds, stop)):
        update |= {"stop_reason": None, "plan": None, "escalated_after": state["iterations"]}
    if settings.use_lessons and not state["skipped"]:
        update["lessons"] = await lessons.update_statuses(situation)
        strategy = strategy_for(strategies, plan["action"]) if plan else None
        failure = strategy.learns_from(situation) if strategy else None
        if strategy and failure and policy.problems(failure):
            may_diagnose = not strategy.diagnoses_itself(failure)
            lesson = await lessons.draw(failure, situation, run, may_diagnose=may_diagnose)
            update["lessons"].append(lesson)
    return update


def _is_left_to_the_agent(situation: Situation, stop: StopReason | None) -> bool:
    """A stronger writer takes over only after the agent's last answer, and only if that is text."""
    hand_back = situation.settings.hand_back
    if not hand_back or situation.state.get("escalated_after") is not None:
        return False
    return stop is None or hand_back.is_structured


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
