"""A scripted chat model, for testing logic. It says nothing about quality."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import regex
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import PrivateAttr

Line = str | dict[str, Any] | AIMessage | Exception | Callable[[list[BaseMessage]], Any]


class ScriptedModel(BaseChatModel):
    """Gives its replies in order, then repeats the last. `prompts` holds what it was asked.

    A reply is a string, a dict (sent as JSON), a message, an exception to raise, or a function
    from the messages to one of those.
    """

    _replies: list[Line] = PrivateAttr()
    _prompts: list[list[BaseMessage]] = PrivateAttr(default_factory=list)
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(self, replies: Sequence[Line], **fields: Any) -> None:
        super().__init__(**fields)
        if not replies or isinstance(replies, str):
            raise ValueError("replies must be a list with at least one reply")
        self._replies = list(replies)

    @property
    def prompts(self) -> list[str]:
        return ["\n\n".join(message.text for message in asked) for asked in self._prompts]

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _next(self, messages: list[BaseMessage]) -> AIMessage:
        with self._lock:
            reply = self._replies[min(len(self._prompts), len(self._replies) - 1)]
            self._prompts.append(messages)
        if callable(reply):
            reply = reply(messages)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, AIMessage):
            return reply.model_copy()
        return AIMessage(reply if isinstance(reply, str) else json.dumps(reply))

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._next(messages))])

    def _stream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        reply = self._next(messages)
        for piece in regex.findall(r"\S+\s*|\s+", reply.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=piece))
        rest = reply.model_dump(
            include={"response_metadata", "additional_kwargs", "usage_metadata"}
        )
        yield ChatGenerationChunk(message=AIMessageChunk(content="", **rest))
