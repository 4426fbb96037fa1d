"""With `samples`, the writer's draft is chosen from several that know nothing of each other."""

from dataclasses import replace
from typing import Any, cast

from reflection_graph.checks.running import Checking
from reflection_graph.documents.io.activity import doing
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.findings import WRITER, as_doubt
from reflection_graph.judge.agreement import Vote
from reflection_graph.judge.behaviour import comparer_for
from reflection_graph.judge.round import corrected
from reflection_graph.loop.playbook import playbook_for
from reflection_graph.loop.writing import write
from reflection_graph.models.chat import suppress_streaming
from reflection_graph.review import review
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import Attempt, Plan, Round, new_round
from reflection_graph.verdict import Verdict
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.draft import AlreadyAnswered, FirstDraft
from reflection_graph.writers.table import choose_plan, strategy_for


async def choose_among_samples(
    strategy: Strategy, plan: Plan, situation: Situation, run: Run
) -> Attempt:
    """Draw until the vote is settled. If the model or the budget fails, what was drawn is kept."""
    most_samples = situation.settings.samples
    vote = Vote(comparer_for(situation, run), most_samples)
    failed: list[Round] = []
    drawn = 0
    cut_short = ""
    try:
        while drawn < most_samples and not vote.is_settled(most_samples - drawn):
            # It does not stream, as it may not be the one that goes on.
            with suppress_streaming(), doing(f"sample {drawn + 1} of up to {most_samples}"):
                sample = await _draw(strategy, plan, situation, run)
            drawn += 1
            if Verdict.of(sample).problems:
                failed.append(sample)
            else:
                await vote.add(_as_attempt(sample))
            if isinstance(strategy, AlreadyAnswered):  # it would give the same reply again
                strategy = FirstDraft()
    except (ModelError, BudgetError) as error:
        if not drawn:
            raise
        cut_short = f"No more could be drawn. {error}"
    if vote.winner is None:
        return _as_attempt(max(failed, key=_rank))
    agreement = vote.judgement(drawn)
    if cut_short:
        agreement = as_doubt(agreement, f"{agreement['message']} {cut_short}")
    return {**vote.winner, "findings": [agreement]}


async def _draw(strategy: Strategy, plan: Plan, situation: Situation, run: Run) -> Round:
    """One sample. If it fails a check it gets one repair, or else few would have a vote."""
    first = await _check(await write(strategy, plan, situation, run), situation, run)
    if not Verdict.of(first).problems:
        return first
    state = situation.state.copy()
    state["draft"] = first["draft"]
    on_its_own = replace(situation, state=state, rounds=[*situation.rounds, first])
    strategies = playbook_for(run).strategies
    repair_plan = await choose_plan(strategies, on_its_own)
    repairer = strategy_for(strategies, repair_plan["action"])
    assert repairer
    try:
        repaired = await write(repairer, repair_plan, on_its_own, run)
    except BudgetError:
        return first
    # Its edits were to a draft that is no round of the run, so it is compared as a whole text.
    repaired.pop("edited", None)
    repaired["action"] = plan["action"]
    return max(first, await _check(repaired, situation, run), key=_rank)


async def _check(attempt: Attempt, situation: Situation, run: Run) -> Round:
    """The sample after any corrections, with the findings of the checks that need no judge."""
    sample = new_round(attempt)
    if Verdict.of(sample).flaw:
        return sample
    checks = [check for check in situation.checks if not check.needs_judge]
    checking = Checking(checks, situation.check_input("", run))
    sample = await corrected(sample, checking, run)
    async with run.deadline():
        findings, error = await review(sample["draft"], [checking.reviewers])
    if error:
        raise error
    return {**sample, "findings": findings}


def _rank(sample: Round) -> tuple[object, ...]:
    return bool(sample["draft"]), Verdict.of(sample).rank


def _as_attempt(sample: Round) -> Attempt:
    """The sample as its writer gave it but for any corrections, since `reflect` checks it again."""
    attempt: Any = {key: value for key, value in sample.items() if key in Attempt.__annotations__}
    attempt["findings"] = [found for found in sample["findings"] if found["by"] == WRITER]
    return cast(Attempt, attempt)
