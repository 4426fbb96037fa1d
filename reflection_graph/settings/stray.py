"""Refuse a demand under a wrong name or in a wrong place. Ignored, it would let any draft pass."""

from collections.abc import Collection, Mapping
from typing import Any

from rapidfuzz.distance import DamerauLevenshtein

from reflection_graph.errors import SetupError

DEMANDS = ("checks", "criteria", "documents")
_SPELLINGS = {
    "checks": "checks",
    "check": "checks",
    "criteria": "criteria",
    "criterion": "criteria",
    "documents": "documents",
    "document": "documents",
}


def demand_meant_by(name: object) -> str | None:
    """The demand whose name this is, but for its number, its capitals or one slip of the finger."""
    word = str(name).strip().lower()
    for spelling, demand in _SPELLINGS.items():
        if DamerauLevenshtein.distance(word, spelling, score_cutoff=1) <= 1:
            return demand
    return None


def refuse_stray_demands(values: Mapping[Any, Any], place: str, taken: Collection[str]) -> None:
    """Raise a `SetupError` if `place` holds a demand under any name but those that it takes."""
    for name, value in values.items():
        demand = demand_meant_by(name)
        may_be_one = callable(value) or (isinstance(value, str | list | tuple) and len(value) > 0)
        if demand is None or name in taken or not may_be_one:
            continue
        fix = f"Give `{demand}` as an argument when you build the graph"
        if demand in taken:
            fix = f"Name it `{demand}`, and give a list"
        raise SetupError(
            f"{place} has {name!r}, which would be ignored. {fix}; "
            "if it is meant for something else, rename it."
        )
