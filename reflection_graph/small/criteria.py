"""What a small judge is asked about a criterion."""

from statistics import fmean

import regex

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.findings import Finding, as_doubt
from reflection_graph.judge.judgements import UNSURE_OF_CRITERION, graded, on_criterion, probability
from reflection_graph.prompts import joined
from reflection_graph.situation import Situation
from reflection_graph.small.logprobs import Questioner, yes_or_no
from reflection_graph.small.vetting import negates
from reflection_graph.verdict import Verdict

# The log-odds at which the embedded model is undecided on each question, as in `claims.py`.
MET_BIAS = 1.0
PART_BIAS = -1.0
NARROW_QUESTIONS = 3
NARROW_QUESTION_TOKENS = 70
_JOINT = lazy_pattern(r",? and |, ")
_LEAD = lazy_pattern(r"(?:Still |Also )?\S+")


def parts_of_criterion(criterion: str) -> list[str]:
    """Such as "Gives the date" and "Gives the place", of "Gives the date and the place".

    A "no" may reach over the "and", so then there are none.
    """
    first, *others = _JOINT.split(criterion)
    lead = _LEAD.match(first)
    if not lead or " and " not in criterion or negates(first):
        return []
    return [first, *(f"{lead[0]} {other}" for other in others)]


class CriterionJudge:
    """`answer` is the draft as it is quoted in each question."""

    def __init__(self, situation: Situation, questioner: Questioner, answer: str) -> None:
        self.situation = situation
        self.questioner = questioner
        self.answer = answer
        self.prompts = situation.settings.prompts

    def from_score(self, criterion: str, score: float) -> Finding:
        """The judgement on a criterion, from the log-odds that it is met."""
        judgement = on_criterion(criterion, passed=False)
        return graded(judgement, probability(score), self.situation.settings, UNSURE_OF_CRITERION)

    async def judge_narrow(self, criterion: str) -> Finding:
        is_met = await self.questioner.log_odds(self._is_met(criterion), criterion)
        judgement = self.from_score(criterion, is_met - MET_BIAS)
        if judgement["status"] == "pass" and await self._lacks_a_part(criterion):
            return as_doubt(judgement, UNSURE_OF_CRITERION)
        return judgement

    async def _lacks_a_part(self, criterion: str) -> bool:
        """The model takes half for the whole, and what the sources say for what the draft does."""
        situation = self.situation
        if criterion not in [*situation.state["brief"]["criteria"], *situation.reviewer_feedback]:
            return False
        for part in parts_of_criterion(criterion):
            if await self.questioner.log_odds_without_sources(self._is_met(part)) < PART_BIAS:
                return True
        return False

    def _is_met(self, criterion: str) -> str:
        return joined(self.answer, yes_or_no(self.prompts.is_met, f"Criterion: {criterion}"))

    async def judge_broad(self, criterion: str, does_task: float) -> Finding:
        """Judge a criterion that is too broad for one question, with the help of narrow ones.

        The score is the average of the direct answer and the mean of the narrow questions. A narrow
        one may ask for what the task does not, so one that is answered No makes a doubt, and no fault.
        """
        scores = {}
        for question in await self._narrow_questions():
            prompt = joined(self.answer, yes_or_no(question))
            scores[question] = await self.questioner.log_odds(prompt, question)
        narrow_mean = fmean(scores.values()) if scores else does_task
        judgement = self.from_score(criterion, fmean([does_task, narrow_mean]) - MET_BIAS)
        judgement["questions"] = {question: probability(scores[question]) for question in scores}
        answered_no = " ".join(f"{question} No." for question in scores if scores[question] < 0)
        if not answered_no:
            return judgement
        if judgement["status"] == "pass":
            return as_doubt(judgement, answered_no)
        return {**judgement, "message": answered_no}

    async def _narrow_questions(self) -> list[str]:
        """Questions that the model draws from the task, with no draft in view, once for all rounds."""
        for round_ in self.situation.rounds:
            for judgement in Verdict.of(round_).judgements:
                if "questions" in judgement:
                    return list(judgement["questions"])
        task = self.situation.state["task"]
        reply = await self.questioner.short_answer(
            self.prompts.narrow, task, NARROW_QUESTION_TOKENS
        )
        return regex.findall(r"\p{L}[^\n]*\?", reply)[:NARROW_QUESTIONS]
