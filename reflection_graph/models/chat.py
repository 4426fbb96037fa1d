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

_ROLES = {"system": SystemMessage, "user": HumanMessage, "assistant": AIMessage}


def to_messages(messages: list[Message]) -> list[BaseMessage]:
    return [_ROLES[role](text) for role, text in messages]


def config_for(request: Request) -> RunnableConfig:
    named = RunnableConfig(run_name=request.name)
    return named if request.is_draft else {**named, "tags": [TAG_NOSTREAM]}


@contextmanager
def unstreamed(*, at_all: bool = False) -> Iterator[None]:
    """Keep a model that the user's own code calls out of the stream of drafts.

    The tag does not hold for `astream_events`, or for what a graph within puts out. So `at_all`
    takes away the handlers that stream, and leaves those that trace.
    """
    config = var_child_runnable_config.get() or {}
    if isinstance(callbacks := config.get("callbacks"), BaseCallbackManager):
        callbacks = callbacks.copy()
        callbacks.add_tags([TAG_NOSTREAM], inherit=True)
        for handler in [*callbacks.inheritable_handlers] if at_all else ():
            if hasattr(handler, "tap_output_aiter"):
                callbacks.remove_handler(handler)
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
