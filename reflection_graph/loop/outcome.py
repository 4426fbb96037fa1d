"""The result of a run, from its rounds."""

from collections.abc import Sequence

from reflection_graph import policy, views
from reflection_graph.checks.citations import mark_cited
from reflection_graph.concurrency import in_thread
from reflection_graph.judge import selftests
from reflection_graph.run import Run
from reflection_graph.situation import checks_of
from reflection_graph.state import Round, State, StopReason, Update
from reflection_graph.verdict import Verdict


async def outcome(
    state: State, run: Run, rounds: Sequence[Round], stop: StopReason | None
) -> Update:
    """The result as it stands. It has no stop reason while a person is yet to review it."""
    top = policy.best(rounds)
    verdict = Verdict.of(top)
    pauses = policy.needs_review(rounds, stop, run.settings.review)
    suspect_tests = selftests.doubtful_tests(rounds) if state["brief"]["self_tests"] else []
    if not verdict.approved:
        suspect_tests += policy.always_failing(rounds, "checks")
    update: Update = {
        **views.of_best(top["draft"], verdict, is_final=not pauses),
        "rounds": list(map(views.of_round, rounds)),
        "stop_reason": None if pauses else stop,
        "reviewing": pauses,
        "suspect_tests": suspect_tests,
    }
    if state["sources"]:
        update["sources"] = mark_cited(state["sources"], top["draft"])
    if update["stop_reason"] is None:
        return update
    return await finish(state, run, update)


async def finish(state: State, run: Run, update: Update) -> Update:
    """Complete the last update of a run with `parsed`, and announce the stop."""
    ending: Update = {**state, **update}
    parsers = [check.parse for check in checks_of(state, run.settings) if check.parse]
    has_value = ending["approved"] and parsers
    parsed = await in_thread(views.parsed, ending["draft"], parsers) if has_value else None
    facts = {key: ending[key] for key in ("stop_reason", "approved", "draft", "doubts")}
    run.emit("stop", state, **facts)
    return update | {"parsed": parsed}
