"""The `reflect` node: run the checks, then the critic; keep the best draft; record the round."""

import logging
import os
from copy import deepcopy

from reflection_graph import lessons, policy, selftests
from reflection_graph.errors import ReflectionError
from reflection_graph.judging import judge
from reflection_graph.research.citations import mark_cited
from reflection_graph.run import Run, halted
from reflection_graph.state import Attempt, Round, State, StopReason, Update

logger = logging.getLogger("reflection_graph")


def unjudged(attempt: Attempt) -> Round:
    return Round(
        **attempt,
        critique="",
        checks=[],
        judged=False,
        issues=[],
        approved=False,
        fixes=[],
        rejected=None,
        repeat=False,
        resolved=[],
        broke=[],
        calls=0,
    )


async def reflect(state: State, run: Run) -> Update:
    attempt, rounds = state["pending"], state["rounds"]
    if attempt is None:  # `generate` could not write, and has said why
        return outcome(state, run, rounds, state["stop_reason"])
    if state["brief"]["self_tests"]:
        rounds = deepcopy(rounds)  # a test that is set aside changes earlier verdicts
    new = unjudged(attempt)
    # After a halt, the draft's round is on record unjudged, and is now judged in its place.
    earlier = [r for r in rounds if (r["round"], r["action"]) != (new["round"], new["action"])]
    earlier = rounds if new["action"] == "edit" else earlier
    rounds = [*earlier, new]
    update: Update
    try:
        await judge(new, earlier, state, run)
        stop = _stop_reason(rounds, state, run)
        update = {"pending": None}
    except ReflectionError as error:
        update = halted(error)
        stop = update["stop_reason"]
    new["critique"] = policy.critique_of(new)
    if run.setup.use_lessons and "error" not in update and not state["skipped"]:
        update["lessons"] = await lessons.learn(state, run, rounds, going_on=stop is None)
    new["calls"] = run.usage["calls"]
    _log(new, state, stop)
    return update | outcome(state, run, rounds, stop)


def _stop_reason(rounds: list[Round], state: State, run: Run) -> StopReason | None:
    top = policy.best(rounds)
    if rounds[-1]["action"] == "edit":
        return "approved" if top["approved"] else "max_iters"
    asked_again = any(round_["action"] == "feedback" for round_ in rounds)
    if state["skipped"] and state["iterations"] and (not top["flaw"] or asked_again):
        return "single_pass"
    if not (state["skipped"] or top["approved"] or policy.problems(top) or run.has_critic):
        return "single_pass"  # every check that there was has been set aside
    stop = policy.stop_reason(rounds, state["iterations"], run.settings["max_iters"])
    drawing_on = run.setup.resample and state["iterations"] < run.settings["max_iters"]
    return None if stop == "stalled" and drawing_on else stop


def outcome(state: State, run: Run, rounds: list[Round], stop: StopReason | None) -> Update:
    """The result as it stands. It stays open if a person is yet to review it."""
    top = policy.best(rounds)
    edited = rounds[-1]["action"] == "edit"
    pausing = policy.needs_review(rounds, stop, run.setup.review)
    approved = top["approved"] and not pausing
    stubborn = [] if top["approved"] else policy.always_failing(rounds, "checks")
    update: Update = {
        "draft": top["draft"],
        "critique": top["critique"],
        "rounds": rounds,
        "approved": approved,
        "approved_by": (policy.approvers(top) + ["human"] * edited) if approved else [],
        "stop_reason": None if pausing else stop,
        "reviewing": pausing,
        "suspect_tests": selftests.doubtful(rounds) + stubborn,
    }
    if state["sources"]:
        update["sources"] = mark_cited(state["sources"], top["draft"])
    return update


def _log(new: Round, state: State, stop: StopReason | None) -> None:
    if not logger.isEnabledFor(logging.INFO):
        return
    failed = len(policy.failed(new)) + bool(new["flaw"])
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
