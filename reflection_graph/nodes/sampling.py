"""With `samples`, the writer's draft is chosen from several that know nothing of each other."""

from dataclasses import replace
from typing import NamedTuple

from reflection_graph import policy
from reflection_graph.checks.running import run_with_fixes, to_record
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.io.activity import doing
from reflection_graph.judging.agreement import Vote
from reflection_graph.judging.behaviour import comparer_for
from reflection_graph.judging.judgements import as_doubt
from reflection_graph.kinds import Draft
from reflection_graph.models.chat import suppress_streaming
from reflection_graph.nodes.playbook import playbook_for
from reflection_graph.nodes.writing import write
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import Action, Attempt, Judgement, Plan, Round, unjudged_round
from reflection_graph.strategies import choose_plan, strategy_for
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.draft import AlreadyAnswered, FirstDraft


class Chosen(NamedTuple):
    draft: Draft
    agreement: Judgement | None  # None if no sample passed the checks


class _Checked(NamedTuple):
    draft: Draft
    round: Round


async def choose_among_samples(
    strategy: Strategy, plan: Plan, situation: Situation, run: Run
) -> Chosen:
    """Draw until the vote is settled. If the model or the budget fails, what was drawn is kept."""
    most_samples = situation.settings.samples
    vote = Vote(comparer_for(situation, run), most_samples)
    failed: list[_Checked] = []
    drawn = 0
    cut_short = ""
    try:
        while drawn < most_samples and not vote.is_settled(most_samples - drawn):
            # It does not stream, as it may not be the one that goes on.
            with suppress_streaming(), doing(f"sample {drawn + 1} of up to {most_samples}"):
                sample = await _draw(strategy, plan, situation, run)
            drawn += 1
            if policy.problems(sample.round):
                failed.append(sample)
            else:
                await vote.add(sample.draft)
            if isinstance(strategy, AlreadyAnswered):  # it would give the same reply again
                strategy = FirstDraft()
    except (ModelError, BudgetError) as error:
        if not drawn:
            raise
        cut_short = f"No more could be drawn. {error}"
    if vote.winner is None:
        return Chosen(max(failed, key=lambda sample: policy.rank(sample.round)).draft, None)
    agreement = vote.judgement(drawn)
    if cut_short:
        agreement = as_doubt(agreement, f"{agreement['feedback']} {cut_short}")
    return Chosen(vote.winner, agreement)


async def _draw(strategy: Strategy, plan: Plan, situation: Situation, run: Run) -> _Checked:
    """One sample. If it fails a check it gets one repair, or else few would have a vote."""
    first = await _check(
        await write(strategy, plan, situation, run), plan["action"], situation, run
    )
    if not policy.problems(first.round):
        return first
    state = situation.state.copy()
    state["draft"] = first.draft.text
    on_its_own = replace(situation, state=state, rounds=[*situation.rounds, first.round])
    strategies = playbook_for(run).strategies
    repair_plan = await choose_plan(strategies, on_its_own)
    repairer = strategy_for(strategies, repair_plan["action"])
    assert repairer
    try:
        repaired = await write(repairer, repair_plan, on_its_own, run)
    except BudgetError:
        return first
    # Its edits were to a draft that is no round of the run, so it is compared as a whole text.
    second = await _check(repaired._replace(edited=None), repair_plan["action"], situation, run)
    return max(first, second, key=lambda sample: policy.rank(sample.round))


async def _check(draft: Draft, action: Action, situation: Situation, run: Run) -> _Checked:
    """The draft after any fixes, and a round with the verdicts of the checks that need no judge."""
    checks = [] if draft.flaw else [check for check in situation.checks if not check.needs_judge]
    async with run.deadline():
        fixed, _, results = await run_with_fixes(checks, situation.check_input(draft.text, run))
    number = situation.state["iterations"] + 1
    round_ = unjudged_round(Attempt(round=number, action=action, draft=fixed.text, flaw=draft.flaw))
    round_["checks"] = list(map(to_record, checks, results))
    draft = draft._replace(text=fixed.text, removed=(*draft.removed, *fixed.removed))
    return _Checked(draft, policy.with_critique(round_))
