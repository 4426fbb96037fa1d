"""A database's values, as the writer and the result show them."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import regex

from reflection_graph.io.sql.database import Database, Refused, Rows, Table, identifier
from reflection_graph.text import clip

SAMPLED_ROWS = 2000  # of each table
SHORT = 30  # characters
FEW, EXAMPLES = 8, 3  # a column with few values shows them all
MOST_CHARS = 4000
CELL_CHARS = 1000
_PRIVATE = regex.compile(
    r"(?i)pass(?:w|ph|c|\b|_)|pwd|secret|token|hash|salt|credential|key|auth(?!or\b|or_)|session|e_?-?mail"
    r"|phone|ssn|iban|card|(?:\b|_)(?:pw|pin|otp)(?:\b|_)"
)


def examples(database: Database, tables: list[Table], seconds: float) -> str:
    """Real values of short text columns, so that a query spells them as the data does."""
    deadline, lines = time.monotonic() + seconds, list[str]()
    for table in tables:
        if (left := deadline - time.monotonic()) <= 0 or sum(map(len, lines)) > MOST_CHARS:
            break
        with suppress(Refused):
            lines += _lines(database, table, left)
    return "\n".join(["Values in the data:", *lines]) if lines else ""


def _lines(database: Database, table: Table, seconds: float) -> Iterator[str]:
    columns = [name for name in table.text_columns if not _PRIVATE.search(name)]
    if not columns or any(regex.fullmatch("(?i)(?:setting_|config_)?value", x) for x in columns):
        return  # a table of names and values may hold anything
    short = (
        f"CASE WHEN length(CAST({name} AS TEXT)) <= {SHORT} THEN {name} END"
        for name in map(identifier, columns)
    )
    query = f"SELECT {', '.join(short)} FROM {table.name} LIMIT {SAMPLED_ROWS}"
    rows = database.read(query, SAMPLED_ROWS, seconds).first
    for place, column in enumerate(columns):
        texts = (row[place] for row in rows if isinstance(row[place], str))
        seen = Counter(text for text in texts if text.isprintable())
        shown = [text for text, _ in seen.most_common(FEW if len(seen) <= FEW else EXAMPLES)]
        if literals := ["'" + text.replace("'", "''") + "'" for text in shown]:
            more = ", …" if len(seen) > FEW else ""
            yield f"{table.name.replace(chr(34), '')}.{column}: {', '.join(literals)}{more}"


def records(rows: Rows) -> list[dict[str, Any]]:
    """As plain JSON. A column whose name is taken gets its number too."""
    names = [
        f"{name} ({place + 1})" if name in rows.columns[:place] else name
        for place, name in enumerate(rows.columns)
    ]
    return [dict(zip(names, map(_plain, row), strict=True)) for row in rows.first]


def _plain(value: object) -> object:
    if isinstance(value, Decimal) and value.is_finite() and Decimal(repr(float(value))) == value:
        return float(value)
    if isinstance(value, float) and math.isfinite(value):
        return value
    if value is None or (isinstance(value, int) and value.bit_length() < 64):
        return value
    return clip(value.hex() if isinstance(value, bytes) else str(value), CELL_CHARS)
