"""What the task needs, as a small judge finds it: sentence by sentence, as it cannot write such a list."""

import math
from functools import partial
from statistics import fmean

from reflection_graph.documents.io.activity import one_by_one
from reflection_graph.errors import ModelError
from reflection_graph.findings import COMPLETE, Finding, as_doubt, finding
from reflection_graph.judge.evidence import stems
from reflection_graph.judge.judgements import graded, probability
from reflection_graph.judge.needs import UNSURE_OF_COVERAGE, Need, earlier_needs
from reflection_graph.prompts import joined, quoted
from reflection_graph.situation import Situation
from reflection_graph.small.details import find_conditions, lacking_literals, lacking_values
from reflection_graph.small.logprobs import Questioner, yes_or_no

MOST_PASSAGES = 30  # that are asked about, as each costs a question or two
MOST_NEEDS = 8  # unless the task is to keep a record
ROOM_FOR_A_NEED = {"words": 12, "chars": 70, "sentences": 0.5}
# All these are log-odds of the embedded model, as in `claims.py`.
LEAST_RELEVANCE = -2.0  # below it, even a deadline or a danger is another task's
NEED_BIAS = -1.25
RECORD_BIAS = 0.5
STYLE_BIAS = -1.0
STYLE_GUIDE_BIAS = -1.5
COVERED_BIAS = -1.0
LEAST_BINDING = -3.0  # below it, a sentence only reports, so its gist will do
SHARED_WORDS_WEIGHT = 5.0  # the model misses a terse draft's point, though all its words are there
LEAST_SHARED = 0.4  # of a point's words, to overrule the model's no; fewer are shared by chance
# The more passages there are, the more of them seem needed by chance, and the fewer an answer can hold.
FEW_PASSAGES = 8
BIAS_PER_DOUBLING = 2.25
_NOTHING_NEEDED = finding(COMPLETE, "overall", "note", "No passage stands out as needed.")


class NeedsJudge:
    def __init__(self, situation: Situation, questioner: Questioner) -> None:
        self.situation = situation
        self.questioner = questioner
        self.prompts = situation.settings.prompts

    async def judge(self, draft: str) -> list[Finding]:
        rounds = self.situation.rounds_with_valid_verdicts
        was_empty = any(_NOTHING_NEEDED in round_["findings"] for round_ in rounds)
        needs = [] if was_empty else earlier_needs(self.situation) or await self._list_needs()
        if not needs:
            return [_NOTHING_NEEDED.copy()]
        return await one_by_one("need", partial(self._seek, draft), needs)

    async def _list_needs(self) -> list[Need]:
        """In the order of the sources."""
        passages = self._passages()
        relevance = await one_by_one("passage", self._relevance, passages)
        scores = dict(zip(passages, relevance, strict=True))
        if await self._keeps_a_record():
            scores = {passage: score - RECORD_BIAS for passage, score in scores.items()}
            room = self._room(len(passages))
        else:
            scores = await self._by_consequence(scores)
            room = self._room(MOST_NEEDS)
        ranked = sorted((x for x in scores if scores[x] > 0), key=lambda x: -scores[x])
        chosen = await self._without_rules_of_style(ranked[:room])
        return [Need(passage, passage) for passage in passages if passage in chosen]

    def _passages(self) -> list[str]:
        """A question of a dialogue goes with its answer, which may be a mere "No"."""
        passages: list[str] = []
        for passage in self.questioner.sources.first_passages(
            self.situation.user_task, MOST_PASSAGES
        ):
            if passages and passages[-1].endswith("?"):
                passages[-1] += f" {passage}"
            else:
                passages.append(passage)
        return list(dict.fromkeys(passages))

    async def _relevance(self, passage: str) -> float:
        question = yes_or_no(self.prompts.is_essential, f"Sentence: {passage}")
        try:
            return await self.questioner.log_odds(question, passage)
        except ModelError as error:
            if error.cause != "unreadable":
                raise
            return 0.0  # it has begun to do the task, so the next question decides

    async def _keeps_a_record(self) -> bool:
        """Minutes or a translation need what is of no consequence too."""
        question = joined(quoted("task", self.situation.user_task), self.prompts.wants_record)
        return await self.questioner.chance_of_option(question, "C") > 0.5

    async def _by_consequence(self, relevance: dict[str, float]) -> dict[str, float]:
        """Beside the task, the model favours what is on its topic over what must not be missed."""
        doublings = math.log2(max(1, len(relevance) / FEW_PASSAGES))
        bias = NEED_BIAS + BIAS_PER_DOUBLING * doublings
        scores = {}
        for passage, score in relevance.items():
            if score > LEAST_RELEVANCE:
                consequence = await self._ask_alone(self.prompts.has_consequences, passage)
                scores[passage] = fmean([score, consequence]) - bias
        return scores

    async def _without_rules_of_style(self, passages: list[str]) -> list[str]:
        """Those are to be followed, not repeated. Out of its context, any order looks like one."""
        if not passages:
            return []
        question = yes_or_no(self.prompts.has_style_guide)
        if await self.questioner.log_odds(question, "style", with_task=False) <= STYLE_GUIDE_BIAS:
            return passages
        is_on_style = partial(self._ask_alone, self.prompts.is_on_style)
        return [passage for passage in passages if await is_on_style(passage) <= STYLE_BIAS]

    async def _ask_alone(self, question: str, passage: str) -> float:
        prompt = yes_or_no(question, f"Sentence: {passage}")
        return await self.questioner.log_odds_without_sources(prompt)

    def _room(self, most: int) -> int:
        """How many needs fit the limits on length."""
        limits = [x.steering for x in self.situation.checks if x.steering.wants_fewer]
        fitting = [int(limit.at_most / ROOM_FOR_A_NEED[limit.wants_fewer]) for limit in limits]
        return max(1, min([most, *fitting]))

    async def _seek(self, draft: str, need: Need) -> Finding:
        judgement = await self._seek_point(draft, need, need.text)
        if judgement["status"] != "pass":
            return judgement
        if lacking := await self._lacking_details(draft, need):
            return as_doubt(judgement, f"The draft does not give {', '.join(lacking)}.")
        for condition in find_conditions(need.text):
            on_condition = await self._seek_point(draft, need, condition)
            if on_condition["status"] != "pass":
                return as_doubt(judgement, f'The judge cannot find "{condition}" in the draft.')
        return judgement

    async def _lacking_details(self, draft: str, need: Need) -> list[str]:
        literals = lacking_literals(need.text, draft)
        values = lacking_values(need.text, draft)
        if values and await self._ask_alone(self.prompts.is_binding, need.text) > LEAST_BINDING:
            return [*literals, *values]
        return literals

    async def _seek_point(self, draft: str, need: Need, point: str) -> Finding:
        """The judgement on the need, going by this much of it."""
        question = yes_or_no(self.prompts.mentions, f"Point: {point}")
        answer = await self.questioner.log_odds_without_sources(
            joined(quoted("answer", draft), question)
        )
        wanted = stems(point)
        shared = len(wanted & stems(draft)) / max(1, len(wanted))
        chance = probability(answer + SHARED_WORDS_WEIGHT * shared - COVERED_BIAS)
        settings = self.situation.settings
        judgement = graded(need.judgement("fault"), chance, settings, UNSURE_OF_COVERAGE)
        says_no = probability(answer - COVERED_BIAS) < settings.threshold
        if judgement["status"] == "pass" and says_no and shared < LEAST_SHARED:
            return as_doubt(judgement, UNSURE_OF_COVERAGE)
        return judgement
