"""Convert the rows of a query to plain JSON, which a result and a checkpoint can hold."""

import math
from decimal import Decimal
from typing import Any

from reflection_graph.documents.io.sql.database import QueryResult
from reflection_graph.documents.text import clip

MAX_CELL_CHARS = 1000
INTEGER_BITS = 64  # A checkpointer cannot store a wider integer.


def to_json_records(result: QueryResult) -> list[dict[str, Any]]:
    """Return each kept row as a dict, keyed by the names of the columns."""
    keys = _make_names_distinct(result.columns)
    return [dict(zip(keys, map(_to_json_value, row), strict=True)) for row in result.first_rows]


def _make_names_distinct(columns: list[str]) -> list[str]:
    """Add the column's position to a name that an earlier column has: "id", "name", "id (3)"."""
    names = []
    for index, name in enumerate(columns):
        is_repeated = name in columns[:index]
        names.append(f"{name} ({index + 1})" if is_repeated else name)
    return names


def _to_json_value(value: object) -> object:
    """Keep NULL and any number that JSON holds exactly. Turn every other value into a string."""
    if value is None:
        return None
    if isinstance(value, int) and value.bit_length() < INTEGER_BITS:
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, Decimal) and _fits_float(value):
        return float(value)
    text = value.hex() if isinstance(value, bytes) else str(value)
    return clip(text, MAX_CELL_CHARS)


def _fits_float(value: Decimal) -> bool:
    """Return whether converting the value to a float loses none of its digits."""
    return value.is_finite() and Decimal(repr(float(value))) == value
