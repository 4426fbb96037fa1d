"""A scripted chat model, to test the logic around a model but not the quality of answers."""

import json
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import regex
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from pydantic import PrivateAttr

ScriptedReply = str | dict[str, Any] | AIMessage | Exception | Callable[[list[BaseMessage]], Any]
# A reply is streamed a word at a time: "Green tea." comes as "Green " and "tea.".
_STREAM_CHUNK = regex.compile(r"\S+\s*|\s+")


class ScriptedModel(BaseChatModel):
    """Gives its replies in order, then repeats the last. `prompts` holds what it was asked.

    A reply is a string, a dict (sent as JSON), a message, an exception to raise, or a function
    from the messages to one of those.
    """

    _replies: list[ScriptedReply] = PrivateAttr()
    _prompts: list[list[BaseMessage]] = PrivateAttr(default_factory=list)
    _lock: threading.Lock = PrivateAttr(default_factory=threading.Lock)

    def __init__(self, replies: Sequence[ScriptedReply], **fields: Any) -> None:
        super().__init__(**fields)
        if not replies or isinstance(replies, str):
            raise ValueError("replies must be a list with at least one reply")
        self._replies = list(replies)

    @property
    def prompts(self) -> list[str]:
        """The prompt of each call so far, with its messages joined by blank lines."""
        return ["\n\n".join(message.text for message in prompt) for prompt in self._prompts]

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> "ScriptedModel":
        """It can be an agent's model. To call a tool, script a message with `tool_calls`."""
        return self

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def _next(self, messages: list[BaseMessage]) -> AIMessage:
        """Record the prompt, and return the next reply as a message. An exception is raised."""
        with self._lock:
            calls_so_far = len(self._prompts)
            last_index = len(self._replies) - 1
            reply = self._replies[min(calls_so_far, last_index)]
            self._prompts.append(messages)
        if callable(reply):
            reply = reply(messages)
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, AIMessage):
            return reply.model_copy()
        if isinstance(reply, str):
            return AIMessage(reply)
        return AIMessage(json.dumps(reply))

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        reply = self._next(messages)
        return ChatResult(generations=[ChatGeneration(message=reply)])

    def _stream(
        self, messages: list[BaseMessage], *args: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        reply = self._next(messages)
        for chunk in _STREAM_CHUNK.findall(reply.text):
            yield ChatGenerationChunk(message=AIMessageChunk(content=chunk))
        # As with a real provider, the finish reason and the usage come in the last chunk.
        metadata = reply.model_dump(
            include={"response_metadata", "additional_kwargs", "usage_metadata", "tool_calls"}
        )
        yield ChatGenerationChunk(message=AIMessageChunk(content="", **metadata))
