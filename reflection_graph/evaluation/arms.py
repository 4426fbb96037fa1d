"""The ways to spend one budget on one task."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, cast

from reflection_graph import policy
from reflection_graph.checks.running import run_checks
from reflection_graph.errors import BudgetError
from reflection_graph.graph import assemble
from reflection_graph.judging.grounded import with_judge
from reflection_graph.judging.verdict import read_verdict
from reflection_graph.models.base import Request
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.run import Run
from reflection_graph.settings import Settings
from reflection_graph.situation import Situation
from reflection_graph.state import MOST_ITERS, State, Usage
from reflection_graph.strategies import STRATEGIES, Table
from reflection_graph.strategies.draft import FirstDraft
from reflection_graph.strategies.resample import Resample


class Trace(NamedTuple):
    answers: list[tuple[int, str]]  # calls spent so far, and what the arm would then return
    failures: list[set[str]]  # the visible faults of each draft
    usage: Usage
    approved_in: int | None = None  # the round
    error: str | None = None
    actions: Sequence[str] = ()  # how the loop came by each draft


async def _first_draft(settings: Settings, given: dict[str, Any]) -> State:
    keys = list(State.__annotations__)
    graph = assemble(settings)
    return cast(State, await graph.ainvoke(given, interrupt_before=["reflect"], output_keys=keys))


async def single(settings: Settings, given: dict[str, Any]) -> Trace:
    state = await _first_draft(settings, given)
    return Trace([(state["usage"]["calls"], state["draft"])], [], state["usage"])


async def reflect(settings: Settings, given: dict[str, Any], table: Table = STRATEGIES) -> Trace:
    result = await assemble(settings, strategies=table).ainvoke(given)
    rounds = result["rounds"]
    return Trace(
        [(r["calls"], policy.best(rounds[: i + 1])["draft"]) for i, r in enumerate(rounds)],
        [set(policy.problems(round_)) for round_ in rounds],
        result["usage"],
        len(rounds) if result["approved"] else None,
        result["error"] if result["stop_reason"] == "error" else None,
        [round_["action"] for round_ in rounds],
    )


async def resample(settings: Settings, given: dict[str, Any]) -> Trace:
    """Fresh samples, with the same checks, fixes and choice of the best."""
    own = _alone(settings).with_overrides(use_lessons=False)
    return await reflect(own, given, (FirstDraft(), Resample()))


def _alone(settings: Settings) -> Settings:
    """One writer, with as many drafts as two would have."""
    return settings.with_overrides(
        escalate_to=None, max_iters=min(settings.most_drafts, MOST_ITERS)
    )


async def cheap(settings: Settings, given: dict[str, Any]) -> Trace:
    return await reflect(_alone(settings), given)


async def strong(settings: Settings, given: dict[str, Any]) -> Trace:
    model = settings.escalate_to
    own = _alone(settings).with_overrides(model=model, escalate_to=model, small_model=None)
    return await reflect(own, given)


async def no_lessons(settings: Settings, given: dict[str, Any]) -> Trace:
    return await reflect(settings.with_overrides(use_lessons=False), given)


async def plain(settings: Settings, given: dict[str, Any]) -> Trace:
    """The textbook loop. Its critic sees the checks' output and decides; the last draft stands."""
    state = await _first_draft(settings := _alone(settings), given)
    run, draft = await Run(settings, state["usage"]).load_models(), state["draft"]
    now, prompts = Situation.of(state, run), settings.prompts
    checks = [with_judge(check, now, run) for check in now.checks]
    answers, failures, first = [(run.usage["calls"], draft)], [], FirstDraft().request(now)
    with suppress(BudgetError):
        for round_ in range(1, settings.max_iters + 1):
            records = await run_checks(checks, now.subject(draft, run))
            failed = {entry["name"]: entry["feedback"] for entry in records if not entry["passed"]}
            failures.append(set(failed))
            faults = listed("Failed checks:", failed.values())
            shown = joined(now.assignment, quoted("draft", draft), faults)
            messages = [("system", prompts.plain_critic), ("user", shown)]
            review = await run.ask(Request(messages), "critic")
            if (verdict := read_verdict(review.text)) and verdict.approved:
                return Trace(answers, failures, run.usage, round_)
            if round_ < settings.max_iters:
                turn = [("assistant", draft), ("user", joined(review.text, prompts.plain_revise))]
                reply = await run.ask(first._replace(messages=[*first.messages, *turn]))
                draft = now.to_draft(reply.text).text
                answers.append((run.usage["calls"], draft))
    return Trace(answers, failures, run.usage)


ARMS: dict[str, Callable[[Settings, dict[str, Any]], Awaitable[Trace]]] = {
    "single": single,
    "resample": resample,
    "plain": plain,
    "reflect": reflect,
    "no-lessons": no_lessons,
    "cheap": cheap,
    "strong": strong,
}
