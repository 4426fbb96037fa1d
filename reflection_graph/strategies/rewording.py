"""Ask for new words for some sentences of a draft."""

from collections.abc import Mapping
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from reflection_graph import briefing, policy, text
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.kinds import Draft
from reflection_graph.markup import Span
from reflection_graph.markup.editing import one_line
from reflection_graph.models.base import Ask, Reply, Request
from reflection_graph.prompts import joined, listed, quoted
from reflection_graph.situation import Situation
from reflection_graph.strategies.requests import last_refusal
from reflection_graph.strategies.vetting import in_the_form_of

DRAFT_IN_VIEW_CHARS = 50_000  # a longer draft is not shown beside its sentences
COMPARED_CHARS = 20_000
_NUMBERED_LINE = regex.compile(r"(?m)^[ \t*]*\[(\d{1,3})\][*:]*[ \t]*(.*)")  # "[2] New words."
_JSON_START = regex.compile(r'\s*(?:```json\s*)?(?:\{\s*"|\[\s*["{\[])')
Sentences = dict[Span, str]


class Job(NamedTuple):
    """What is to be done with one sentence."""

    instruction: str
    note: str = ""  # such as its problem, shown below it
    unsaid: tuple[str, ...] = ()  # words that a grammar bars from the new sentence
    needs_sources: bool = False


def can_reword(situation: Situation) -> bool:
    """Whether the best draft is running text, whose sentences can be changed one by one."""
    # A user who replaced the prompt for repairs wants it used.
    if situation.settings.prompts.is_replaced("repair"):
        return False
    is_json = bool(_JSON_START.match(situation.best["draft"]))
    return situation.kind.is_running_text and not is_json and not situation.best["flaw"]


class Reworder:
    """Asks for many sentences in one request, each under its number, with the draft in view."""

    sentences_a_request = 100

    async def reword(
        self, situation: Situation, ask: Ask, jobs: Mapping[Span, Job]
    ) -> Sentences | Draft:
        """New words for some of the spans; or a whole draft, if that is what the model wrote."""
        draft = situation.best["draft"]
        spans = list(jobs)
        reworded: Sentences = {}
        for first in range(0, len(spans), self.sentences_a_request):
            batch = spans[first : first + self.sentences_a_request]
            old = {span: one_line(draft[slice(*span)]) for span in batch}
            try:
                reply = await self._ask(situation, ask, [(old[x], jobs[x]) for x in batch])
            except (BudgetError, ModelError):
                if not reworded:
                    raise
                break  # what is paid for is kept; a fault that lasts stops the next call
            if reply.flaw and not reply.cut_off:
                return Draft(draft, reply.flaw)
            reply_text = self.finished_part(reply.text) if reply.cut_off else reply.text
            new = _read_numbered(reply_text, batch) or self.read_unnumbered(
                reply_text, old, situation
            )
            if isinstance(new, Draft):
                return reworded or new
            for span, sentence in new.items():
                sentence = _unquoted(sentence, old[span])
                reworded[span] = in_the_form_of(old[span], sentence, situation.format)
        return reworded

    async def _ask(self, situation: Situation, ask: Ask, jobs: list[tuple[str, Job]]) -> Reply:
        """Ask with the sources in view, and without them if that overflows."""
        question = self.question(situation, jobs)

        def request(background: str) -> Request:
            system = briefing.system_prompt(situation)
            messages = [("system", system), ("user", joined(background, question.text))]
            return question._replace(messages=messages, temperature=situation.settings.temperature)

        background = briefing.background(situation) if self.shows_sources(jobs) else ""
        try:
            return await ask(request(background))
        except ModelError as error:
            if error.cause != "overflow" or not background:
                raise
            return await ask(request(""))

    def shows_sources(self, jobs: list[tuple[str, Job]]) -> bool:
        return True

    def question(self, situation: Situation, jobs: list[tuple[str, Job]]) -> Request:
        """The request for these sentences, still without the system prompt and the sources."""
        draft = situation.best["draft"]
        task = situation.user_task
        numbered = [
            f"[{number}] " + f"{sentence}\n{job.note}".strip()
            for number, (sentence, job) in enumerate(jobs, 1)
        ]
        prompt = joined(
            f"The draft answers this task:\n{quoted('task', task)}" if task else "",
            listed("It must meet these:", [check.demand for check in situation.checks]),
            quoted("draft", draft) if len(draft) < DRAFT_IN_VIEW_CHARS else "",
            quoted("sentences", "\n".join(numbered)),
            last_refusal(situation),
            *dict.fromkeys(job.instruction for _, job in jobs),
            situation.settings.prompts.each_sentence,
        )
        return Request([("user", prompt)])

    def finished_part(self, reply: str) -> str:
        """What can be used of a reply that was cut off."""
        return reply.rpartition("\n")[0]

    def read_unnumbered(
        self, reply: str, old: Sentences, situation: Situation
    ) -> Sentences | Draft:
        """Take a reply without numbers as one line for each sentence, or else as a whole draft."""
        if not reply:
            return {}
        best = situation.best["draft"]
        new = situation.read_reply(reply)
        lines = [line for line in new.text.splitlines() if line.strip()]
        is_like_the_sentences = _similarity(new.text, " ".join(old.values())) > _similarity(
            new.text, best
        )
        if len(lines) == len(old) and is_like_the_sentences:
            return dict(zip(old, lines, strict=True))
        failing = [check for check in situation.checks if check.name in situation.problems]
        was_too_long = any(check.steering.wants_fewer for check in failing)
        may_be_whole = was_too_long or policy.is_short(best) or 2 * len(new.text) > len(best)
        if (may_be_whole or situation.is_fixing) and not new.flaw:  # a file has the loss rule
            return new
        flaw = new.flaw or "The reply holds neither new sentences nor the whole text."
        return Draft(best, flaw, (reply,))


def _read_numbered(reply: str, spans: list[Span]) -> Sentences:
    by_number = {str(number): span for number, span in enumerate(spans, 1)}
    lines = _NUMBERED_LINE.findall(reply)
    return {by_number[number]: sentence for number, sentence in lines if number in by_number}


def _similarity(one: str, other: str) -> float:
    return Indel.normalized_similarity(
        text.words(one[:COMPARED_CHARS]), text.words(other[:COMPARED_CHARS])
    )


def _unquoted(new: str, old: str) -> str:
    """The new sentence without quotation marks that the model has put around it."""
    new = new.strip()
    is_wrapped = regex.fullmatch(r'"[^"]*"', new) and not old.startswith('"')
    return new[1:-1] if is_wrapped else new
