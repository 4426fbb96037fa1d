"""Drop derived checks that contradict one another.

If two checks cannot both hold, the task was misread. Nothing tells which is wrong, so both go.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from reflection_graph.checks import counts, parse_check, phrases
from reflection_graph.documents import text
from reflection_graph.errors import SetupError

_CHECKS_THAT_REQUIRE_A_PHRASE = ("include", "start", "end")
_CHECKS_WITH_ONE_VALUE = ("case", "start", "end")
# Each of these holds at least one of the next, so five sentences take at least five words.
_UNITS_LARGEST_FIRST = ("paragraphs", "sentences", "words", "chars")


class _AllowedRange(NamedTuple):
    """How many of something a check allows."""

    unit: str
    target: str  # the phrase or letter that is counted, if the unit takes one
    minimum: float
    maximum: float


def drop_conflicts(derived: Mapping[str, str], explicit: Sequence[str]) -> dict[str, str]:
    """Return the entries of `derived`, which is keyed by spec, that can be used.

    A spec is dropped if it is invalid, is already in `explicit`, or contradicts a spec of either.
    """
    valid_specs = [spec for spec in derived if _is_valid(spec)]
    all_specs = [*valid_specs, *explicit]
    usable = {}
    for spec in valid_specs:
        if spec in explicit:
            continue
        if not any(_rules_out(spec, other) or _rules_out(other, spec) for other in all_specs):
            usable[spec] = derived[spec]
    return usable


def _is_valid(spec: str) -> bool:
    try:
        parse_check(spec)  # It is given no sandbox, so it refuses every trusted check.
    except SetupError:
        return False
    return True


def _rules_out(spec: str, other: str) -> bool:
    """Return whether passing `spec` means failing `other`. Callers must try both orders."""
    name, _, value = spec.partition("=")
    other_name, _, other_value = other.partition("=")
    if name == other_name and name in _CHECKS_WITH_ONE_VALUE:
        return value != other_value
    if name == "exclude" and other_name in _CHECKS_THAT_REQUIRE_A_PHRASE:
        return phrases.count_occurrences(value, other_value) > 0
    if spec == "case=lower" and other_name == "min-capital-words":
        return True

    allowed = _parse_range(spec)
    other_allowed = _parse_range(other)
    if allowed is None or other_allowed is None:
        return False
    return _minimum_carries_over(allowed, other_allowed) and allowed.minimum > other_allowed.maximum


def _parse_range(spec: str) -> _AllowedRange | None:
    """Return the range that a spec allows, or None if it counts nothing."""
    name, _, value = spec.partition("=")
    if name == "exclude":
        return _AllowedRange("count", text.folded(value), minimum=0, maximum=0)
    if name in _CHECKS_THAT_REQUIRE_A_PHRASE:
        return _AllowedRange("count", text.folded(value), minimum=1, maximum=math.inf)

    bound_and_unit = counts.split_name(name)
    if bound_and_unit is None:
        return None
    bound, unit = bound_and_unit
    number, _, target = value.partition(":")
    minimum = 0 if bound == "max" else int(number)
    maximum = math.inf if bound == "min" else int(number)
    return _AllowedRange(unit, text.folded(target), minimum, maximum)


def _minimum_carries_over(source: _AllowedRange, other: _AllowedRange) -> bool:
    """Return whether the minimum of `source` is also a minimum for what `other` counts."""
    if source.target or other.target:
        return source.unit == other.unit and source.target == other.target
    if source.unit in _UNITS_LARGEST_FIRST and other.unit in _UNITS_LARGEST_FIRST:
        return _UNITS_LARGEST_FIRST.index(source.unit) <= _UNITS_LARGEST_FIRST.index(other.unit)
    return source.unit == other.unit
