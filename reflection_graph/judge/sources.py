"""What a draft is held to: the documents, the retrieved sources, the user's draft and the task."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import lru_cache

from reflection_graph import briefing
from reflection_graph.documents.text.fields import parts_of
from reflection_graph.documents.text.values import QuotableText
from reflection_graph.errors import ModelError
from reflection_graph.judge.citing import quotable_forms
from reflection_graph.judge.evidence import Evidence, stems
from reflection_graph.judge.unsourced import SourceFacts
from reflection_graph.models.base import Reply
from reflection_graph.prompts import joined, quoted
from reflection_graph.situation import Situation

EXCERPTS = "The sources do not fit the judge's context, so it read the nearest passages alone."
logger = logging.getLogger("reflection_graph")

# Each round reads the same sources, for `grounded` and again for the critic. The two may differ in
# how much of the user's draft they trust, so two of each index are kept.
_cached_facts = lru_cache(maxsize=2)(SourceFacts)
_cached_evidence = lru_cache(maxsize=2)(Evidence)
_cached_quotable = lru_cache(maxsize=2)(QuotableText)


class JudgeSources:
    """All that may support a claim, indexed for search and quoted for a prompt.

    `original` is as much of the user's draft as counts as a source.
    """

    def __init__(self, situation: Situation, original: str = "") -> None:
        task = joined(situation.state["task"], *situation.reviewer_feedback)
        said_before = situation.settings.conversation.facts
        from_user = joined(said_before, task)
        self.quoted_task = joined(
            quoted("said-before", said_before) if said_before else "",
            quoted("task", task) if task else "",
        )
        full_text = joined(*map(quotable_forms, situation.sources), original, from_user)
        self.facts = _cached_facts(full_text)
        self.quotable = _cached_quotable(full_text)
        self.excerpted = False  # the sources overflowed, so the judge reads only passages of them

        self.has_original = bool(original)
        self._has_documents = bool(situation.sources)
        self._quoted_sources = joined(
            briefing.background(situation), quoted("original", original) if original else ""
        )
        parts = [part for source in situation.sources for part in parts_of(source)]
        self._source_passages = _cached_evidence((*parts, original))
        self._task_passages = Evidence([from_user])
        user_stems = stems(joined(original, from_user))
        self._only_the_user_has = user_stems - stems(joined(*situation.sources))

    def may_rest_on_user(self, claim: str) -> bool:
        """Whether the claim may need the task or the user's draft for support, beside the documents."""
        return not self._has_documents or bool(stems(claim) & self._only_the_user_has)

    def nearest(self, claim: str) -> str:
        """The passage that shares most words with the claim, from the sources or else the task."""
        return self._source_passages.nearest(claim) or self._task_passages.nearest(claim)

    def nearest_in_sources(self, claim: str) -> str:
        """The same, but never the user's own words if there are documents: those may be a question."""
        return self._source_passages.nearest(claim) if self._has_documents else self.nearest(claim)

    def covering(self, claim: str, words: int) -> str:
        """About so many words of the sources that bear on the claim, and the user's own if needed."""
        needs_user = self.may_rest_on_user(claim)
        from_user = self._task_passages.covering(claim, words) if needs_user else ""
        return f"{self._source_passages.covering(claim, words)} {from_user}".strip()

    def passages_on(self, topic: str) -> str:
        """The passages of the sources that bear on the topic, with their neighbours."""
        return self._source_passages.excerpts([topic])

    def first_passages(self, topic: str, count: int) -> list[str]:
        """All passages, in their order. Of too many, those on the topic and then the first."""
        return self._source_passages.select(topic, count)

    def are_silent_on(self, claim: str) -> bool:
        """Whether the sources share no word with the claim."""
        return not self._source_passages.nearest(claim)

    async def ask_with_sources(
        self, ask: Callable[[str], Awaitable[Reply]], claims: Sequence[str]
    ) -> Reply:
        """Call `ask` with the sources whole or, once they have overflowed, with what the claims need."""
        if not self.excerpted:
            try:
                return await ask(self._quoted_sources)
            except ModelError as error:
                if error.cause != "overflow" or not self._has_documents:
                    raise
            self.excerpted = True
            logger.warning(EXCERPTS)
        return await ask(quoted("document", self._source_passages.excerpts(claims)))
