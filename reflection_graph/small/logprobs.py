"""Put yes-or-no questions to a small model, and read its answer from one token's probabilities."""

import math
from collections.abc import Awaitable, Callable

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import ModelError
from reflection_graph.judge.sources import JudgeSources
from reflection_graph.models.base import Reply, Request
from reflection_graph.prompts import Prompts, joined
from reflection_graph.situation import Situation

LEAST_MASS = 0.1  # of yes and no together; with less, the model was about to say something else
_ONE_TOKEN = Request([], max_tokens=1, odds=True)
_YES = {"yes", "ja", "oui", "sí", "si", "sì", "sim", "да", "是"}
_NO = {"no", "nein", "non", "não", "nee", "нет", "否"}
_ACCURATE = {"acc", "accur", "accurate"}
_ERROR = {"err", "error"}
# One that is quoted, as a customer's is, does not mislead the model.
_YES_OR_NO_QUESTION = lazy_pattern(
    r"(?im)(?:^|[.!?:,] )(?:am|is|are|was|were|do|does|did|has|have|can|could|may|must|shall|should"
    r"""|will|would)(?:n?['’]t)? [^\n?]{1,300}\?(?!['"”’])"""
)


def log_odds(token_probabilities: dict[str, float] | None) -> float:
    """The log-odds of yes against no, from the probabilities of a reply's likeliest first tokens."""
    if not token_probabilities:
        raise ModelError(
            "The critic's server gave no token probabilities. Switch on its logprobs, or give "
            "small_model=False (--no-small-model).",
            "unreadable",
        )
    yes = _probability_of(_YES, token_probabilities)
    no = _probability_of(_NO, token_probabilities)
    if yes + no < LEAST_MASS:
        raise ModelError(
            "The critic answered neither yes nor no. If it reasons first, switch that off, or give "
            "small_model=False (--no-small-model).",
            "unreadable",
        )
    return _log_ratio(yes, no, token_probabilities)


def _log_ratio(one: float, other: float, token_probabilities: dict[str, float]) -> float:
    # An answer that is not listed is at most as likely as the least likely one that is.
    listed = token_probabilities.values()
    unlisted = max(min(*listed, 1 - sum(listed)), 1e-6)
    return math.log((one or unlisted) / (other or unlisted))


def _probability_of(words: set[str], token_probabilities: dict[str, float]) -> float:
    return sum(
        chance for token, chance in token_probabilities.items() if token.strip().casefold() in words
    )


def yes_or_no(question: str, subject: str = "") -> str:
    """A prompt for the question. The subject comes last, so that a cache can hold the rest."""
    return f"{question} Answer Yes or No.\n{subject}".strip()


async def ask_alone(ask: Callable[[Request], Awaitable[Reply]], question: str) -> float:
    """The log-odds of yes, with nothing else in view."""
    reply = await ask(_request(_ONE_TOKEN, Prompts.writer, question))
    return log_odds(reply.odds)


def _request(template: Request, system: str, prompt: str) -> Request:
    return template._replace(messages=[("system", system), ("user", prompt)], temperature=0.0)


class Questioner:
    """Asks short questions about the sources.

    Each prompt begins as the writer's does, so that a server's cache reads the sources once.
    `topic` picks the passages to show, if the sources are too long to be read whole.
    """

    def __init__(
        self,
        situation: Situation,
        sources: JudgeSources,
        ask: Callable[[Request], Awaitable[Reply]],
    ) -> None:
        self.sources = sources
        self._ask = ask
        # The default prompts, as one for code or one that the user wrote would bend the answers.
        how_to_cite = Prompts.sources if situation.settings.retrieve else ""
        self._system = joined(Prompts.writer, how_to_cite)
        # Asked "Can I ...?" by the task, the model would answer that, whatever it is asked next.
        is_question = _YES_OR_NO_QUESTION.search(situation.user_task)
        self._after_task = situation.settings.prompts.not_the_task if is_question else ""

    async def log_odds(self, question: str, topic: str, *, with_task: bool = True) -> float:
        """The log-odds of yes, with the sources in view."""
        task = joined(self.sources.quoted_task, self._after_task) if with_task else ""
        prompt = joined(task, question)
        reply = await self._ask_with_sources(prompt, topic, _ONE_TOKEN)
        return log_odds(reply.odds)

    async def log_odds_of_accuracy(self, question: str, topic: str) -> float | None:
        """The log-odds of "Accurate" against "Error"; or None, if the model would say something else."""
        odds = (await self._ask_with_sources(question, topic, _ONE_TOKEN)).odds or {}
        accurate = _probability_of(_ACCURATE, odds)
        error = _probability_of(_ERROR, odds)
        return _log_ratio(accurate, error, odds) if accurate + error >= LEAST_MASS else None

    async def log_odds_without_sources(self, question: str) -> float:
        """The log-odds of yes, for a question that beside a source would be taken to be about it."""
        reply = await self._send(question, _ONE_TOKEN)
        return log_odds(reply.odds)

    async def chance_of_option(self, question: str, letter: str) -> float:
        """How likely the model is to answer with that letter, with no source in view."""
        reply = await self._send(question, _ONE_TOKEN)
        return _probability_of({letter.casefold()}, reply.odds or {})

    async def short_answer(self, instruction: str, topic: str, max_tokens: int) -> str:
        prompt = joined(self.sources.quoted_task, instruction)
        reply = await self._ask_with_sources(prompt, topic, Request([], max_tokens=max_tokens))
        return reply.text

    async def _ask_with_sources(self, prompt: str, topic: str, template: Request) -> Reply:
        async def ask(quoted_sources: str) -> Reply:
            return await self._send(joined(quoted_sources, prompt), template)

        return await self.sources.ask_with_sources(ask, [topic])

    async def _send(self, prompt: str, template: Request) -> Reply:
        return await self._ask(_request(template, self._system, prompt))
