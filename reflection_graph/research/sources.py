"""A folder, a LangChain retriever or a function, behind one way to search."""

import inspect
import os
from collections.abc import Callable
from typing import Any

from langchain_core.runnables import Runnable

from reflection_graph.concurrency import in_thread
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.models.chat import call, unstreamed
from reflection_graph.models.faults import scrubbed
from reflection_graph.research.index import FolderIndex
from reflection_graph.state import Passage
from reflection_graph.text import clip

Sources = str | os.PathLike[str] | Runnable[str, Any] | Callable[[str], Any]
HITS = 12
PASSAGE_CHARS = 4000


class Retrieve:
    def __init__(self, sources: Sources) -> None:
        if not (isinstance(sources, str | os.PathLike | Runnable) or callable(sources)):
            raise SetupError("sources must be a folder, a retriever, or a function of the query.")
        self.sources = FolderIndex(sources) if isinstance(sources, str | os.PathLike) else sources

    async def refresh(self) -> None:
        if isinstance(self.sources, FolderIndex):
            await in_thread(self.sources.refresh)

    async def search(self, query: str) -> list[Passage]:
        """Passages, the best first."""
        if isinstance(self.sources, FolderIndex):
            return await in_thread(self.sources.search, query, HITS)
        try:
            with unstreamed():
                if isinstance(self.sources, Runnable):
                    hits = await call(self.sources, query, None)
                else:
                    hits = await in_thread(self.sources, query)
                    hits = await hits if inspect.isawaitable(hits) else hits
            return [
                _passage(hit) for hit in ([hits] if isinstance(hits, str) else list(hits))[:HITS]
            ]
        except ReflectionError:
            raise
        except Exception as error:
            raise ReflectionError(f"The search of the sources failed: {scrubbed(error)}") from error


def _passage(hit: Any) -> Passage:
    if isinstance(hit, str):
        hit = {"text": hit}
    elif not isinstance(hit, dict):
        hit = {**hit.metadata, "text": hit.page_content}
    file = str(hit.get("file") or hit.get("source") or hit.get("url") or "search result")
    number = hit.get("passage")
    return Passage(
        file=file,
        passage=number if isinstance(number, int) else 1,
        title=str(hit.get("title") or file),
        text=clip(" ".join(hit["text"].split()), PASSAGE_CHARS),
    )
