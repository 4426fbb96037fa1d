"""One turn of a chat, as one run of the loop."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage
from langgraph.config import get_stream_writer
from langgraph.constants import TAG_NOSTREAM
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from reflection_graph.chat.messages import as_reply, as_task
from reflection_graph.graph import assemble
from reflection_graph.kinds import KINDS
from reflection_graph.settings import Settings
from reflection_graph.state import Result
from reflection_graph.strategies import STRATEGIES, Table

# A draft may yet be rejected, so none streams.
_HOW: Any = {"config": {"tags": [TAG_NOSTREAM]}, "output_keys": [*Result.__annotations__, "brief"]}


class Turn:
    """To be made within a node. Its events go to that node's stream."""

    def __init__(
        self,
        messages: Sequence[BaseMessage],
        settings: Settings,
        checkpointer: Checkpointer = None,
        store: BaseStore | None = None,
        strategies: Table = STRATEGIES,
    ) -> None:
        self._given, conversation = as_task(messages)
        self._settings = settings.but(conversation=conversation, listener=get_stream_writer())
        self._loop = assemble(self._settings, checkpointer, store, strategies)

    def reply(self) -> AIMessage:
        return self._message(self._loop.invoke(self._given, **_HOW))

    async def areply(self) -> AIMessage:
        return self._message(await self._loop.ainvoke(self._given, **_HOW))

    def _message(self, result: Any) -> AIMessage:
        """Code goes back in its fence."""
        any_language = any(check.any_language for check in self._settings.checks)
        return as_reply(KINDS[result["brief"]["kind"]].shown(result["draft"], any_language), result)
