"""Tighten or drop sentence by sentence, until the text fits its limit on length."""

import regex

from reflection_graph import policy
from reflection_graph.concurrency import in_thread
from reflection_graph.errors import BudgetError
from reflection_graph.kinds import Draft
from reflection_graph.markup import Span
from reflection_graph.models.base import Ask
from reflection_graph.situation import Situation
from reflection_graph.state import Plan, Round
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.cutting import Cut, cuttable_sentences
from reflection_graph.strategies.requests import steering
from reflection_graph.strategies.rewording import Job, Reworder, can_reword

MOST_EXCESS = 0.15  # with a larger share of the text to cut, a rewrite is tried first
# A task such as "Shorten this" or "Make it fit", with no further order after an "and".
_ASKS_ONLY_TO_CUT = regex.compile(
    r"(?i)(?!.*\band (?!keep))(?:please )?(?:shorten|cut|trim|condense|tighten|halve|reduce"
    r"|(?:make|get|bring) (?:\w+ ){1,2}(?:shorter|more concise|fit|under|below|down))\b"
)


class Shorten(Strategy):
    action = "shorten"
    reworder = Reworder()

    def applies(self, situation: Situation) -> bool:
        limits = {check.name for check in situation.checks if check.steering.wants_fewer}
        is_only_too_long = situation.problems.keys() <= limits
        if not (is_only_too_long and can_reword(situation)):
            return False
        best = situation.best
        has_failed = policy.failed_attempts(policy.since_last_review(situation.rounds), "shorten")
        document = situation.parse(best["draft"])
        if has_failed or not situation.may_cut(document) or len(cuttable_sentences(document)) < 2:
            return False
        if situation.rounds[-1]["action"] in ("repair", "restart", "shorten"):
            return True  # a rewrite has had its turn
        task = situation.user_task
        if best["action"] == "initial" and task and not _ASKS_ONLY_TO_CUT.match(task):
            return False  # the task may want more than fewer words
        failed = [check for check in best["checks"] if check["name"] in situation.problems]
        return self.beats_a_rewrite(best["draft"], max(check["distance"] for check in failed))

    def beats_a_rewrite(self, draft: str, excess: float) -> bool:
        """Whether to cut this share of the draft sentence by sentence, before trying a rewrite."""
        return excess <= MOST_EXCESS and not policy.is_short(draft)

    def batches(self, spans: list[Span]) -> list[list[Span]]:
        """The sentences in groups. After each group, the work stops if the text fits."""
        return [sorted(spans)] if spans else []

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        cut = await in_thread(Cut, situation)
        instruction = situation.settings.prompts.shorten
        unsaid = steering(situation).unsaid
        for batch in self.batches(await in_thread(cut.choose_to_tighten)):
            jobs = {
                span: Job(instruction, f"At most {cut.target_words(span)} words.", unsaid)
                for span in batch
            }
            try:
                offered = await self.reworder.reword(situation, ask, jobs)
            except BudgetError:
                break  # dropping sentences costs nothing
            if isinstance(offered, Draft):  # the model wrote the whole text instead
                is_short_enough = await in_thread(cut.is_short_enough, offered.text)
                if offered.flaw or is_short_enough:
                    return offered
                continue
            await in_thread(cut.tighten, offered)
            if not cut.excess():
                break
        return Draft(await in_thread(cut.finish))

    def objection(self, new: Round, before: Situation) -> str | None:
        helped = new["repeat"] or policy.check_score(new) > policy.check_score(before.best)
        return None if helped else "The shorter text did no better on the checks."
