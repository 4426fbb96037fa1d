"""What a draft is held to: the documents, the retrieved sources, the user's draft and the task."""

import logging
from collections.abc import Awaitable, Callable, Sequence

from reflection_graph.errors import ModelError
from reflection_graph.judging.evidence import Evidence, stems
from reflection_graph.judging.unsourced import SourceFacts
from reflection_graph.models.base import Reply
from reflection_graph.prompts import joined, quoted
from reflection_graph.situation import Situation

EXCERPTS = "The sources do not fit the judge's context, so it read the nearest passages alone."
logger = logging.getLogger("reflection_graph")


class JudgeSources:
    def __init__(self, now: Situation, original: str = "") -> None:
        self._background, task = now.background, joined(now.state["task"], *now.feedback)
        self.task = quoted("task", task) if task else ""
        if told := now.settings.conversation.facts:
            self.task, task = joined(quoted("said-before", told), self.task), joined(told, task)
        self._original = quoted("original", original) if original else ""
        self._sources = now.sources
        self._evidence, self._in_task = Evidence([*now.sources, original]), Evidence([task])
        self.whole = joined(*now.sources, original, task)
        self.known = SourceFacts(self.whole)
        self._beside = stems(joined(original, task)) - stems(joined(*now.sources))
        self.excerpted = False

    def reaches_beyond_sources(self, claim: str) -> bool:
        """Whether it may rest on the task or the user's draft."""
        return not self._sources or bool(stems(claim) & self._beside)

    def nearest(self, claim: str) -> str:
        return self._evidence.nearest(claim) or self._in_task.nearest(claim)

    def are_silent_on(self, claim: str) -> bool:
        return not self._evidence.nearest(claim)

    async def shown_to(
        self, ask: Callable[[str], Awaitable[Reply]], claims: Sequence[str]
    ) -> Reply:
        """Ask with the sources whole or, once they have overflowed, with what these claims need."""
        if not self.excerpted:
            try:
                return await ask(joined(self._background, self._original))
            except ModelError as error:
                if error.cause != "overflow" or not self._sources:
                    raise
            self.excerpted = True
            logger.warning(EXCERPTS)
        return await ask(quoted("document", self._evidence.picked(claims)))
