"""What every kind makes of a reply, and the JSON objects in one."""

import json
from typing import Any, NamedTuple

import regex
from rapidfuzz.distance import Indel

SPREAD = "The answer is spread over several blocks. Reply with all of it in one."
STRING = {"type": "string"}
_FENCE = regex.compile(r"\s*(?:`{3,}|~{3,})[a-z]*\s*")


class ReplyContext(NamedTuple):
    """What a reply is read against."""

    asked: str = ""  # all that the user wrote
    earlier: str = ""  # the draft that it revises
    shown: str = ""  # what the checks showed the writer


class Draft(NamedTuple):
    text: str
    flaw: str | None = None  # why it is not whole
    removed: tuple[str, ...] = ()  # what the reply held beside it


def taken_from(reply: str, text: str, flaw: str | None = None) -> Draft:
    """A draft that is made of lines of the reply, with the others on record."""
    before, whole, after = reply.rpartition(text or "\0")
    lines = reply.splitlines()
    if whole:
        runs = [before.splitlines(), after.splitlines()]
    else:
        steps = Indel.opcodes(*([x.strip() for x in part] for part in (lines, text.splitlines())))
        runs = [lines[step.src_start : step.src_end] for step in steps if step.tag == "delete"]
    lost = ("\n".join(x for x in run if not _FENCE.fullmatch(x)).strip() for run in runs)
    return Draft(text, flaw, tuple(filter(None, lost)))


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
