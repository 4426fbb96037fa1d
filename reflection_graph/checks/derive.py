"""Turn a task's explicit demands into text checks. Nothing here can yield a trusted check."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

import regex

from reflection_graph import text
from reflection_graph.checks import counts, parse_check
from reflection_graph.checks.demands import demands
from reflection_graph.errors import SetupError
from reflection_graph.kinds.replies import STRING, json_objects, strict_object
from reflection_graph.models.base import Ask, Request

READ_CHARS = 4000  # demands stand at the start or the end of a long task
_SCHEMA = strict_object(checks={"type": "array", "items": STRING, "maxItems": 6})
_FROM_MODEL = ("include", "exclude", "start", "end")
_ENGLISH = {"the", "write", "of", "and", "to", "with", "for", "what", "about", "you", "is"}


def _ends(task: str) -> str:
    return task if len(task) <= 2 * READ_CHARS else f"{task[:READ_CHARS]}\n{task[-READ_CHARS:]}"


def derive(task: str, explicit: Sequence[str] = ()) -> list[str]:
    """Checks for the demands of an English task, by rule and with no model call."""
    return consistent(demands(_ends(task)), explicit)


async def derive_with_model(task: str, explicit: Sequence[str], prompt: str, ask: Ask) -> list[str]:
    """For other languages. A check counts only if its number or text stands in the task."""
    task = _ends(task)
    plain = text.folded(task)
    if _ENGLISH & set(text.words(plain)) or not regex.search(r"\d|[\"“„«「']", task):
        return []
    reply = await ask(Request([("system", prompt), ("user", task)], _SCHEMA, 0.0))
    offered = [found.get("checks") for found in json_objects(reply.text)]
    numbers = {int(digits) for digits in regex.findall(r"\d{1,9}", task)}
    kept = []
    for spec in offered[0] if offered and isinstance(offered[0], list) else []:
        name, _, value = str(spec).partition("=")
        counted = counts.split_name(name) and value.isdecimal() and int(value[:9]) in numbers
        if counted or (name in _FROM_MODEL and text.folded(value) in plain):
            kept.append(spec)
    return consistent(kept, explicit)


def consistent(specs: Iterable[str], explicit: Sequence[str]) -> list[str]:
    """The valid specs that contradict neither each other nor the user's own."""
    valid = []
    for spec in dict.fromkeys(specs):
        with suppress(SetupError):
            valid.append(parse_check(spec).name)
    return [
        spec
        for spec in valid
        if spec not in explicit
        and not any(_clash(spec, other) or _clash(other, spec) for other in (*valid, *explicit))
    ]


def _range(spec: str) -> tuple[str, float, float] | None:
    """What a spec counts, and the least and most that it allows."""
    name, _, value = spec.partition("=")
    if name in ("include", "start", "end", "exclude"):
        low, high = (0, 0) if name == "exclude" else (1, math.inf)
        return f"count:{text.folded(value)}", low, high
    if not (counted := counts.split_name(name)):
        return None
    number, _, target = value.partition(":")
    low = 0 if counted[0] == "max" else int(number)
    high = math.inf if counted[0] == "min" else int(number)
    return f"{counted[1]}:{text.folded(target)}", low, high


def _clash(one: str, other: str) -> bool:
    (name, _, value), (other_name, _, other_value) = one.partition("="), other.partition("=")
    if name == other_name and name in ("case", "start", "end"):
        return value != other_value
    if name == "exclude" and other_name in ("include", "start", "end"):
        return bool(text.phrase_pattern(value).search(text.folded(other_value)))
    if one == "case=lower" and other_name == "min-capital-words":
        return True
    mine, theirs = _range(one), _range(other)
    if not mine or not theirs:
        return False
    sizes = ["paragraphs:", "sentences:", "words:", "chars:"]  # each holds one of the next
    nested = mine[0] in sizes and theirs[0] in sizes[sizes.index(mine[0]) :]
    return (mine[0] == theirs[0] or nested) and mine[1] > theirs[2]
