"""Calling LangChain objects: their messages, their streams, and sync or async."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import BaseCallbackManager
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM

from reflection_graph.concurrency import caller_is_sync, in_thread
from reflection_graph.models.base import Message, Request

_MESSAGE_CLASSES = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}


def to_langchain_messages(messages: list[Message]) -> list[BaseMessage]:
    return [_MESSAGE_CLASSES[role](text) for role, text in messages]


def build_call_config(request: Request) -> RunnableConfig:
    """Name the call in traces, and keep it out of the caller's stream unless it is a draft."""
    config = RunnableConfig(run_name=request.name)
    if not request.is_draft:
        config["tags"] = [TAG_NOSTREAM]
    return config


@contextmanager
def suppress_streaming(*, remove_handlers: bool = False) -> Iterator[None]:
    """Keep any model that the user's own code calls in this block out of the stream of drafts.

    This is done with LangGraph's no-stream tag. The tag has no effect on `astream_events`, or
    on the output of a nested graph. To silence those too, `remove_handlers` removes the callback
    handlers that stream, and leaves those that trace.
    """
    config = var_child_runnable_config.get() or {}
    callbacks = config.get("callbacks")
    if isinstance(callbacks, BaseCallbackManager):
        callbacks = callbacks.copy()
        callbacks.add_tags([TAG_NOSTREAM], inherit=True)
        if remove_handlers:
            _remove_streaming_handlers(callbacks)
    token = var_child_runnable_config.set({**config, "callbacks": callbacks})
    try:
        yield
    finally:
        var_child_runnable_config.reset(token)


def _remove_streaming_handlers(callbacks: BaseCallbackManager) -> None:
    for handler in list(callbacks.inheritable_handlers):
        # Of LangChain's handlers, only those that stream have this method.
        if hasattr(handler, "tap_output_aiter"):
            callbacks.remove_handler(handler)


async def invoke_runnable(
    runnable: Runnable[Any, Any], value: Any, config: Any, **options: Any
) -> Any:
    """Invoke a user's Runnable synchronously if the graph was, and asynchronously otherwise.

    The Runnable may support only the way in which its owner runs the graph.
    """
    if caller_is_sync.get():
        return await in_thread(runnable.invoke, value, config, **options)
    return await runnable.ainvoke(value, config, **options)
