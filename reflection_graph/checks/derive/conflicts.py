"""Derived checks that cannot all hold are a misreading, so none of them is kept."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress

from reflection_graph import text
from reflection_graph.checks import counts, parse_check, phrases
from reflection_graph.errors import SetupError


def consistent(found: Mapping[str, str], explicit: Sequence[str]) -> dict[str, str]:
    """The entries whose specs are valid, and contradict neither each other nor the user's own."""
    valid = []
    for spec in found:
        with suppress(SetupError):
            parse_check(spec)  # with no sandbox, it refuses every trusted check
            valid.append(spec)
    return {
        spec: found[spec]
        for spec in valid
        if spec not in explicit
        and not any(_clash(spec, other) or _clash(other, spec) for other in (*valid, *explicit))
    }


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
        return bool(phrases.occurrences(value, other_value))
    if one == "case=lower" and other_name == "min-capital-words":
        return True
    mine, theirs = _range(one), _range(other)
    if not mine or not theirs:
        return False
    sizes = ["paragraphs:", "sentences:", "words:", "chars:"]  # each holds one of the next
    nested = mine[0] in sizes and theirs[0] in sizes[sizes.index(mine[0]) :]
    return (mine[0] == theirs[0] or nested) and mine[1] > theirs[2]
