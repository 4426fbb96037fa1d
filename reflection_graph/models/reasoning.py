"""Noticing the reasoning in a reply, and removing what a server left of it in the text."""

import regex
from langchain_core.messages import BaseMessage

from reflection_graph.documents.patterns import lazy_pattern

_OPENING_TAG = "<think>"
_CLOSING_TAG = "</think>"
# This matches "<think>Let me see.</think>" at the start of a reply, even if it is never closed.
# It does not match a sentence about the tag, such as "<think> is a tag".
_LEADING_BLOCK = lazy_pattern(r"\A\s*+<think>(?! \p{Ll}).*?(?:</think>|\Z)", regex.S)
# This matches a closing tag that ends or begins a line, as in "Let me see.</think>\nParis".
_CLOSING_TAG_AT_LINE_EDGE = lazy_pattern(r"</think>(?=[ \t]*+(?:\r?\n|\Z))|^</think>", regex.M)
# One of these comes before a tag that a sentence only mentions.
_SPACES_AND_QUOTES = " \t`'\""


def shows_reasoning(message: BaseMessage) -> bool:
    """Return whether the message holds reasoning, or comes with a count of reasoning tokens."""
    usage = getattr(message, "usage_metadata", None) or {}
    is_counted = any(name.endswith("reasoning") for name in usage.get("output_token_details", {}))
    is_apart = "reasoning_content" in message.additional_kwargs
    return is_counted or is_apart or _CLOSING_TAG in message.text


def strip_reasoning(reply: str, prompt: str) -> str:
    """Return the reply without a leading `<think>` block. Elsewhere, the tags are left in it."""
    while block := _LEADING_BLOCK.match(reply):
        reply = reply[block.end() :]
    return _strip_unopened_block(reply, prompt)


def _strip_unopened_block(reply: str, prompt: str) -> str:
    """Remove reasoning that has only a closing tag, because the chat template opened the block.

    A tag that may be part of the answer removes nothing: one that the prompt contains too, one
    in code, or one in the middle of a sentence.
    """
    before, tag, after = reply.partition(_CLOSING_TAG)
    if not tag or _OPENING_TAG in before:
        return reply
    if _CLOSING_TAG in prompt or _ends_inside_code(before):
        return reply

    is_at_line_edge = bool(_CLOSING_TAG_AT_LINE_EDGE.match(reply, len(before)))
    # Some servers put no space around the tag, as in "Let me see.</think>Paris".
    touches_reasoning = before != "" and before[-1] not in _SPACES_AND_QUOTES
    touches_answer = after[:1].isalnum()
    if is_at_line_edge or (touches_reasoning and touches_answer):
        return after
    return reply


def _ends_inside_code(text: str) -> bool:
    """Return whether the text leaves a fenced block or a span of inline code open."""
    last_line = text.rpartition("\n")[2]
    in_fenced_block = text.count("```") % 2 == 1
    in_inline_code = last_line.count("`") % 2 == 1
    return in_fenced_block or in_inline_code
