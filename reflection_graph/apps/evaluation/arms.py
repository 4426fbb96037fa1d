"""The ways to spend one budget on one task. `eval` calls each an arm, as a trial does."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, cast

from reflection_graph import briefing, policy
from reflection_graph.checks.running import Checking
from reflection_graph.errors import BudgetError
from reflection_graph.graph import assemble
from reflection_graph.judge.opinion import approves, read_verdict
from reflection_graph.judge.reviewers import Panel
from reflection_graph.loop.playbook import playbook_for
from reflection_graph.models.base import Request
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.review import review
from reflection_graph.run import Run
from reflection_graph.settings.resolved import Settings
from reflection_graph.situation import Situation
from reflection_graph.state import MOST_ITERS, State, Usage
from reflection_graph.verdict import Verdict
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.draft import FirstDraft
from reflection_graph.writers.resample import Resample


class Answer(NamedTuple):
    """What an arm would return if it were stopped after so many calls."""

    calls: int
    draft: str


class Trace(NamedTuple):
    """What one arm did on one task."""

    answers: list[Answer]
    failures: list[set[str]]  # the names of each draft's visible problems
    usage: Usage
    approved_in: int | None = None  # the number of the round
    error: str | None = None
    actions: Sequence[str] = ()  # how the loop came by each draft


async def _write_first_draft(settings: Settings, graph_input: dict[str, Any]) -> State:
    keys = list(State.__annotations__)
    graph = assemble(settings)
    state = await graph.ainvoke(graph_input, interrupt_before=["reflect"], output_keys=keys)
    return cast(State, state)


def _with_one_writer(settings: Settings) -> Settings:
    """The settings without escalation, but with as many drafts as two writers would have."""
    max_iters = min(settings.most_drafts, MOST_ITERS)
    return settings.with_overrides(escalate_to=None, max_iters=max_iters)


async def single(settings: Settings, graph_input: dict[str, Any]) -> Trace:
    """One draft, which nothing judges."""
    state = await _write_first_draft(settings, graph_input)
    return Trace([Answer(state["usage"]["calls"], state["draft"])], [], state["usage"])


async def reflect(
    settings: Settings, graph_input: dict[str, Any], first_strategies: Sequence[Strategy] = ()
) -> Trace:
    """The loop as it is."""
    result = await assemble(settings, first_strategies=first_strategies).ainvoke(graph_input)
    rounds = result["rounds"]
    return Trace(
        answers=[
            Answer(round_["calls"], policy.best(rounds[: index + 1])["draft"])
            for index, round_ in enumerate(rounds)
        ],
        failures=[set(Verdict.of(round_).problems) for round_ in rounds],
        usage=result["usage"],
        approved_in=len(rounds) if result["approved"] else None,
        error=result["error"] if result["stop_reason"] == "error" else None,
        actions=[round_["action"] for round_ in rounds],
    )


async def resample(settings: Settings, graph_input: dict[str, Any]) -> Trace:
    """Fresh samples, with the same checks, fixes and choice of the best."""
    settings = _with_one_writer(settings).with_overrides(use_lessons=False)
    return await reflect(settings, graph_input, (FirstDraft(), Resample()))


async def cheap(settings: Settings, graph_input: dict[str, Any]) -> Trace:
    return await reflect(_with_one_writer(settings), graph_input)


async def strong(settings: Settings, graph_input: dict[str, Any]) -> Trace:
    max_iters = _with_one_writer(settings).max_iters
    settings = settings.with_strong_model_alone().with_overrides(max_iters=max_iters)
    return await reflect(settings, graph_input)


async def no_lessons(settings: Settings, graph_input: dict[str, Any]) -> Trace:
    return await reflect(settings.with_overrides(use_lessons=False), graph_input)


async def plain(settings: Settings, graph_input: dict[str, Any]) -> Trace:
    """The textbook loop. Its critic sees the checks' output and decides; the last draft stands."""
    settings = _with_one_writer(settings)
    state = await _write_first_draft(settings, graph_input)
    run = await Run(settings, state["usage"]).load_models()
    situation = Situation.of(state, settings)
    playbook = playbook_for(run)
    checks = [check for check in situation.checks if not check.needs_judge]
    checking = Checking(checks, situation.check_input("", run))
    reviewers = [
        *checking.reviewers,
        *Panel(situation, run, playbook.judges, has_critic=False).checks,
    ]
    ask_writer = playbook.adapt_writer(run.ask)

    draft = state["draft"]
    answers = [Answer(run.usage["calls"], draft)]
    failures = []
    with suppress(BudgetError):
        for number in range(1, settings.max_iters + 1):
            checked = await review(draft, [reviewers])
            verdict = checked.verdict_or_raise()
            failed = {check["by"]: check["message"] for check in verdict.failed_checks}
            failures.append(set(failed))
            opinion = await run.ask(_review_request(draft, failed, situation), "critic")
            if approves(read_verdict(opinion.text)):
                return Trace(answers, failures, run.usage, approved_in=number)
            if number < settings.max_iters:
                reply = await ask_writer(_revision_request(draft, opinion.text, situation))
                draft = situation.read_reply(reply.text).text
                answers.append(Answer(run.usage["calls"], draft))
    return Trace(answers, failures, run.usage)


def _review_request(draft: str, failed: dict[str, str], situation: Situation) -> Request:
    feedback = listed("Failed checks:", failed.values())
    prompt = joined(briefing.assignment(situation), quoted("draft", draft), feedback)
    return Request([("system", situation.settings.prompts.plain_critic), ("user", prompt)])


def _revision_request(draft: str, opinion: str, situation: Situation) -> Request:
    first = FirstDraft().request(situation)
    instruction = joined(opinion, situation.settings.prompts.plain_revise)
    return first._replace(messages=[*first.messages, ("assistant", draft), ("user", instruction)])


ARMS: dict[str, Callable[[Settings, dict[str, Any]], Awaitable[Trace]]] = {
    "single": single,
    "resample": resample,
    "plain": plain,
    "reflect": reflect,
    "no-lessons": no_lessons,
    "cheap": cheap,
    "strong": strong,
}
