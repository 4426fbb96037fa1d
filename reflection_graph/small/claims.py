"""What a small judge is asked about each claim."""

from collections.abc import Awaitable, Callable
from statistics import fmean

import regex

from reflection_graph.documents.io.activity import one_by_one
from reflection_graph.findings import Finding
from reflection_graph.judge.claims import Claim
from reflection_graph.judge.judgements import (
    ASSERTS_NOTHING,
    UNSURE_OF_AGREEMENT,
    UNSURE_OF_SUPPORT,
    graded,
    may_be_courtesy,
    on_claim,
    probability,
)
from reflection_graph.judge.unsourced import has_value, is_same_value
from reflection_graph.prompts import Prompts
from reflection_graph.situation import Situation
from reflection_graph.small.logprobs import Questioner, yes_or_no
from reflection_graph.state import Asker

# A model says yes more readily to some questions than to others. These are the log-odds at which
# the embedded model is undecided, and are subtracted from its answers.
IMPLIED_BIAS = -0.5
CONSISTENT_BIAS = -1.0
ASSERTS_BIAS = -2.4
# Whether a document states a claim is asked in a second way if the first answer lies in this range.
# Asking whether it is consistent, clause by clause, or beside its nearest passage adds nothing.
DOUBTFUL = (-5.5, 1.0)
ACCURACY_SCALE = 2 / 3  # the second answers spread wider than the first
SUPPORT_SCALE = 0.8  # the model is surer than it has reason to be
LEAST_COURTESY = -3.0  # in log-odds; below it, the model is sure that a text is more than that
NEW_WORD_PENALTY = 0.1  # in log-odds, for each word of a claim that no source has
VALUE_TOKENS = 12


class ClaimJudge:
    """Judges claims against the sources of a `Questioner`, with one question or a few for each."""

    def __init__(self, situation: Situation, questioner: Questioner) -> None:
        self.situation = situation
        self.questioner = questioner
        self.sources = questioner.sources
        self.prompts = situation.settings.prompts
        self.threshold = situation.settings.threshold

    async def judge_support(self, claims: list[Claim]) -> list[Finding]:
        """Whether the sources support each claim."""
        # The first questions are all asked before any follow-up, as they share the longest prefix.
        scores = await one_by_one("claim", self._support_score, claims)
        first_scores = dict(zip(claims, scores, strict=True))

        async def settle(claim: Claim) -> Finding:
            score = first_scores[claim]
            if not self.sources.may_rest_on_user(claim.alone):
                score = await self._with_second_opinion(claim, score)
            unsourced = self.sources.facts.lacks(claim.unnumbered)
            return await self._decide("grounded", claim, score, unsourced)

        return await one_by_one("details of claim", settle, claims)

    async def judge_agreement(self, claims: list[Claim]) -> list[Finding]:
        """Whether each claim is consistent with the sources, which need not state it."""
        scores = await one_by_one("statement", self._agreement_score, claims)
        return [
            await self._decide("critic", claim, score, self._changed_values(claim))
            for claim, score in zip(claims, scores, strict=True)
        ]

    async def _agreement_score(self, claim: Claim) -> float:
        question = self.prompts.is_consistent if self.situation.sources else self.prompts.is_kept
        prompt = yes_or_no(question, f"Statement: {claim.alone}")
        return await self.questioner.log_odds(prompt, claim.text) - CONSISTENT_BIAS

    async def _support_score(self, claim: Claim) -> float:
        """The log-odds that the claim is supported."""
        # Between the source and the question, the task blurs the answer. So it is shown only if needed.
        needs_task = self.sources.may_rest_on_user(claim.alone)
        question = self.prompts.is_implied if needs_task else self.prompts.is_stated
        bias = IMPLIED_BIAS if needs_task else 0.0
        penalty = NEW_WORD_PENALTY * len(self.sources.facts.new_words(claim.alone))
        prompt = yes_or_no(question, f"Claim: {claim.alone}")
        answer = await self.questioner.log_odds(prompt, claim.text, with_task=needs_task)
        return answer - (bias + penalty)

    async def _with_second_opinion(self, claim: Claim, score: float) -> float:
        """The score of a claim against the documents. A doubtful one is the mean of two answers."""
        lowest, highest = DOUBTFUL
        if lowest < score < highest:
            question = f"Claim: {claim.alone}\n{self.prompts.is_accurate}"
            accuracy = await self.questioner.log_odds_of_accuracy(question, claim.text)
            if accuracy is not None:
                score = fmean([score, ACCURACY_SCALE * accuracy])
        return SUPPORT_SCALE * score

    def _changed_values(self, claim: Claim) -> list[str]:
        """The claim's new numbers, if the nearest passage has a number that they may contradict."""
        new_values = self.sources.facts.new_values(claim.unnumbered)
        if new_values and has_value(self.sources.nearest(claim.text)):
            return new_values
        return []

    async def _decide(self, by: Asker, claim: Claim, score: float, unsourced: list[str]) -> Finding:
        """Turn a score in log-odds into a judgement.

        `unsourced` are the claim's values that no source has. Each must follow from the sources,
        however high the score.
        """
        chance = probability(score)
        if chance >= self.situation.settings.faults_below:
            unsourced = [value for value in unsourced if not await self._follows(value, claim)]
            if unsourced:
                chance = 0.0
        ask = self.questioner.log_odds_without_sources
        if chance < self.threshold and await asserts_nothing(claim, self.prompts, ask):
            return on_claim(by, claim, self.sources, passed=True, message=ASSERTS_NOTHING)
        note = f"No source has {', '.join(unsourced)}." if unsourced else ""
        judgement = on_claim(by, claim, self.sources, passed=False, message=note)
        reason = UNSURE_OF_SUPPORT if by == "grounded" else UNSURE_OF_AGREEMENT
        return graded(judgement, chance, self.situation.settings, note or reason)

    async def _follows(self, value: str, claim: Claim) -> bool:
        """Whether the model works out the same value, with that value blanked out of the claim.

        Asked directly whether a sum is right, it says yes to any.
        """
        whole_value = rf"(?<![\d.,]){regex.escape(value)}(?![.,]?\d)"
        blanked = regex.sub(whole_value, "X", claim.text, count=1)
        if blanked == claim.text:
            return False
        instruction = f"Statement: {blanked}\n{self.prompts.work_out}"
        answer = await self.questioner.short_answer(instruction, claim.text, VALUE_TOKENS)
        return is_same_value(value, answer)


async def asserts_nothing(
    claim: Claim, prompts: Prompts, ask: Callable[[str], Awaitable[float]]
) -> bool:
    """Whether the claim is a mere greeting, title or question, which needs no support.

    The second question tells these best. The first is asked the other way round, so that a
    model which says no to everything passes nothing.
    """
    if not may_be_courtesy(claim):
        return False
    subject = f"Text: {claim.text}"
    if await ask(yes_or_no(prompts.is_courtesy, subject)) < LEAST_COURTESY:
        return False
    return await ask(yes_or_no(prompts.asserts, subject)) < ASSERTS_BIAS
