"""A chain, an agent or any other Runnable as a Model."""

from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import Runnable
from langchain_core.runnables.config import ensure_config, merge_configs
from langgraph.errors import GraphBubbleUp
from langgraph.pregel import Pregel

from reflection_graph.errors import ModelError
from reflection_graph.models.base import (
    EFFORT_NOT_SENT,
    FailedAfterSpending,
    Model,
    Reply,
    Request,
    TryAgain,
)
from reflection_graph.models.chat import build_call_config, invoke_runnable, to_langchain_messages
from reflection_graph.models.configured import find_model_name
from reflection_graph.models.faults import classify_error
from reflection_graph.models.replies import (
    BROKEN_OFF,
    Flaw,
    find_flaw,
    lacks_finish_reason,
    to_message,
    to_reply,
    with_flaw,
)
from reflection_graph.models.usage import TokenCounts, add_up, count_tokens


class RunnableModel(Model):
    """Calls a Runnable, and never asks for a retry, because an agent's tools have side effects."""

    def __init__(self, runnable: Runnable[Any, Any]) -> None:
        self.runnable = runnable
        self.name = find_model_name(runnable)

    async def ask(self, request: Request) -> Reply:
        if request.reasoning_effort:
            self.warn_once(EFFORT_NOT_SENT)
        recorder = _FlawRecorder()
        counter = _TokenCounter()
        try:
            message = await self._invoke(request, [recorder, counter])
            reply = to_reply(message, request)
        except ModelError as error:
            if not counter.calls:
                raise
            raise FailedAfterSpending(error, counter.count_into(Reply(""))) from None
        flaw = _find_flaw_or_missing_reason(message, reason_required=False)
        if flaw is None:
            flaw = recorder.find_flaw_behind(message.text)
        return with_flaw(counter.count_into(reply), flaw)

    async def _invoke(self, request: Request, handlers: list[BaseCallbackHandler]) -> BaseMessage:
        """Call the Runnable with `handlers` added to the caller's callbacks."""
        messages = to_langchain_messages(request.messages)
        is_graph = isinstance(self.runnable, Pregel)
        runnable_input = {"messages": messages} if is_graph else messages
        inherited_callbacks = ensure_config().get("callbacks")
        config = merge_configs(
            {"callbacks": inherited_callbacks}, build_call_config(request), {"callbacks": handlers}
        )
        try:
            return to_message(await invoke_runnable(self.runnable, runnable_input, config))
        except (ModelError, GraphBubbleUp):
            raise
        except Exception as error:
            fault = classify_error(error, self.name)
            if isinstance(fault, TryAgain):
                raise ModelError(f"{self.name} failed: {fault}", "unavailable") from None
            raise fault from None


class _TokenCounter(BaseCallbackHandler):
    """Counts the tokens of every model call inside a Runnable, such as each step of an agent."""

    run_inline = True

    def __init__(self) -> None:
        self.calls: list[TokenCounts] = []
        self._prompt_by_run: dict[UUID, str] = {}

    def on_llm_start(
        self, serialized: dict[str, Any], prompts: list[str], *, run_id: UUID, **details: Any
    ) -> None:
        # LangChain reports a chat model's start here too, as `on_chat_model_start` is not defined.
        self._prompt_by_run[run_id] = "\n".join(prompts)

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        if not response.generations or not response.generations[0]:
            return
        generation = response.generations[0][0]
        message = getattr(generation, "message", None) or AIMessage(generation.text)
        prompt = self._prompt_by_run.pop(run_id, "")
        self.calls.append(count_tokens(message, Request([("user", prompt)])))

    def count_into(self, reply: Reply) -> Reply:
        """Return the reply with the tokens of all the calls that were seen.

        A reply that reports more keeps its own counts, since a remote agent's calls are not seen.
        """
        total = add_up(self.calls)
        seen_tokens = total.input_tokens + total.output_tokens
        reported_tokens = 0 if reply.estimated else reply.input_tokens + reply.output_tokens
        if seen_tokens <= reported_tokens:
            return reply
        return reply._replace(**total._asdict())


class _FlawRecorder(BaseCallbackHandler):
    """Records how the models inside a Runnable end their replies, which an output parser hides."""

    run_inline = True

    def __init__(self) -> None:
        self._provider_by_run: dict[UUID, object] = {}
        self._flaw_by_text: dict[str, Flaw | None] = {}

    def on_chat_model_start(self, *_: Any, run_id: UUID, **details: Any) -> None:
        # The provider is noted at the start, because Ollama's reply names it only in the last
        # event of a stream, which a broken stream lacks.
        metadata = details.get("metadata") or {}
        self._provider_by_run[run_id] = metadata.get("ls_provider")

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **details: Any) -> None:
        if not response.generations or not response.generations[0]:
            return
        generation = response.generations[0][0]
        if isinstance(generation, ChatGeneration):
            is_ollama = self._provider_by_run.get(run_id) == "ollama"
            flaw = _find_flaw_or_missing_reason(generation.message, reason_required=is_ollama)
            self._flaw_by_text[generation.message.text.strip()] = flaw

    def find_flaw_behind(self, answer: str) -> Flaw | None:
        """Return the flaw of the inner reply that the Runnable's answer was made from.

        That is the reply with the same text, or else the last reply if the answer contains it.
        """
        text = answer.strip()
        if text in self._flaw_by_text:
            return self._flaw_by_text[text]
        last_text = next(reversed(self._flaw_by_text), "")
        if last_text and last_text in text:
            return self._flaw_by_text[last_text]
        return None


def _find_flaw_or_missing_reason(message: BaseMessage, *, reason_required: bool) -> Flaw | None:
    """Find the message's flaw. As there is no retry, a missing finish reason is a flaw too."""
    if lacks_finish_reason(message, required=reason_required):
        return Flaw(BROKEN_OFF.format("no reason given"))
    return find_flaw(message)
