"""Search the user's sources in one way, whether they are a folder, a retriever or a function."""

import inspect
import os
from collections.abc import Callable
from typing import Any

from langchain_core.runnables import Runnable

from reflection_graph.concurrency import in_thread
from reflection_graph.documents.io.activity import doing
from reflection_graph.documents.search import Passage
from reflection_graph.documents.search.index import FolderIndex
from reflection_graph.documents.text import clip
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.models.chat import invoke_runnable, suppress_streaming
from reflection_graph.models.faults import format_error

Retriever = Runnable[str, Any] | Callable[[str], Any]
Sources = str | os.PathLike[str] | Retriever
MAX_HITS = 12
MAX_PASSAGE_CHARS = 4000


class SourceSearch:
    """Searches a folder, a LangChain retriever, or a function that takes the query."""

    def __init__(self, sources: Sources) -> None:
        self.sources: FolderIndex | Retriever
        if isinstance(sources, str | os.PathLike):
            self.sources = FolderIndex(sources)
        elif isinstance(sources, Runnable) or callable(sources):
            self.sources = sources
        else:
            raise SetupError("sources must be a folder, a retriever, or a function of the query.")

    async def refresh(self) -> None:
        """Bring a folder's index up to date. Other sources need nothing."""
        if isinstance(self.sources, FolderIndex):
            with doing("indexing the sources"):
                await in_thread(self.sources.refresh)

    async def search(self, query: str) -> list[Passage]:
        """Return the passages that match the query, the best first."""
        if isinstance(self.sources, FolderIndex):
            return await in_thread(self.sources.search, query, MAX_HITS)
        try:
            hits = await _call_retriever(self.sources, query)
            if isinstance(hits, str):
                hits = [hits]
            return [_to_passage(hit) for hit in list(hits)[:MAX_HITS]]
        except ReflectionError:
            raise
        except Exception as error:
            raise ReflectionError(
                f"The search of the sources failed: {format_error(error)}"
            ) from error


async def _call_retriever(retriever: Retriever, query: str) -> Any:
    """Return whatever the user's retriever or function, sync or async, gives for the query."""
    # A retriever may call a model of its own, whose tokens must not be streamed as the draft's.
    with suppress_streaming():
        if isinstance(retriever, Runnable):
            return await invoke_runnable(retriever, query, None)
        hits = await in_thread(retriever, query)
        return await hits if inspect.isawaitable(hits) else hits


def _to_passage(hit: Any) -> Passage:
    """Convert a string, a dict with the key "text" or a LangChain `Document` to a passage."""
    if isinstance(hit, str):
        fields: dict[str, Any] = {"text": hit}
    elif isinstance(hit, dict):
        fields = hit
    else:
        fields = {**hit.metadata, "text": hit.page_content}
    file = str(fields.get("file") or fields.get("source") or fields.get("url") or "search result")
    number = fields.get("passage")
    return Passage(
        file=file,
        passage=number if isinstance(number, int) else 1,
        title=str(fields.get("title") or file),
        text=clip(" ".join(fields["text"].split()), MAX_PASSAGE_CHARS),
    )
