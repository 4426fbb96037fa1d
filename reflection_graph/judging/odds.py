"""Put yes-or-no questions to a small model, and read its answer from one token's probabilities."""

import math
from collections.abc import Awaitable, Callable

from reflection_graph.errors import ModelError
from reflection_graph.judging.grounds import JudgeSources
from reflection_graph.models.base import Reply, Request
from reflection_graph.prompts import Prompts, joined
from reflection_graph.situation import Situation

LEAST_MASS = 0.1  # of yes and no together; with less, the model was about to say something else
ONE_TOKEN = Request([], max_tokens=1, odds=True)
_YES = {"yes", "ja", "oui", "sí", "si", "sì", "sim", "да", "是"}
_NO = {"no", "nein", "non", "não", "nee", "нет", "否"}


def log_odds(odds: dict[str, float] | None) -> float:
    """Of yes against no. An answer that is not listed is at most as likely as the last that is."""
    if not odds:
        raise ModelError(
            "The critic's server gave no token probabilities. Switch on its logprobs, or give "
            "small_model=False (--no-small-model).",
            "unreadable",
        )
    yes, no = (
        sum(chance for token, chance in odds.items() if token.strip().casefold() in words)
        for words in (_YES, _NO)
    )
    if yes + no < LEAST_MASS:
        raise ModelError(
            "The critic answered neither yes nor no. If it reasons first, switch that off, or give "
            "small_model=False (--no-small-model).",
            "unreadable",
        )
    unlisted = max(min(*odds.values(), 1 - sum(odds.values())), 1e-6)
    return math.log((yes or unlisted) / (no or unlisted))


def yes_or_no(question: str, subject: str = "") -> str:
    """The subject comes last, so that a cache holds the question from one subject to the next."""
    return f"{question} Answer Yes or No.\n{subject}".strip()


def probability(leaning: float) -> float:
    return (1 + math.tanh(leaning / 2)) / 2


class Poll:
    """Each question begins as the writer's prompt does, so a cache reads the sources once."""

    def __init__(
        self, now: Situation, grounds: JudgeSources, ask: Callable[[Request], Awaitable[Reply]]
    ) -> None:
        # A writer's prompt for code, or one that the user wrote, would bend the answers.
        self._system = joined(Prompts.writer, Prompts.sources if now.settings.retrieve else "")
        self.grounds, self._ask = grounds, ask

    async def leaning(self, question: str, about: str, *, with_task: bool = True) -> float:
        """`about` picks the passages, if the sources are too long to be read whole."""
        prompt = joined(self.grounds.task if with_task else "", question)
        return log_odds((await self._on_sources(prompt, about, ONE_TOKEN)).odds)

    async def aside(self, question: str) -> float:
        """With no source in view: beside one, every question is taken to be about it."""
        return log_odds((await self._reply(question, ONE_TOKEN)).odds)

    async def text(self, order: str, about: str, tokens: int) -> str:
        how = Request([], max_tokens=tokens)
        return (await self._on_sources(joined(self.grounds.task, order), about, how)).text

    async def _on_sources(self, prompt: str, about: str, how: Request) -> Reply:
        return await self.grounds.shown_to(
            lambda sources: self._reply(joined(sources, prompt), how), [about]
        )

    async def _reply(self, prompt: str, how: Request) -> Reply:
        messages = [("system", self._system), ("user", prompt)]
        return await self._ask(how._replace(messages=messages, temperature=0.0))
