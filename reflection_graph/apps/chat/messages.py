"""Turn a list of messages into a task."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)

from reflection_graph.apps.chat.content import extract_text, is_from_user
from reflection_graph.apps.chat.tool_results import collect_tool_results
from reflection_graph.documents.limits import require_size
from reflection_graph.errors import SetupError
from reflection_graph.prompts import Conversation, joined

_OPENING_TURN = "(The conversation begins.)"  # Some servers want the user to speak first.


def build_task(messages: Sequence[BaseMessage]) -> tuple[dict[str, Any], Conversation]:
    """Return the graph's input for the user's last turn, and the conversation before that turn.

    Tool results become the input's documents. What middleware wrote in the user's place, such as a
    summary, counts as an earlier answer: it is context, and no fact.
    """
    up_to_request = messages[: find_last_request(messages) + 1]
    *earlier_turns, task = _merge_into_turns(up_to_request)
    user_turns = earlier_turns[::2]
    assistant_turns = earlier_turns[1::2]
    exchanges = tuple(zip(user_turns, assistant_turns, strict=True))
    system_texts = [
        extract_text(message) for message in messages if isinstance(message, SystemMessage)
    ]
    graph_input = {"task": task, "documents": collect_tool_results(messages)}
    return graph_input, Conversation(joined(*system_texts), exchanges)


def find_last_request(messages: Sequence[BaseMessage]) -> int:
    """Return the index of the user's last message, or raise SetupError if it cannot be answered."""
    supported_types = (HumanMessage, AIMessage, SystemMessage, ToolMessage)
    if messages and not isinstance(messages[-1], supported_types):
        raise SetupError(
            "A message must be a HumanMessage, AIMessage, SystemMessage or ToolMessage."
        )
    indices = [index for index, message in enumerate(messages) if is_from_user(message)]
    if indices:
        request = messages[indices[-1]]
        _require_only_text(request)
        if extract_text(request).strip():
            return indices[-1]
    raise SetupError("There is nothing to answer. Add a message from the user, with text.")


def _require_only_text(message: BaseMessage) -> None:
    """Refuse a message that holds anything but text, such as an image, or too much text."""
    size = 0
    for block in message.content_blocks:
        text = block.get("text")
        if not isinstance(text, str):
            raise SetupError(
                f"A message holds content of the type {block['type']!r}, and only text can be "
                "judged. Send what it says as text."
            )
        size += len(text)
    require_size("The message", size)


def _merge_into_turns(messages: Sequence[BaseMessage]) -> list[str]:
    """Return the texts of turns that alternate between user and assistant, the user's first."""
    turns: list[list[str]] = []
    last_was_user = False
    for message in messages:
        if not isinstance(message, HumanMessage | AIMessage):
            continue
        text = extract_text(message).strip()
        if not text:
            continue
        is_user = is_from_user(message)
        if not turns and not is_user:
            turns.append([_OPENING_TURN])
            last_was_user = True
        if is_user != last_was_user:
            turns.append([])
        turns[-1].append(text)
        last_was_user = is_user
    return [joined(*texts) for texts in turns]
