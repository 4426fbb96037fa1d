"""The judge for a small model: one narrow question at a time, answered by one token."""

from typing import NamedTuple

from reflection_graph import policy
from reflection_graph.checks.citations import only_declines
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.documents.io.activity import one_by_one
from reflection_graph.documents.kinds import AGREES
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text.diff import changed_sentences
from reflection_graph.errors import ModelError
from reflection_graph.findings import THE_TASK, UNREVISED, Finding, as_doubt
from reflection_graph.judge.base import Judge, Submission, quote_change
from reflection_graph.judge.claims import Claim, find_claims
from reflection_graph.judge.judgements import (
    STILL_THE_ORIGINAL,
    at_place_of,
    earlier_verdicts,
    judge_new_claims,
    on_criterion,
    probability,
    rewordings_in,
)
from reflection_graph.judge.needs import shortens_users_text
from reflection_graph.judge.rewordings import UNSURE_OF_SURVIVAL, Rewording
from reflection_graph.judge.sources import JudgeSources
from reflection_graph.judge.structured import StructuredJudge
from reflection_graph.models.base import Ask
from reflection_graph.prompts import joined, quoted
from reflection_graph.small import meaning
from reflection_graph.small.claims import ClaimJudge
from reflection_graph.small.criteria import CriterionJudge
from reflection_graph.small.logprobs import Questioner, yes_or_no
from reflection_graph.small.needs import NeedsJudge
from reflection_graph.small.rules import judge_by_rules
from reflection_graph.subjects.edits.loss import Loss

# The log-odds at which the embedded model is undecided on each question, as in `claims.py`.
DONE_BIAS = -0.75
QUERY_DONE_BIAS = 0.1
WANTS_CHANGE_BIAS = -1.4
WANTS_EDIT_BIAS = -2.0
ASKED_FOR_BIAS = (
    0.5  # above its answers on all unasked changes in a trial, as a wrong yes loses text
)
ONLY_CHANGES = "Judged by the sentences that were changed."
UNSURE_OF_NO_ANSWER = "It gives no answer, and the judge cannot tell whether the sources hold one."
_HAS_ORIGINAL = "The user has a text: the original."
_HAS_DOCUMENT = "The user has a document, and a draft."
# A criterion about the task as a whole, such as "Follows the instructions".
_BROAD_CRITERION = lazy_pattern(r"(?i)\b(?:the task|instructions?|was asked)\b")


class _Reading(NamedTuple):
    """How much of the user's original and of the draft the critic reads."""

    original: str
    answer: str
    note: str = ""  # tells the user, if that is less than the whole draft


class SmallStructuredJudge(StructuredJudge):
    """A small model that gives no probabilities, or has the user's prompt, is asked as a large one is."""

    is_small = True


class LogprobJudge(Judge):
    is_small = True

    @property
    def criteria(self) -> list[str]:
        """Without the default criteria that only repeat another question, and doubt right drafts."""
        situation = self.situation
        if situation.state["brief"]["criteria"]:
            return super().criteria
        if situation.kind.language == "sql" and situation.user_task:  # the task is asked
            return list(dict.fromkeys(situation.reviewer_feedback))
        if situation.sources and not situation.kind.is_code:  # each claim is asked
            return [criterion for criterion in super().criteria if criterion != AGREES]
        return super().criteria

    @property
    def seeks_needs(self) -> bool:
        """Beside the user's longer text, a small critic does not see what a draft has lost."""
        return super().seeks_needs or shortens_users_text(self.situation)

    async def judge_support(self, claims: list[Claim], sources: JudgeSources) -> list[Finding]:
        situation = self.situation
        questioner = Questioner(situation, sources, self.run.as_one_call("critic"))
        return await ClaimJudge(situation, questioner).judge_support(claims)

    async def judge_survival(self, rewordings: list[Rewording], draft: str) -> list[Finding]:
        return await self._judge_rewordings(rewordings, self.run.as_one_call("critic"))

    async def _judge_rewordings(self, rewordings: list[Rewording], ask: Ask) -> list[Finding]:
        """A sentence that was judged beside the same new one before keeps its verdict."""
        earlier = earlier_verdicts(self.situation, "keeps-meaning")

        async def judge(rewording: Rewording) -> Finding:
            known = earlier.get(rewording.old.text)
            if known and rewording.new and known["evidence"] == rewording.passage:
                return at_place_of(rewording.new, known)
            return await meaning.judge_survival(rewording, self.situation, ask)

        return await one_by_one("meaning of sentence", judge, rewordings)

    async def judge_needs(self, draft: str) -> list[Finding]:
        situation = self.situation
        original = "" if situation.sources else situation.original
        sources = await in_thread_if_long(situation.input_size, JudgeSources, situation, original)
        questioner = Questioner(situation, sources, self.run.as_one_call("critic"))
        return await NeedsJudge(situation, questioner).judge(draft)

    async def judge_criteria(self, criteria: list[str], draft: str) -> list[Finding]:
        situation = self.situation
        sources = await in_thread_if_long(situation.input_size, JudgeSources, situation)
        questioner = Questioner(situation, sources, self.run.as_one_call("critic"))
        answer = joined(*self.schemas, quoted("answer", draft))
        judge = CriterionJudge(situation, questioner, answer)
        return [await judge.judge_narrow(criterion) for criterion in criteria]

    async def confirm_changes(self, changes: list[Loss], demand: str) -> bool:
        situation = self.situation
        sources = await in_thread_if_long(situation.input_size, JudgeSources, situation)
        questioner = Questioner(situation, sources, self.run.as_one_call("critic"))
        try:
            for change in changes:
                if not await self._is_asked_for(change, demand, questioner):
                    return False
        except ModelError as error:
            if error.cause != "unreadable":
                raise
            return False
        return True

    async def _is_asked_for(self, change: Loss, demand: str, questioner: Questioner) -> bool:
        question = yes_or_no(self.prompts.is_asked_for)
        prompt = joined(quoted("task", demand), quote_change(change), question)
        score = await questioner.log_odds_without_sources(prompt) - ASKED_FOR_BIAS
        return probability(score) >= self.situation.settings.threshold

    async def review(self, submission: Submission) -> list[Finding]:
        """Ask whether the claims agree with the sources, the task is done, and each criterion is met.

        The user's draft fails before all that, if the task orders a change that it has not had.
        """
        situation = self.situation
        draft = submission.draft
        ask = self.run.as_one_call("critic")
        reading = await in_thread_if_long(len(draft), self._what_to_read, draft)
        sources = await in_thread_if_long(
            situation.input_size, JudgeSources, situation, reading.original
        )
        questioner = Questioner(situation, sources, ask)

        may_stay = 1 - await self._chance_of_being_unrevised(draft, questioner)
        if may_stay < situation.settings.threshold:  # no doubt: a draft costs only a call
            refusal = on_criterion(UNREVISED, passed=False, message=STILL_THE_ORIGINAL)
            refusal["probability"] = may_stay
            return [refusal]

        judgements = await self._judge_agreement(draft, reading, sources, ask)
        judgements += await self._judge_task_and_criteria(reading, submission.evidence, questioner)
        if situation.sources and situation.user_task and not situation.kind.is_code:
            judgements += await judge_by_rules(draft, situation, questioner)
        if self.seeks_needs:
            judgements += await NeedsJudge(situation, questioner).judge(draft)
        if self.watches_meaning(draft):
            judgements += await self._watch_meaning(draft, questioner, ask)
        return judgements

    async def _watch_meaning(self, draft: str, questioner: Questioner, ask: Ask) -> list[Finding]:
        """Whether each reworded sentence of the file means the same, where nothing demands otherwise.

        What is dropped whole is the loss rule's to refuse. A small model often misses that a task
        asks for a change, so with a task there are only doubts.
        """
        situation = self.situation
        reworded = [x for x in await rewordings_in(draft, situation) if x.new]
        reworded = meaning.without_corrections(reworded, situation)
        judgements = await self._judge_rewordings(reworded, ask)
        if not situation.user_task:
            return judgements
        kept = []
        for rewording, judgement in zip(reworded, judgements, strict=True):
            change = Loss(rewording.old.text, rewording.passage)
            if judgement["status"] == "pass":
                kept.append(judgement)
            elif not await self._is_asked_for(change, situation.user_task, questioner):
                kept.append(as_doubt(judgement, judgement["message"] or UNSURE_OF_SURVIVAL))
        return kept

    def _what_to_read(self, draft: str) -> _Reading:
        """The original and the draft; or less of them, if only some sentences were mended."""
        situation = self.situation
        original = "" if situation.is_original(draft) else situation.original
        if situation.actions != {"initial", "mend"}:
            return _Reading(original, draft)
        if situation.sources:  # they have the last word, and the original would blur the question
            return _Reading("", draft)
        if not policy.is_long(original):
            return _Reading(original, draft)
        old_sentences, new_sentences = changed_sentences(original, draft)
        if new_sentences and not self.criteria:
            return _Reading(old_sentences, new_sentences, ONLY_CHANGES)
        return _Reading(old_sentences, draft)

    async def _chance_of_being_unrevised(self, draft: str, questioner: Questioner) -> float:
        """How likely it is that the task orders a change which no draft has made.

        With a few words mended, a small critic takes a rude note for a friendly one. So it is
        asked about the task alone.
        """
        situation = self.situation
        if not situation.user_task:
            return 0.0
        if situation.is_original(draft) or situation.is_last_answer(draft):
            return probability(await self._score_for_change(questioner))
        if situation.sources or not situation.is_not_yet_rewritten:
            return 0.0
        task = quoted("task", situation.user_task)
        question = joined(_HAS_ORIGINAL, task, self.prompts.wants_rewrite)
        return await questioner.chance_of_option(question, "D")

    async def _score_for_change(self, questioner: Questioner) -> float:
        """The log-odds that the task orders a change to the draft.

        Beside a document, "summarise" says what was done to the document, and orders no change.
        """
        if self.situation.sources:
            lead = _HAS_DOCUMENT
            question = self.prompts.wants_edit
            bias = WANTS_EDIT_BIAS
        else:
            lead = _HAS_ORIGINAL
            question = self.prompts.wants_change
            bias = WANTS_CHANGE_BIAS
        prompt = joined(lead, quoted("task", self.situation.user_task), yes_or_no(question))
        return await questioner.log_odds_without_sources(prompt) - bias

    async def _judge_agreement(
        self, draft: str, reading: _Reading, sources: JudgeSources, ask: Ask
    ) -> list[Finding]:
        """Whether each claim agrees with the sources or the original, unless `grounded` has asked."""
        situation = self.situation
        has_facts = bool(situation.sources or reading.original)
        is_grounded = situation.has_check("grounded")
        if not has_facts or is_grounded or situation.kind.is_code:
            return []
        if situation.sources and reading.original:
            # Beside the sources, an original that is wrong would vouch for its own mistakes.
            sources = await in_thread_if_long(situation.input_size, JudgeSources, situation)
        claim_judge = ClaimJudge(situation, Questioner(situation, sources, ask))
        open_claims = await in_thread_if_long(len(draft), self._open_claims, draft)
        return await judge_new_claims(situation, "critic", open_claims, claim_judge.judge_agreement)

    def _open_claims(self, draft: str) -> list[Claim]:
        """The claims that may disagree. What an edit in place left alone agrees with the original."""
        situation = self.situation
        was_edited_in_place = bool(situation.actions & {"mend", "shorten"})
        claims = find_claims(situation.parse(draft))
        if situation.sources or not was_edited_in_place:
            return claims
        unchanged = {claim.text for claim in find_claims(situation.parse(situation.original))}
        return [claim for claim in claims if claim.text not in unchanged]

    async def _judge_task_and_criteria(
        self, reading: _Reading, evidence: list[str], questioner: Questioner
    ) -> list[Finding]:
        last_answer = self.situation.settings.conversation.last_answer
        answer = joined(
            *self.schemas,
            quoted("previous-answer", last_answer) if last_answer else "",
            quoted("answer", reading.answer),
            *(quoted("result", result) for result in evidence if result),
        )
        judge = CriterionJudge(self.situation, questioner, answer)
        judgements = []
        does_task = None
        if self.situation.user_task:
            prompt = joined(answer, yes_or_no(self.prompts.is_done))
            does_task = await questioner.log_odds(prompt, reading.answer)
            bias = QUERY_DONE_BIAS if self.situation.kind.language == "sql" else DONE_BIAS
            on_task = judge.from_score(THE_TASK, does_task - bias)
            on_task["is_task"] = True
            if on_task["status"] != "pass" and self._reports_no_answer(reading.answer):
                on_task = as_doubt(on_task, UNSURE_OF_NO_ANSWER)
            if on_task["status"] == "pass":
                on_task["remark"] = reading.note
            judgements.append(on_task)
        for criterion in self.criteria:
            if does_task is not None and _BROAD_CRITERION.search(criterion):
                judgements.append(await judge.judge_broad(criterion, does_task))
            else:
                judgements.append(await judge.judge_narrow(criterion))
        return judgements

    def _reports_no_answer(self, draft: str) -> bool:
        """A small model takes that for a task not done, even where the sources hold no answer."""
        return bool(self.situation.settings.retrieve) and only_declines(draft)
