"""From a list of messages to a task, and from a result to one reply."""

import json
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    ToolMessage,
)

from reflection_graph.checks.phrases import occurrences
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.policy import halted
from reflection_graph.prompts import RECENT_CHARS, Conversation, joined
from reflection_graph.state import MAX_CHARS, Usage, require_size

# No more of the result than this: the rounds hold the drafts that were rejected.
VERDICT = ["approved", "approved_by", "stop_reason", "critique", "iterations", "usage", "error"]
VERDICT += ["skipped", "parsed", "query_rows"]
ARGUMENT_CHARS = 200
_OPENING = "(The conversation begins.)"  # some servers want the user to speak first


def _text(message: BaseMessage, strict: bool = False) -> str:
    """A message that was refused stays in its thread, where it must not block the next one."""
    if isinstance(message, AIMessage):
        return message.text
    parts = []
    for block in message.content_blocks:
        if isinstance(words := block.get("text"), str):
            parts.append(words)
        elif block["type"] == "non_standard" and isinstance(message, ToolMessage):
            parts.append(json.dumps(block["value"], ensure_ascii=False, default=str))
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
    """Each under its call. An argument that the model made up is left out, or it would be a fact."""
    calls: dict[str | None, str] = {}
    known, results, asked = list[str](), list[str](), 0
    for message in messages:
        if isinstance(message, AIMessage):
            for call in message.tool_calls:
                given = (f"{name}={x}" for name, x in call["args"].items() if _is_in(str(x), known))
                calls[call["id"]] = f"{call['name']}({', '.join(given)})"
            continue
        known.append(words := _text(message))
        if isinstance(message, HumanMessage):
            asked = len(results)
        if isinstance(message, ToolMessage):
            how = "failed" if message.status == "error" else "returned"
            tool = calls.get(message.tool_call_id, message.name or "")
            results.append(f"The tool {tool} {how}:\n{words}")
    # Of earlier turns only the latest, or one large result would overflow every later prompt.
    kept = sum(size <= RECENT_CHARS for size in accumulate(map(len, reversed(results[:asked]))))
    return results[asked - kept :]


def _is_in(argument: str, texts: list[str]) -> bool:
    return 0 < len(argument.strip()) < ARGUMENT_CHARS and any(
        occurrences(argument, x) for x in texts
    )


def last_request(messages: Sequence[BaseMessage]) -> int:
    """The place of the user's last message, if it can be answered."""
    known = (HumanMessage, AIMessage, SystemMessage, ToolMessage)
    if messages and not isinstance(messages[-1], known):
        raise SetupError(
            "A message must be a HumanMessage, AIMessage, SystemMessage or ToolMessage."
        )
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


def unjudged(text: str, error: ReflectionError, usage: Usage) -> AIMessage:
    """For an answer that was there before the loop, which then could not start."""
    nothing: dict[str, Any] = {key: [] for key in ("approved_by", "query_rows", "sources")}
    verdict = {"approved": False, "critique": "Not judged.", "iterations": 1, "usage": usage}
    return as_reply(text, dict.fromkeys(VERDICT) | nothing | verdict | halted(error))
