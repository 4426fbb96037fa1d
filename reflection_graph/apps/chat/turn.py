"""One turn of a chat, as one run of the loop."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.config import get_stream_writer
from langgraph.store.base import BaseStore
from langgraph.types import Checkpointer

from reflection_graph.apps.chat.holding import may_be_sent
from reflection_graph.apps.chat.messages import build_task
from reflection_graph.apps.chat.replies import Answered
from reflection_graph.documents.kinds import KINDS
from reflection_graph.graph import assemble
from reflection_graph.models.chat import suppress_streaming
from reflection_graph.settings.resolved import Settings
from reflection_graph.state import Result
from reflection_graph.writers.base import Strategy

_KEYS = [*Result.__annotations__, "brief"]


class Turn:
    """Answers the last of some messages.

    Make it within a node: the loop's events go to that node's stream, though its drafts do not.
    """

    def __init__(
        self,
        messages: Sequence[BaseMessage],
        settings: Settings,
        checkpointer: Checkpointer = None,
        store: BaseStore | None = None,
        first_strategies: Sequence[Strategy] = (),
    ) -> None:
        self._graph_input, conversation = build_task(messages)
        listener = settings.listener or get_stream_writer()
        self._settings = settings.with_overrides(conversation=conversation, listener=listener)
        self._loop = assemble(self._settings, checkpointer, store, first_strategies)

    def run(self) -> Answered:
        with suppress_streaming(remove_handlers=True):
            return self._answered(self._loop.invoke(self._graph_input, output_keys=_KEYS))

    async def arun(self) -> Answered:
        with suppress_streaming(remove_handlers=True):
            return self._answered(await self._loop.ainvoke(self._graph_input, output_keys=_KEYS))

    def _answered(self, result: Any) -> Answered:
        any_language = any(check.any_language for check in self._settings.checks)
        is_sendable = may_be_sent(result, self._settings)
        brief = result.pop("brief")
        text = KINDS[brief["kind"]].format_draft(result["draft"], any_language)
        return Answered(text, result, is_sendable, brief["documents"])
