"""The judge for a small model: one narrow question at a time, answered by one token."""

from statistics import fmean

import regex

from reflection_graph import policy
from reflection_graph.concurrency import sized
from reflection_graph.judging.by_claim import ClaimJudge
from reflection_graph.judging.claims import Claim, claims
from reflection_graph.judging.grounds import JudgeSources
from reflection_graph.judging.judge import (
    STILL_THE_ORIGINAL,
    THE_TASK,
    Judge,
    each_once,
    issues_of,
    on_criterion,
)
from reflection_graph.judging.odds import Poll, probability, yes_or_no
from reflection_graph.judging.verdict import Verdict
from reflection_graph.prompts import joined, quoted
from reflection_graph.state import Judgement
from reflection_graph.text.diff import changed_sentences

# The log-odds of yes at which each question is undecided, as found on the embedded model.
DONE, MET, WANTS_CHANGE, WANTS_EDIT = -0.75, 1.0, -1.4, -2.0
QUESTIONS, QUESTION_TOKENS = 3, 70
ONLY_CHANGES = "Judged by the sentences that were changed."
_HAS_ORIGINAL = "The user has a text: the original."
_HAS_DOCUMENT = "The user has a document, and a draft."
_BROAD = regex.compile(r"(?i)\b(?:the task|instructions?|was asked)\b")


class ByOdds(Judge):
    async def supported(self, claims: list[Claim], grounds: JudgeSources) -> list[Judgement]:
        poll = Poll(self.now, grounds, self.run.one_pass())
        return await ClaimJudge(self.now, poll).support(claims)

    async def review(self, draft: str, results: list[str]) -> Verdict:
        now, ask, untouched = self.now, self.run.one_pass(), self.now.is_untouched(draft)
        original = "" if untouched else now.original
        answer, note = draft, ""
        is_mended = now.actions == {"initial", "mend"}
        if is_mended and now.sources:
            original = ""  # they have the last word, and it would only blur the question
        elif is_mended and policy.is_long(original):
            original, changed = await sized(len(draft), changed_sentences, original, draft)
            if changed and not self.criteria:
                answer, note = changed, ONLY_CHANGES
        poll = Poll(now, await sized(now.size, JudgeSources, now, original), ask)
        if now.order and (untouched or now.is_last_answer(draft)):
            kept = self._on(policy.UNREVISED, -await self._wants_change(poll))
            if not kept["passed"]:
                kept["note"] = STILL_THE_ORIGINAL
                return Verdict(False, issues_of([kept]), [kept])
        judged: list[Judgement] = []
        is_grounded = any(check.needs_judge for check in now.checks)
        if (now.sources or original) and not (now.kind.is_code or is_grounded):
            # Beside the sources, an original that is wrong would vouch for its own mistakes.
            facts = (
                await sized(now.size, JudgeSources, now)
                if now.sources and original
                else poll.grounds
            )
            agreement = ClaimJudge(now, Poll(now, facts, ask)).agreement
            stated = await sized(len(draft), self._open_claims, draft)
            judged += await each_once(now, "critic", stated, agreement)
        earlier = now.settings.conversation.last_answer
        shown = joined(
            *self.schemas,
            quoted("previous-answer", earlier) if earlier else "",
            quoted("answer", answer),
            *(quoted("result", result) for result in results if result),
        )
        done = None
        if now.order:
            done = await poll.leaning(joined(shown, yes_or_no(self.prompts.is_done)), answer)
            found = self._on(THE_TASK, done - DONE)
            judged.append({**found, "note": note} if found["passed"] else found)
        for criterion in self.criteria:
            if done is not None and _BROAD.search(criterion):
                judged.append(await self._broad(criterion, done, shown, poll))
            else:
                asked = joined(shown, yes_or_no(self.prompts.is_met, f"Criterion: {criterion}"))
                judged.append(self._on(criterion, await poll.leaning(asked, criterion) - MET))
        return Verdict(all(found["passed"] for found in judged), issues_of(judged), judged)

    async def _wants_change(self, poll: Poll) -> float:
        """Beside a document, "summarise" is what was done to that, and no order to do it again."""
        lead, question, bar = _HAS_ORIGINAL, self.prompts.wants_change, WANTS_CHANGE
        if self.now.sources:
            lead, question, bar = _HAS_DOCUMENT, self.prompts.wants_edit, WANTS_EDIT
        asked = joined(lead, quoted("task", self.now.order), yes_or_no(question))
        return await poll.aside(asked) - bar

    def _open_claims(self, draft: str) -> list[Claim]:
        """What an edit in place has left alone cannot disagree with the original."""
        now = self.now
        if now.sources or not now.actions & {"mend", "shorten"}:
            return claims(draft)
        own = {claim.text for claim in claims(now.original)}
        return [claim for claim in claims(draft) if claim.text not in own]

    def _on(self, criterion: str, leaning: float) -> Judgement:
        chance = probability(leaning)
        found = on_criterion(criterion, chance >= self.now.settings.threshold)
        return {**found, "probability": chance}

    async def _broad(self, criterion: str, done: float, shown: str, poll: Poll) -> Judgement:
        """A drawn question may ask for what the task does not, so none of them decides alone."""
        leanings = {
            question: await poll.leaning(joined(shown, yes_or_no(question)), question)
            for question in await self._narrow(poll)
        }
        found = self._on(criterion, fmean([done, fmean([*leanings.values()] or [done])]) - MET)
        found["questions"] = {question: probability(x) for question, x in leanings.items()}
        unmet = [f"{question} No." for question, leaning in leanings.items() if leaning < 0]
        return found if found["passed"] else {**found, "note": " ".join(unmet)}

    async def _narrow(self, poll: Poll) -> list[str]:
        """Questions drawn from the task, with no draft in view. Every round gets the same."""
        for round_ in self.now.rounds:
            for found in round_.get("judgements", []):
                if "questions" in found:
                    return list(found["questions"])
        drawn = await poll.text(self.prompts.narrow, self.now.state["task"], QUESTION_TOKENS)
        return regex.findall(r"\p{L}[^\n]*\?", drawn)[:QUESTIONS]
