"""The `reflect` node: run the checks, then the critic; keep the best draft; record the round."""

import logging
import os
from copy import deepcopy

from reflection_graph import lessons, policy, selftests
from reflection_graph.brief import checks_of, subject_of
from reflection_graph.checks.base import Finding
from reflection_graph.checks.running import record, run_check, run_with_fixes
from reflection_graph.concurrency import in_thread
from reflection_graph.critic import ask_critic
from reflection_graph.drafts import elision
from reflection_graph.errors import ReflectionError
from reflection_graph.research.citations import mark_cited
from reflection_graph.run import Run, halted
from reflection_graph.state import Attempt, Round, State, StopReason, Update
from reflection_graph.text import composed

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
        await _judge(new, earlier, state, run)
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


async def _judge(new: Round, earlier: list[Round], state: State, run: Run) -> None:
    before = policy.best(earlier) if earlier else None
    by_model = new["action"] not in ("initial", "edit")
    if before and by_model:
        known = f"{state['task']}\n{before['draft']}"
        if left_out := elision(new["draft"], known):
            new["rejected"] = new["flaw"] = f'It says "{left_out}" in place of content.'
            return
    if not new["draft"].strip():
        return
    evidence: dict[int, list[str]] = {}
    if not (by_model and _repeats(new, earlier)):
        evidence[new["round"]] = await _check(new, state, run)
        if by_model and new["fixes"]:
            _repeats(new, earlier)
    rounds = [*earlier, new]
    selftests.set_aside_doubtful(rounds)
    # Setting a test aside can clear an earlier draft, which then gets its turn.
    waiting = [
        r
        for r in (reversed(policy.standing(rounds)) if state["brief"]["self_tests"] else [new])
        if not (policy.problems(r) or r["rejected"] or r["repeat"] or r["judged"])
    ]
    if new["action"] == "edit":
        new["approved"] = not policy.failed(new)
    elif waiting and not state["skipped"]:
        clean = waiting[0]
        if run.has_critic:
            verdict = await ask_critic(state, run, clean["draft"], evidence.get(clean["round"], []))
            clean["approved"], clean["issues"], clean["judged"] = *verdict, True
        else:
            clean["approved"] = bool(policy.vouching(clean))
        clean["critique"] = policy.critique_of(clean)
    if before:
        was, now = policy.problems(before), policy.problems(new)
        passing = {check["name"] for check in new["checks"] if check["passed"]}
        new["resolved"] = [
            n for n in was if n not in now and (n in passing or not policy.failed(new))
        ]
        checked = {check["name"] for check in before["checks"]}
        new["broke"] = [n for n in now if n not in was and (n in checked or before["judged"])]
        limit = run.setup.max_change_ratio
        if not new["repeat"] and not new["approved"]:
            big = len(new["draft"]) > 20_000
            guard = policy.over_corrects
            if await in_thread(guard, new, before, limit) if big else guard(new, before, limit):
                new["rejected"] = f"The repair changed more than {limit:.0%} of the words."


def _repeats(new: Round, earlier: list[Round]) -> bool:
    """If the draft has been seen before, give it the verdict that it had then."""
    text = composed(new["draft"])
    for old in reversed(policy.standing(earlier)):
        if old["flaw"] == new["flaw"] and composed(old["draft"]) == text:
            new["repeat"], new["rejected"] = True, old["rejected"]
            new["checks"], new["issues"] = deepcopy(old["checks"]), old["issues"]
            return True
    return False


async def _check(new: Round, state: State, run: Run) -> list[str]:
    """Record the checks' verdicts, and return what they have to show the critic."""
    checks = checks_of(state, run)
    if tests := state["brief"]["self_tests"]:
        checks.append(selftests.as_check(tests, run.setup.sandbox))
    subject = subject_of(state, new["draft"])
    try:
        async with run.deadline():
            if new["flaw"] or new["action"] == "edit":
                results = [await run_check(check, subject) for check in checks]
            else:
                new["draft"], new["fixes"], results = await run_with_fixes(checks, subject)
    except ReflectionError:
        if (
            state["rounds"]
            and state["rounds"][0]["round"] != new["round"]
            and new["action"] != "edit"
        ):
            new["rejected"] = "The checks could not judge it."
        raise
    new["checks"] = [record(check, result) for check, result in zip(checks, results, strict=True)]
    return [result.evidence for result in results if isinstance(result, Finding)]


def outcome(state: State, run: Run, rounds: list[Round], stop: StopReason | None) -> Update:
    """The result as it stands. It stays open if a person is yet to review it."""
    top = policy.best(rounds)
    review, edited = run.setup.review, rounds[-1]["action"] == "edit"
    wanted = review in (True, "always") or (
        bool(review) and (stop != "approved" or len(policy.standing(rounds)) < len(rounds))
    )
    pausing = wanted and stop not in (None, "error", "budget") and not (edited and top["approved"])
    approved = top["approved"] and not pausing
    doubted = selftests.doubtful(rounds)
    update: Update = {
        "draft": top["draft"],
        "critique": top["critique"],
        "rounds": rounds,
        "approved": approved,
        "approved_by": (policy.approvers(top) + ["human"] * edited) if approved else [],
        "stop_reason": None if pausing else stop,
        "reviewing": pausing,
        "suspect_tests": doubted
        + ([] if top["approved"] else policy.always_failing(rounds, "checks")),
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
