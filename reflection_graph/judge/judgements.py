"""Findings on single claims and criteria: making them, and reusing them."""

import math
from collections.abc import Awaitable, Callable

from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.documents import text
from reflection_graph.errors import CheckError
from reflection_graph.findings import CRITIC, Finding, Status, as_doubt, finding
from reflection_graph.judge.claims import Claim, find_claims
from reflection_graph.judge.rewordings import Rewording, find_rewordings
from reflection_graph.judge.sources import EXCERPTS, JudgeSources
from reflection_graph.judge.unsourced import has_value
from reflection_graph.settings.resolved import Settings
from reflection_graph.situation import Situation
from reflection_graph.state import Asker
from reflection_graph.verdict import Verdict

MOST_CLAIMS = 5000
COURTESY_WORDS = 16  # a longer sentence is more than a courtesy
ASSERTS_NOTHING = "It asserts nothing."
STILL_THE_ORIGINAL = "This is still the original. Rewrite it as the task asks."
UNSURE_OF_SUPPORT = "The judge cannot tell whether the sources support this."
UNSURE_OF_AGREEMENT = "The judge cannot tell whether this agrees with the sources."
UNSURE_OF_CRITERION = "The judge cannot tell whether the draft meets this, so read all of it."


async def claims_in(draft: str, situation: Situation) -> list[Claim]:
    return await in_thread_if_long(len(draft), lambda: find_claims(situation.parse(draft)))


async def rewordings_in(draft: str, situation: Situation) -> list[Rewording]:
    """What the draft has made of the claims of the user's original."""
    if situation.is_original(draft):
        return []
    old_claims = await claims_in(situation.original, situation)
    new_claims = await claims_in(draft, situation)
    unchanged = {x.text for x in old_claims} & {x.text for x in new_claims}
    for claims in (old_claims, new_claims):
        _require_few_enough([claim for claim in claims if claim.text not in unchanged])
    return await in_thread_if_long(len(draft), find_rewordings, old_claims, new_claims)


def _require_few_enough(claims: list[Claim]) -> None:
    if len(claims) > MOST_CLAIMS:
        raise CheckError(
            f"The draft makes {len(claims):,} claims, and the judge takes {MOST_CLAIMS:,}. Split it up."
        )


def on_claim(
    by: Asker, claim: Claim, sources: JudgeSources, *, passed: bool, message: str = ""
) -> Finding:
    return finding(
        by,
        "claim",
        "pass" if passed else "fault",
        message,
        text=claim.text,
        span=[claim.start, claim.end],
        evidence=sources.nearest(claim.text),
        remark=EXCERPTS if sources.excerpted else "",
    )


def on_criterion(criterion: str, *, passed: bool, message: str = "") -> Finding:
    status: Status = "pass" if passed else "fault"
    return finding(CRITIC, "criterion", status, message.strip(), text=criterion)


def may_be_courtesy(claim: Claim) -> bool:
    """Whether it is worth asking if the claim asserts nothing."""
    return len(text.words(claim.text)) <= COURTESY_WORDS and not has_value(claim.unnumbered)


def probability(log_odds: float) -> float:
    """The logistic function, in a form that cannot overflow."""
    return (1 + math.tanh(log_odds / 2)) / 2


def graded(found: Finding, chance: float, settings: Settings, reason: str) -> Finding:
    """The finding as passed, refused, or in doubt for this reason, by its chance of being right."""
    found = {**found, "probability": chance}
    if chance >= settings.threshold:
        return {**found, "status": "pass"}
    return (
        as_doubt(found, reason) if chance >= settings.faults_below else {**found, "status": "fault"}
    )


def at_place_of(claim: Claim, judgement: Finding) -> Finding:
    """An earlier judgement on the same words, moved to where the claim stands in this draft."""
    return {**judgement, "span": [claim.start, claim.end]}


def earlier_verdicts(situation: Situation, by: Asker) -> dict[str, Finding]:
    """Earlier verdicts on claims, keyed by the claim's text."""
    verdicts = {}
    for round_ in situation.rounds_with_valid_verdicts:
        if round_["action"] == "feedback":  # it only copies the verdicts from before the review
            continue
        for judgement in Verdict.of(round_).judgements:
            if judgement["by"] == by and judgement["about"] == "claim":
                verdicts[judgement["text"]] = judgement
    return verdicts


async def judge_new_claims(
    situation: Situation,
    by: Asker,
    claims: list[Claim],
    judge: Callable[[list[Claim]], Awaitable[list[Finding]]],
) -> list[Finding]:
    """A judgement for each claim. Only those that were not judged before are given to `judge`."""
    _require_few_enough(claims)
    verdicts = earlier_verdicts(situation, by)
    new_claims = {claim.text: claim for claim in claims if claim.text not in verdicts}
    if new_claims:
        judgements = await judge(list(new_claims.values()))
        verdicts.update(zip(new_claims, judgements, strict=True))
    return [at_place_of(claim, verdicts[claim.text]) for claim in claims]
