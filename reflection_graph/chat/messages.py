"""Turn a list of messages into a task, and a result into one reply."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolCall,
    ToolMessage,
)

from reflection_graph.checks.phrases import count_occurrences
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.policy import halted
from reflection_graph.prompts import RECENT_CHARS, Conversation, joined
from reflection_graph.state import MAX_CHARS, Usage, require_size

# A reply carries no more of the result than this, because the rounds hold the rejected drafts.
VERDICT_KEYS = [
    "approved",
    "approved_by",
    "stop_reason",
    "critique",
    "iterations",
    "usage",
    "error",
    "skipped",
    "parsed",
    "query_rows",
    "doubts",
]
MAX_ARGUMENT_CHARS = 200
_OPENING_TURN = "(The conversation begins.)"  # Some servers want the user to speak first.


def build_task(messages: Sequence[BaseMessage]) -> tuple[dict[str, Any], Conversation]:
    """Return the graph's input for the user's last turn, and the conversation before that turn.

    Tool results become the input's documents.
    """
    up_to_request = messages[: find_last_request(messages) + 1]
    *earlier_turns, task = _merge_into_turns(up_to_request)
    user_turns = earlier_turns[::2]
    assistant_turns = earlier_turns[1::2]
    exchanges = tuple(zip(user_turns, assistant_turns, strict=True))
    system_texts = [
        _extract_text(message) for message in messages if isinstance(message, SystemMessage)
    ]
    graph_input = {"task": task, "documents": _collect_tool_results(messages)}
    return graph_input, Conversation(joined(*system_texts), exchanges)


def find_last_request(messages: Sequence[BaseMessage]) -> int:
    """Return the index of the user's last message, or raise SetupError if it cannot be answered."""
    supported_types = (HumanMessage, AIMessage, SystemMessage, ToolMessage)
    if messages and not isinstance(messages[-1], supported_types):
        raise SetupError(
            "A message must be a HumanMessage, AIMessage, SystemMessage or ToolMessage."
        )
    indices = [index for index, message in enumerate(messages) if isinstance(message, HumanMessage)]
    if indices:
        request = messages[indices[-1]]
        _require_only_text(request)
        if _extract_text(request).strip():
            return indices[-1]
    raise SetupError("There is nothing to answer. Add a message from the user, with text.")


def build_reply(text: str, result: Mapping[str, Any]) -> AIMessage:
    """Return `text` as a message that carries the verdict and the usage of a run's result."""
    verdict = {key: result[key] for key in VERDICT_KEYS}
    verdict["sources"] = [source for source in result["sources"] if source["cited"]]
    input_tokens = result["usage"]["input_tokens"]
    output_tokens = result["usage"]["output_tokens"]
    usage: dict[str, Any] = {
        "input_tokens": input_tokens,
        "output_tokens": output_tokens,
        "total_tokens": input_tokens + output_tokens,
    }
    cache_counts = {
        "cache_read": result["usage"]["cached_tokens"],
        "cache_creation": result["usage"]["cache_write_tokens"],
    }
    if any(cache_counts.values()):
        usage["input_token_details"] = cache_counts
    return AIMessage(text, response_metadata={"reflection": verdict}, usage_metadata=usage)


def build_unjudged_reply(text: str, error: ReflectionError, usage: Usage) -> AIMessage:
    """Return an agent's own answer as a reply, marked as not judged because of `error`."""
    result = {
        **dict.fromkeys(VERDICT_KEYS),
        "approved": False,
        "approved_by": [],
        "critique": "Not judged.",
        "iterations": 1,
        "usage": usage,
        "query_rows": [],
        "doubts": [],
        "sources": [],
        **halted(error),
    }
    return build_reply(text, result)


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


def _extract_text(message: BaseMessage) -> str:
    """Return a message's text, with a note in place of anything that cannot be used.

    This never raises: a refused message stays in its thread, and must not block the next one.
    """
    if isinstance(message, AIMessage):
        return message.text
    parts = []
    for block in message.content_blocks:
        text = block.get("text")
        if isinstance(text, str):
            parts.append(text)
        elif block["type"] == "non_standard" and isinstance(message, ToolMessage):
            parts.append(json.dumps(block["value"], ensure_ascii=False, default=str))
        else:
            parts.append(f"[{block['type']} left out]")
    if sum(len(part) for part in parts) > MAX_CHARS:
        return "[long text left out]"
    return joined(*parts)


def _merge_into_turns(messages: Sequence[BaseMessage]) -> list[str]:
    """Return the texts of turns that alternate between user and assistant, the user's first."""
    turns: list[list[str]] = []
    last_was_user = False
    for message in messages:
        if not isinstance(message, HumanMessage | AIMessage):
            continue
        text = _extract_text(message).strip()
        if not text:
            continue
        is_user = isinstance(message, HumanMessage)
        if not turns and not is_user:
            turns.append([_OPENING_TURN])
            last_was_user = True
        if is_user != last_was_user:
            turns.append([])
        turns[-1].append(text)
        last_was_user = is_user
    return [joined(*texts) for texts in turns]


def _collect_tool_results(messages: Sequence[BaseMessage]) -> list[str]:
    """Return the tool results of this turn, and the latest of earlier turns, each under its call."""
    calls_by_id: dict[str | None, str] = {}
    trusted_texts: list[str] = []  # what anyone but the model has said so far
    earlier_results: list[str] = []
    current_results: list[str] = []
    for message in messages:
        if isinstance(message, AIMessage):
            for call in message.tool_calls:
                calls_by_id[call["id"]] = _format_tool_call(call, trusted_texts)
            continue
        text = _extract_text(message)
        trusted_texts.append(text)
        if isinstance(message, HumanMessage):
            earlier_results += current_results
            current_results = []
        elif isinstance(message, ToolMessage):
            tool = calls_by_id.get(message.tool_call_id, message.name or "")
            verb = "failed" if message.status == "error" else "returned"
            current_results.append(f"The tool {tool} {verb}:\n{text}")
    # Without a limit on earlier turns, one large result would overflow every later prompt.
    return _keep_latest(earlier_results, RECENT_CHARS) + current_results


def _keep_latest(texts: list[str], max_chars: int) -> list[str]:
    """Return as many texts from the end of the list as fit into `max_chars` together."""
    kept = []
    size = 0
    for text in reversed(texts):
        size += len(text)
        if size > max_chars:
            break
        kept.append(text)
    return kept[::-1]


def _format_tool_call(call: ToolCall, trusted_texts: list[str]) -> str:
    """Format a call as "name(key=value)", with only the arguments that occur in `trusted_texts`.

    The call becomes part of a document, where an argument that the model made up would be a fact.
    """
    arguments = [
        f"{name}={value}"
        for name, value in call["args"].items()
        if _is_quoted_from(str(value), trusted_texts)
    ]
    return f"{call['name']}({', '.join(arguments)})"


def _is_quoted_from(argument: str, texts: list[str]) -> bool:
    has_usable_length = 0 < len(argument.strip()) < MAX_ARGUMENT_CHARS
    return has_usable_length and any(count_occurrences(argument, text) for text in texts)
