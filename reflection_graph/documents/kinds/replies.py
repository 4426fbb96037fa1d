"""What the readers of a model's reply share: the `Draft` that they return, and JSON helpers."""

import json
from typing import Any, NamedTuple

from rapidfuzz.distance import Indel

from reflection_graph.documents.patterns import lazy_pattern

SEVERAL_BLOCKS_FLAW = "The answer is spread over several blocks. Reply with all of it in one."
SEVERAL_ANSWERS_FLAW = "The reply offers several answers. Which is it? Reply with that one alone."
STRING_SCHEMA = {"type": "string"}  # the JSON schema of a string
# This bounds the time that is spent on a reply full of opening braces.
_MAX_JSON_ATTEMPTS = 200
# Matches a line that opens or closes a code block: "```python", "~~~".
_FENCE_LINE = lazy_pattern(r"\s*(?:`{3,}|~{3,})[a-z]*\s*")


class ReplyContext(NamedTuple):
    """The texts that help to tell the draft in a reply from what surrounds it."""

    user_text: str = ""  # all that the user wrote
    previous_draft: str = ""  # the draft that the reply revises, if any
    check_text: str = ""  # what the checks showed the writer, such as the source of tests


class Draft(NamedTuple):
    """The answer that a reply holds."""

    text: str
    flaw: str | None = None  # why it is not a complete answer, in words for the model
    removed: tuple[str, ...] = ()  # the other passages of the reply, such as a preamble
    edited: int | None = None  # the round whose draft the reply gave edits for, if it did


def build_draft(reply: str, text: str, flaw: str | None = None) -> Draft:
    """Return a draft of `text`, which was taken from the reply, with the rest as `removed`.

    The lines of code fences are not recorded.
    """
    removed = []
    for lines in _find_leftover_lines(reply, text):
        without_fences = [line for line in lines if not _FENCE_LINE.fullmatch(line)]
        if passage := "\n".join(without_fences).strip():
            removed.append(passage)
    return Draft(text, flaw, tuple(removed))


def _find_leftover_lines(reply: str, text: str) -> list[list[str]]:
    """Return each run of consecutive lines that the reply has and `text` does not."""
    if text and text in reply:
        before, _, after = reply.rpartition(text)
        return [before.splitlines(), after.splitlines()]

    # The text was joined from several blocks or lost its indentation, so a diff is needed.
    reply_lines = reply.splitlines()
    edits = Indel.opcodes(
        [line.strip() for line in reply_lines], [line.strip() for line in text.splitlines()]
    )
    return [reply_lines[edit.src_start : edit.src_end] for edit in edits if edit.tag == "delete"]


def find_json_objects(reply: str) -> list[dict[str, Any]]:
    """Return the complete JSON objects in a reply, in order.

    Broken JSON is not repaired, because a verdict that was cut off must not be read as a whole one.
    """
    decoder = json.JSONDecoder(strict=False)
    objects = []
    position = 0
    for _ in range(_MAX_JSON_ATTEMPTS):
        start = reply.find("{", position)
        if start < 0:
            break
        try:
            json_object, position = decoder.raw_decode(reply, start)
        except (ValueError, RecursionError):
            position = start + 1
        else:
            objects.append(json_object)
    return objects


def object_schema(**properties: Any) -> dict[str, Any]:
    """Build the JSON schema of an object, in the form that OpenAI's strict mode demands."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
