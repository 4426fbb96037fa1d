"""Any LangChain chat model or Runnable as a Model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp
from langgraph.pregel import Pregel

from reflection_graph.concurrency import caller_is_sync, in_thread
from reflection_graph.errors import ModelError
from reflection_graph.models.base import Message, Model, Reply, Request, TryAgain
from reflection_graph.models.faults import classify
from reflection_graph.models.reasoning import without_reasoning

_ROLES = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}
_LIMIT_FIELDS = ("max_tokens", "max_output_tokens", "num_predict", "max_new_tokens")
CUT_OFF = "The answer was cut off at the output limit. Write a shorter one that is complete."
_FLAWS = {
    **dict.fromkeys(["length", "max_tokens", "model_context_window_exceeded"], CUT_OFF),
    **dict.fromkeys(["content_filter", "safety"], "The answer was stopped by a content filter."),
    "refusal": "The model refused the task.",
}


def to_messages(messages: list[Message]) -> list[BaseMessage]:
    return [_ROLES[role](text) for role, text in messages]


def config_for(request: Request) -> RunnableConfig | None:
    return None if request.is_draft else {"tags": [TAG_NOSTREAM]}


@contextmanager
def unstreamed() -> Iterator[None]:
    """Keep a model that the user's own code calls out of the stream of drafts."""
    config = var_child_runnable_config.get() or {}
    if isinstance(callbacks := config.get("callbacks"), BaseCallbackManager):
        callbacks = callbacks.copy()
        callbacks.add_tags([TAG_NOSTREAM], inherit=True)
    token = var_child_runnable_config.set({**config, "callbacks": callbacks})
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


async def call(runnable: Runnable[Any, Any], value: Any, config: Any, **options: Any) -> Any:
    """Call a user's object in the way that its owner called us: it may support no other."""
    if caller_is_sync.get():
        return await in_thread(runnable.invoke, value, config, **options)
    return await runnable.ainvoke(value, config, **options)


def to_reply(answer: Any, request: Request) -> Reply:
    if isinstance(answer, dict) and "messages" in answer:
        answer = answer["messages"]
    if isinstance(answer, list) and answer:
        answer = answer[-1]
    if isinstance(answer, str):
        answer = AIMessage(answer)
    if not isinstance(answer, BaseMessage):
        raise ModelError(f"The model returned a {type(answer).__name__}, not a message or text.")
    whole = str(answer.text).encode(errors="replace").decode()
    text = without_reasoning(whole, request.text)
    ends = ("finish_reason", "stop_reason", "done_reason", "normalized_finish_reason")
    reasons = [str(answer.response_metadata.get(key)).lower() for key in ends]
    flaw = next((_FLAWS[reason] for reason in reasons if reason in _FLAWS), None)
    if refusal := answer.additional_kwargs.get("refusal"):
        flaw = f"The model refused the task: {refusal}"
    usage = getattr(answer, "usage_metadata", None)
    if usage and usage["total_tokens"]:
        return Reply(text, flaw, usage["input_tokens"], usage["output_tokens"])
    written = len(whole.encode()) // 4 + 1
    read = len(request.text.encode(errors="replace")) // 4 + 1
    return Reply(text, flaw, read, min(written, request.max_tokens or written), estimated=True)


class ChatModel(Model):
    def __init__(self, runnable: Runnable[Any, Any], name: str | None = None) -> None:
        self.runnable = runnable
        own = getattr(runnable, "model_name", None) or getattr(runnable, "model", None)
        self.name = name or (own if isinstance(own, str) else runnable.get_name())

    async def ask(self, request: Request) -> Reply:
        runnable = self.runnable
        is_chat = isinstance(runnable, BaseChatModel)
        if isinstance(runnable, BaseChatModel) and (most := request.max_tokens):
            own = vars(runnable)
            limits = {name: min(most, own[name] or most) for name in _LIMIT_FIELDS if name in own}
            runnable = runnable.model_copy(update=limits) if limits else runnable
        messages = to_messages(request.messages)
        value = {"messages": messages} if isinstance(runnable, Pregel) else messages
        try:
            return to_reply(await call(runnable, value, config_for(request)), request)
        except (ModelError, GraphBubbleUp):
            raise
        except Exception as error:
            fault = classify(error, self.name)
        # An agent's tools have side effects, and a client that retries has done so already.
        if isinstance(fault, TryAgain) and (not is_chat or getattr(runnable, "max_retries", None)):
            raise ModelError(f"{self.name} failed: {fault}", "unavailable")
        raise fault
