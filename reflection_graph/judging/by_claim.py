"""What a small judge is asked about each claim."""

import regex

from reflection_graph import text
from reflection_graph.judging.claims import Claim
from reflection_graph.judging.judge import Asker, on_claim
from reflection_graph.judging.odds import Poll, probability, yes_or_no
from reflection_graph.judging.unsourced import has_value, is_same_value
from reflection_graph.situation import Situation
from reflection_graph.state import Judgement

# The log-odds of yes at which each question is undecided, as found on the embedded model.
STATED, IMPLIED, CONSISTENT, COURTESY = -1.5, -0.5, -1.0, -0.5
NEW_WORD = 0.1  # how much each word that no source has raises the bar of support
COURTESY_WORDS = 16
VALUE_TOKENS = 12


class ClaimJudge:
    def __init__(self, now: Situation, poll: Poll) -> None:
        self.now, self.grounds, self.poll = now, poll.grounds, poll
        self.prompts, self.threshold = now.settings.prompts, now.settings.threshold

    async def support(self, claims: list[Claim]) -> list[Judgement]:
        # The first questions are asked together, as they then share the longest prefix.
        leanings = [await self._supported(claim) for claim in claims]
        return [
            await self._verdict("grounded", claim, leaning, self.grounds.known.lacks(claim.text))
            for claim, leaning in zip(claims, leanings, strict=True)
        ]

    async def agreement(self, claims: list[Claim]) -> list[Judgement]:
        question = self.prompts.is_consistent if self.now.sources else self.prompts.is_kept
        leanings = [
            await self.poll.leaning(yes_or_no(question, f"Statement: {claim.alone}"), claim.text)
            for claim in claims
        ]
        return [
            await self._verdict("critic", claim, leaning - CONSISTENT, self._changed_values(claim))
            for claim, leaning in zip(claims, leanings, strict=True)
        ]

    async def _supported(self, claim: Claim) -> float:
        """The task is shown only where it may matter: between source and question, it blurs."""
        known, beyond = self.grounds.known, self.grounds.reaches_beyond_sources(claim.alone)
        question = self.prompts.is_implied if beyond else self.prompts.is_stated
        asked = yes_or_no(question, f"Claim: {claim.alone}")
        bar = (IMPLIED if beyond else STATED) + NEW_WORD * len(known.new_words(claim.alone))
        return await self.poll.leaning(asked, claim.text, with_task=beyond) - bar

    def _changed_values(self, claim: Claim) -> list[str]:
        """A new number contradicts nothing, unless the source has one of its own there."""
        new = self.grounds.known.new_values(claim.text)
        return new if new and has_value(self.grounds.nearest(claim.text)) else []

    async def _verdict(self, by: Asker, claim: Claim, leaning: float, new: list[str]) -> Judgement:
        """`new` is what no source has. Each must follow from them, however sure the judge was."""
        chance = probability(leaning)
        if chance >= self.threshold:
            new = [value for value in new if not await self._follows(value, claim)]
            chance = 0.0 if new else chance
        elif await self._is_courtesy(claim):
            return on_claim(by, claim, self.grounds, True, "Only a courtesy.")
        note = f"No source has {', '.join(new)}." if new else ""
        found = on_claim(by, claim, self.grounds, chance >= self.threshold, note)
        return {**found, "probability": chance}

    async def _follows(self, value: str, claim: Claim) -> bool:
        """Asked whether a sum is right, it says yes to any. So it has to find the value itself."""
        blanked = regex.sub(
            rf"(?<![\d.,]){regex.escape(value)}(?![.,]?\d)", "X", claim.text, count=1
        )
        if blanked == claim.text:
            return False
        order = f"Statement: {blanked}\n{self.prompts.work_out}"
        return is_same_value(value, await self.poll.text(order, claim.text, VALUE_TOKENS))

    async def _is_courtesy(self, claim: Claim) -> bool:
        if len(text.words(claim.text)) > COURTESY_WORDS or has_value(claim.text):
            return False
        asked = yes_or_no(self.prompts.is_courtesy, f"Sentence: {claim.text}")
        return await self.poll.aside(asked) > COURTESY
