"""What of a model's messages enters the agent's history, and so its stream.

Text that nobody has judged does not. Nor does thinking that was done in view of anything which the
history lacks: Claude binds a thinking block to all that came before it, and refuses the whole
request if that has changed. While the turn lasts, the model gets its messages back as it wrote them.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage

from reflection_graph.apps.chat.content import is_from_user

Block = str | dict[str, Any]
AS_WRITTEN = "unsent_content"  # the key in `response_metadata` of a message that was changed


def for_history(
    written: Sequence[BaseMessage], answer: BaseMessage | None, *, has_diverged: bool
) -> Iterator[BaseMessage]:
    """The messages with no text but that of the `answer`.

    `has_diverged` says that the model has already seen something that is not in the history.
    """
    for message in written:
        if not isinstance(message, AIMessage):
            yield message
            continue
        kept: list[Block] = []
        for block in _blocks_of(message):
            if message is not answer and _is_text(block):
                has_diverged = True
                kept += _emptied(block)
            elif not (has_diverged and _is_bound_thinking(block)):
                kept.append(block)
        if kept == _blocks_of(message):
            yield message
            continue
        metadata = message.response_metadata | {AS_WRITTEN: message.content}
        yield message.model_copy(update={"content": kept or "", "response_metadata": metadata})


def for_model(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The messages, with those of the present turn as they were written."""
    requests = [index for index, message in enumerate(messages) if is_from_user(message)]
    start = max(requests, default=0)
    return [*messages[:start], *map(_as_written, messages[start:])]


def without_thinking(message: AnyMessage) -> AnyMessage:
    if isinstance(message.content, str):
        return message
    blocks = [block for block in message.content if not _is_bound_thinking(block)]
    return message.model_copy(update={"content": blocks})


def _as_written(message: AnyMessage) -> AnyMessage:
    if AS_WRITTEN not in message.response_metadata:
        return message
    return message.model_copy(update={"content": message.response_metadata[AS_WRITTEN]})


def _blocks_of(message: BaseMessage) -> list[Block]:
    return [message.content] if isinstance(message.content, str) else message.content


def _is_text(block: Block) -> bool:
    if isinstance(block, str):
        return bool(block)
    return block.get("type") == "text" and bool(block.get("text"))


def _emptied(block: Block) -> list[Block]:
    """A block with an id stays, as OpenAI refuses reasoning that has lost the item after it."""
    if isinstance(block, str) or "id" not in block:
        return []
    return [{"type": "text", "text": "", "id": block["id"]}]


def _is_bound_thinking(block: Block) -> bool:
    """Claude's thinking, as Anthropic, Bedrock or LangChain's standard blocks spell it."""
    if isinstance(block, str):
        return False
    kind = block.get("type")
    if kind == "non_standard":
        return _is_bound_thinking(block["value"])
    is_signed = kind == "reasoning" and "signature" in block.get("extras", {})
    return is_signed or kind in ("thinking", "redacted_thinking", "reasoning_content")
