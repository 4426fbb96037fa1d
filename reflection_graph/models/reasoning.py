"""Reasoning that a server left in the text of a reply."""

import regex

_BLOCK = regex.compile(r"\A\s*+<think>(?! \p{Ll}).*?(?:</think>|\Z)", regex.S)
# Where the chat template opens the block, only its end is in the reply: not inside a sentence.
_LONE_END = regex.compile(r"</think>(?=[ \t]*+(?:\r?\n|\Z))|^</think>", regex.M)


def without_reasoning(reply: str, prompt: str) -> str:
    """Drop a leading `<think>` block. Anywhere else, the tags are part of the answer."""
    while block := _BLOCK.match(reply):
        reply = reply[block.end() :]
    before, tag, after = reply.partition("</think>")
    if not tag or "<think>" in before or tag in prompt:
        return reply
    in_code = before.count("```") % 2 or before.rpartition("\n")[2].count("`") % 2
    glued = before[-1:] not in " \t`'\"" and after[:1].isalnum()
    ends_line = _LONE_END.match(reply, len(before))
    return after if not in_code and (ends_line or glued) else reply
