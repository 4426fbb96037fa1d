"""Sample the values in a database for the writer's prompt, so that a query spells them correctly."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import regex

from reflection_graph.io.sql.database import Database, QueryRefused, TableSchema, quote_identifier

SAMPLED_ROWS_PER_TABLE = 2000
MAX_VALUE_CHARS = 30
# A column with up to this many distinct values shows them all. Any other shows a few examples.
MAX_LISTED_VALUES = 8
EXAMPLES_PER_COLUMN = 3
MAX_TOTAL_CHARS = 4000  # No further table is sampled once the examples are longer than this.
# This matches a column whose values must not reach a prompt: "password", "api_key", "email".
_PRIVATE_COLUMN = regex.compile(
    r"(?i)pass(?:w|ph|c|\b|_)|pwd|secret|token|hash|salt|credential|key|auth(?!or\b|or_)|session|e_?-?mail"
    r"|phone|ssn|iban|card|(?:\b|_)(?:pw|pin|otp)(?:\b|_)"
)
# This matches the column of values in a table of settings: "value", "config_value".
_SETTING_VALUE_COLUMN = regex.compile("(?i)(?:setting_|config_)?value")


def format_example_values(database: Database, tables: list[TableSchema], seconds: float) -> str:
    """List real values of the tables' text columns, or return an empty string if there are none.

    Sampling takes at most `seconds` in all. A table that cannot be read is skipped.
    """
    deadline = time.monotonic() + seconds
    lines: list[str] = []
    for table in tables:
        seconds_left = deadline - time.monotonic()
        total_chars = sum(len(line) for line in lines)
        if seconds_left <= 0 or total_chars > MAX_TOTAL_CHARS:
            break
        with suppress(QueryRefused):
            lines += _describe_table(database, table, seconds_left)
    if not lines:
        return ""
    return "\n".join(["How values are spelled in the data:", *lines])


def _describe_table(database: Database, table: TableSchema, seconds: float) -> Iterator[str]:
    """Yield a line such as `orders.country: 'DE', 'FR'` for each column with values to show."""
    columns = _find_public_columns(table)
    if not columns:
        return
    query = _build_sample_query(table, columns)
    rows = database.read(query, SAMPLED_ROWS_PER_TABLE, seconds).first_rows
    table_name = table.name.replace('"', "")
    for index, column in enumerate(columns):
        examples = _format_commonest([row[index] for row in rows])
        if examples:
            yield f"{table_name}.{column}: {examples}"


def _find_public_columns(table: TableSchema) -> list[str]:
    """Return the text columns whose names do not suggest secrets or personal data."""
    columns = [name for name in table.text_columns if not _PRIVATE_COLUMN.search(name)]
    # A table of settings may hold anything, and the names of its columns do not tell.
    is_settings_table = any(_SETTING_VALUE_COLUMN.fullmatch(name) for name in columns)
    return [] if is_settings_table else columns


def _build_sample_query(table: TableSchema, columns: list[str]) -> str:
    """Write a query for the first rows of these columns, with NULL in place of each long value."""
    expressions = [
        f"CASE WHEN length(CAST({name} AS TEXT)) <= {MAX_VALUE_CHARS} THEN {name} END"
        for name in map(quote_identifier, columns)
    ]
    return f"SELECT {', '.join(expressions)} FROM {table.name} LIMIT {SAMPLED_ROWS_PER_TABLE}"


def _format_commonest(cells: Sequence[Any]) -> str:
    """List the commonest strings among the cells as SQL literals, and add "…" if there are more."""
    frequencies = Counter(cell for cell in cells if isinstance(cell, str) and cell.isprintable())
    literals = [_quote_literal(value) for value, _ in frequencies.most_common()]
    if len(literals) > MAX_LISTED_VALUES:
        literals = [*literals[:EXAMPLES_PER_COLUMN], "…"]
    return ", ".join(literals)


def _quote_literal(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
