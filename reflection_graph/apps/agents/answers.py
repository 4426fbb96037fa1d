"""Read an agent's final answer from its model's response, and put the loop's reply in its place."""

from typing import Any, NamedTuple

from langchain.agents.middleware import ModelResponse
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.messages.ai import add_usage
from pydantic_core import to_json

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.models.base import Reply
from reflection_graph.models.reasoning import strip_reasoning
from reflection_graph.models.replies import flaw_of

# How models begin a tool call, which shows as text if their server does not parse it.
_TOOL_CALL = lazy_pattern(r"\s*(?:<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\])")
_NO_ANSWER = "The reply is a tool call that the model's server did not read. Answer in words."


class Answer(NamedTuple):
    """A response with which the agent's turn would end."""

    response: ModelResponse[Any]
    message: AIMessage  # the last that the model wrote

    @classmethod
    def find(cls, response: ModelResponse[Any]) -> "Answer | None":
        written = written_in(response)
        if not written:
            return None
        last = written[-1]
        calls_a_tool = bool(last.tool_calls or last.invalid_tool_calls)
        is_final = response.structured_response is not None or not calls_a_tool
        return cls(response, last) if is_final else None

    @property
    def is_structured(self) -> bool:
        return self.response.structured_response is not None

    @property
    def is_refusal(self) -> bool:
        return any(block["type"] == "refusal" for block in self.message.content_blocks)

    @property
    def why_no_answer(self) -> str | None:
        """Other middleware looks for a refusal or a pause, so no draft may take their place."""
        if self.is_refusal:
            return "The model refused the task."
        metadata = self.message.response_metadata
        if (
            metadata.get("finish_state") == "suspended"
            or metadata.get("stop_reason") == "pause_turn"
        ):
            return "The model has paused its turn."
        return None

    @property
    def first_draft(self) -> Reply:
        if self.is_structured:
            return Reply(as_json(self.response.structured_response))
        text = strip_reasoning(self.message.text, "")
        return Reply(text, _NO_ANSWER if _TOOL_CALL.match(text) else flaw_of(self.message))

    def with_verdict_of(self, reply: AIMessage) -> ModelResponse[Any]:
        """The response as it came. The verdict is also on a tool message that follows the answer."""
        *earlier, last = (
            self._merged(self.message, reply) if message is self.message else message
            for message in self.response.result
        )
        if isinstance(last, ToolMessage):
            metadata = last.response_metadata | reply.response_metadata
            last = last.model_copy(update={"response_metadata": metadata})
        return ModelResponse([*earlier, last], self.response.structured_response)

    def replaced_by(self, reply: AIMessage, structured: Any = None) -> ModelResponse[Any]:
        earlier: list[BaseMessage] = self.response.result[
            : self.response.result.index(self.message)
        ]
        return ModelResponse([*earlier, self._merged(reply, reply)], structured)

    def _merged(self, kept: AIMessage, reply: AIMessage) -> AIMessage:
        changes = {
            "name": self.message.name,
            "response_metadata": kept.response_metadata | reply.response_metadata,
            "usage_metadata": add_usage(self.message.usage_metadata, reply.usage_metadata),
        }
        return kept.model_copy(update=changes)


def written_in(response: ModelResponse[Any]) -> list[AIMessage]:
    """The messages that the model wrote."""
    return [message for message in response.result if isinstance(message, AIMessage)]


def say_too(message: AIMessage, text: str) -> None:
    """Add a text to a message that has none, and keep its other blocks."""
    if isinstance(message.content, str):
        message.content = text
    else:
        message.content = [*message.content, {"type": "text", "text": text}]


def as_json(structured: object) -> str:
    return to_json(structured, indent=2, serialize_unknown=True).decode()
