"""The ways to spend one budget on one task."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, cast

from reflection_graph import policy
from reflection_graph.brief import assignment, checks_of, subject_of
from reflection_graph.checks.running import run_checks
from reflection_graph.conversation import conversation, draft_request
from reflection_graph.critique import read_verdict
from reflection_graph.drafts import to_draft
from reflection_graph.errors import BudgetError
from reflection_graph.graph import assemble
from reflection_graph.models.base import Request
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.run import Run
from reflection_graph.settings import Setup
from reflection_graph.state import State, Usage


class Trace(NamedTuple):
    answers: list[tuple[int, str]]  # calls spent so far, and what the arm would then return
    failures: list[set[str]]  # the visible faults of each draft
    usage: Usage
    approved_in: int | None = None  # the round
    error: str | None = None
    actions: Sequence[str] = ()  # how the loop came by each draft


async def _first_draft(setup: Setup, given: dict[str, Any]) -> State:
    keys = list(State.__annotations__)
    graph = assemble(setup)
    return cast(State, await graph.ainvoke(given, interrupt_before=["reflect"], output_keys=keys))


async def single(setup: Setup, given: dict[str, Any]) -> Trace:
    state = await _first_draft(setup, given)
    return Trace([(state["usage"]["calls"], state["draft"])], [], state["usage"])


async def reflect(setup: Setup, given: dict[str, Any]) -> Trace:
    result = await assemble(setup).ainvoke(given)
    rounds = result["rounds"]
    return Trace(
        [(r["calls"], policy.best(rounds[: i + 1])["draft"]) for i, r in enumerate(rounds)],
        [set(policy.problems(round_)) for round_ in rounds],
        result["usage"],
        len(rounds) if result["approved"] else None,
        result["error"] if result["stop_reason"] == "error" else None,
        [round_["action"] for round_ in rounds],
    )


async def resample(setup: Setup, given: dict[str, Any]) -> Trace:
    """Fresh samples, with the same checks, fixes and choice of the best."""
    return await reflect(replace(setup, resample=True, use_lessons=False), given)


async def no_lessons(setup: Setup, given: dict[str, Any]) -> Trace:
    return await reflect(replace(setup, use_lessons=False), given)


async def plain(setup: Setup, given: dict[str, Any]) -> Trace:
    """The textbook loop. Its critic sees the checks' output and decides; the last draft stands."""
    state = await _first_draft(setup, given)
    run, draft = Run(setup, state["settings"], state["usage"]), state["draft"]
    answers, failures = [(run.usage["calls"], draft)], []
    with suppress(BudgetError):
        for round_ in range(1, run.settings["max_iters"] + 1):
            records = await run_checks(checks_of(state, run), subject_of(state, draft))
            failed = {entry["name"]: entry["feedback"] for entry in records if not entry["passed"]}
            failures.append(set(failed))
            shown = joined(
                assignment(state, run),
                quoted("draft", draft),
                listed("Failed checks:", failed.values()),
            )
            review = await run.ask(
                Request([("system", run.prompts.plain_critic), ("user", shown)]), "critic"
            )
            if (verdict := read_verdict(review.text)) and verdict.approved:
                return Trace(answers, failures, run.usage, round_)
            if round_ < run.settings["max_iters"]:
                turn = [
                    ("assistant", draft),
                    ("user", joined(review.text, run.prompts.plain_revise)),
                ]
                messages = [*conversation(state, run, "draft"), *turn]
                reply = await run.ask(draft_request(state, run, messages, "draft"))
                draft = to_draft(reply.text, state["brief"]["kind"], state["task"], draft)
                answers.append((run.usage["calls"], draft))
    return Trace(answers, failures, run.usage)


ARMS: dict[str, Callable[[Setup, dict[str, Any]], Awaitable[Trace]]] = {
    "single": single,
    "resample": resample,
    "plain": plain,
    "reflect": reflect,
    "no-lessons": no_lessons,
}
USUAL_ARMS = ("single", "resample", "plain", "reflect")
