"""The parts of a reply: fenced blocks and JSON objects."""

import json
import textwrap
from typing import Any, NamedTuple

from markdown_it import MarkdownIt

STRING = {"type": "string"}
_MARKDOWN = MarkdownIt().disable(["html_block", "inline"])  # models put fences inside tags


class Known(NamedTuple):
    """What a reply is read against."""

    asked: str = ""  # all that the user wrote
    earlier: str = ""  # the draft that it revises
    shown: str = ""  # what the checks showed the writer


class Block(NamedTuple):
    language: str
    body: str


def blocks(reply: str) -> list[Block]:
    """The fenced blocks of a reply. The last one need not be closed."""
    found = []
    for token in _MARKDOWN.parse(reply):
        body = textwrap.dedent(token.content).strip("\n")
        if token.type == "fence" and body.strip():
            found.append(Block(token.info.strip().partition(" ")[0].lower(), body))
        elif token.type == "code_block" and body.startswith(("```", "~~~")):  # an indented fence
            found += blocks(body)
    return found


def json_objects(reply: str) -> list[dict[str, Any]]:
    """The whole JSON objects in a reply. None is repaired: a cut-off verdict must stay unread."""
    decoder, found, position = json.JSONDecoder(strict=False), [], 0
    for _ in range(200):
        if (start := reply.find("{", position)) < 0:
            break
        try:
            value, position = decoder.raw_decode(reply, start)
            found.append(value)
        except (ValueError, RecursionError):
            position = start + 1
    return found


def strict_object(**properties: Any) -> dict[str, Any]:
    """A JSON schema in the form that OpenAI's strict mode demands."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
