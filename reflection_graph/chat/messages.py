"""From a list of messages to a task, and from a result to one reply."""

import json
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)

from reflection_graph.errors import SetupError
from reflection_graph.prompts import Conversation, joined
from reflection_graph.state import MAX_CHARS, require_size

# No more of the result than this: the rounds hold the drafts that were rejected.
VERDICT = ["approved", "approved_by", "stop_reason", "critique", "iterations", "usage", "error"]
VERDICT += ["skipped", "parsed", "query_rows"]
_OPENING = "(The conversation begins.)"  # some servers want the user to speak first


def _text(message: BaseMessage, strict: bool = False) -> str:
    """A message that was refused stays in its thread, where it must not block the next one."""
    if isinstance(message, AIMessage):
        return message.text
    parts = []
    for block in message.content_blocks:
        if isinstance(words := block.get("text"), str):
            parts.append(words)
        elif strict:
            raise SetupError(
                f"A message holds content of the type {block['type']!r}, and only text can be "
                "judged. Send what it says as text."
            )
        else:
            parts.append(f"[{block['type']} left out]")
    if strict:
        require_size("The message", sum(map(len, parts)))
    return joined(*parts) if sum(map(len, parts)) <= MAX_CHARS else "[long text left out]"


def _tool_results(messages: Sequence[BaseMessage]) -> list[str]:
    """Each under its call, without which "18" says nothing."""
    calls: dict[str | None, str] = {}
    results = []
    for message in messages:
        for call in message.tool_calls if isinstance(message, AIMessage) else ():
            arguments = json.dumps(call["args"], ensure_ascii=False, default=str)
            calls[call["id"]] = f"{call['name']} {arguments}"
        if isinstance(message, ToolMessage):
            how = "failed" if message.status == "error" else "returned"
            tool = calls.get(message.tool_call_id, message.name or "")
            results.append(f"The tool {tool} {how}:\n{_text(message)}")
    return results


def last_request(messages: Sequence[BaseMessage]) -> int:
    """The place of the user's last message, if it can be answered."""
    known = (HumanMessage, AIMessage, SystemMessage, ToolMessage)
    if messages and not isinstance(messages[-1], known):
        raise SetupError("A message's role must be user, assistant, system or tool.")
    asked = [place for place, message in enumerate(messages) if isinstance(message, HumanMessage)]
    if not asked or not _text(messages[asked[-1]], strict=True).strip():
        raise SetupError("There is nothing to answer. Add a message from the user, with text.")
    return asked[-1]


def as_task(messages: Sequence[BaseMessage]) -> tuple[dict[str, Any], Conversation]:
    """The loop's input, for the user's last words; and what came before those."""
    spoken = [
        (isinstance(message, HumanMessage), words)
        for message in messages[: last_request(messages) + 1]
        if isinstance(message, HumanMessage | AIMessage) and (words := _text(message).strip())
    ]
    turns = [_OPENING] if not spoken[0][0] else []
    turns += [joined(*(words for _, words in own)) for _, own in groupby(spoken, lambda x: x[0])]
    *earlier, task = turns
    system = joined(*(_text(x) for x in messages if isinstance(x, SystemMessage)))
    conversation = Conversation(system, tuple(zip(earlier[::2], earlier[1::2], strict=True)))
    return {"task": task, "documents": _tool_results(messages)}, conversation


def as_reply(text: str, result: Mapping[str, Any]) -> AIMessage:
    verdict = {key: result[key] for key in VERDICT}
    verdict["sources"] = [source for source in result["sources"] if source["cited"]]
    read, written = result["usage"]["input_tokens"], result["usage"]["output_tokens"]
    usage = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    return AIMessage(text, response_metadata={"reflection": verdict}, usage_metadata=usage)
