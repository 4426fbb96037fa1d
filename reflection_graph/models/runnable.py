"""A chain, an agent or any other Runnable as a Model."""

from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import Runnable
from langchain_core.runnables.config import ensure_config, merge_configs
from langgraph.errors import GraphBubbleUp
from langgraph.pregel import Pregel

from reflection_graph.errors import ModelError
from reflection_graph.models.base import Model, Reply, Request, TryAgain
from reflection_graph.models.chat import call, config_for, to_messages
from reflection_graph.models.faults import classify
from reflection_graph.models.given import name_of
from reflection_graph.models.replies import (
    BROKEN_OFF,
    CUT_OFF,
    flaw_of,
    lacks_end,
    to_message,
    to_reply,
)


class _Listener(BaseCallbackHandler):
    """Hears how the models inside end their replies, which an output parser would hide."""

    run_inline = True

    def __init__(self) -> None:
        self.providers: dict[UUID, object] = {}
        self.flaws: dict[str, str | None] = {}  # by the reply's text

    def on_chat_model_start(self, *_: Any, run_id: UUID, **details: Any) -> None:
        self.providers[run_id] = (details.get("metadata") or {}).get("ls_provider")

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        match response.generations:
            case [[ChatGeneration(message=message), *_], *_]:
                # Ollama names itself only in the last event of a stream.
                flaw = _flaw(message, self.providers.get(run_id) == "ollama")
                self.flaws[message.text.strip()] = flaw

    def flaw_in(self, answer: str) -> str | None:
        if (text := answer.strip()) in self.flaws:
            return self.flaws[text]
        last = next(reversed(self.flaws), "")
        return self.flaws[last] if last and last in text else None


def _flaw(message: BaseMessage, end_expected: bool) -> str | None:
    if lacks_end(message, end_expected):
        return BROKEN_OFF.format("no reason given")
    return flaw_of(message)


class RunnableModel(Model):
    """It is never called twice for one request: an agent's tools have side effects."""

    def __init__(self, runnable: Runnable[Any, Any]) -> None:
        self.runnable, self.name = runnable, name_of(runnable)

    async def ask(self, request: Request) -> Reply:
        messages, listener = to_messages(request.messages), _Listener()
        value = {"messages": messages} if isinstance(self.runnable, Pregel) else messages
        inherited = ensure_config().get("callbacks")
        config = merge_configs(
            {"callbacks": inherited}, config_for(request), {"callbacks": [listener]}
        )
        try:
            message = to_message(await call(self.runnable, value, config))
        except (ModelError, GraphBubbleUp):
            raise
        except Exception as error:
            fault = classify(error, self.name)
            if isinstance(fault, TryAgain):
                raise ModelError(f"{self.name} failed: {fault}", "unavailable") from None
            raise fault from None
        flaw = _flaw(message, end_expected=False) or listener.flaw_in(message.text)
        return to_reply(message, request)._replace(flaw=flaw, cut_off=flaw == CUT_OFF)
