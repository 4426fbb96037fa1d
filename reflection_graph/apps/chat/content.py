"""What one message says, and who said it."""

import json

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from reflection_graph.documents.limits import MAX_CHARS
from reflection_graph.prompts import joined


def is_from_user(message: BaseMessage) -> bool:
    """Middleware marks the messages that it writes in the user's role with `lc_source`."""
    return isinstance(message, HumanMessage) and "lc_source" not in message.additional_kwargs


def extract_text(message: BaseMessage) -> str:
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
