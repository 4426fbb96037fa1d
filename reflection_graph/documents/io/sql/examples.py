"""List the categories in a database for the writer's prompt, so that a query spells them correctly."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from reflection_graph.documents.io.sql.database import (
    Database,
    QueryRefused,
    TableSchema,
    quote_identifier,
)
from reflection_graph.documents.privacy.rows import columns_to_sample, looks_private

SAMPLED_ROWS_PER_TABLE = 2000
MAX_VALUE_CHARS = 30
MAX_CATEGORIES = 12  # A column with more distinct values than this holds no categories.
MAX_TOTAL_CHARS = 4000  # No further table is sampled once the examples are longer than this.


def format_example_values(database: Database, tables: list[TableSchema], seconds: float) -> str:
    """List the categories of the tables' text columns, or return an empty string if there are none.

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
    columns = columns_to_sample(table.text_columns)
    if not columns:
        return
    query = _build_sample_query(table, columns)
    rows = database.read(query, SAMPLED_ROWS_PER_TABLE, seconds).first_rows
    table_name = table.name.replace('"', "")
    for index, column in enumerate(columns):
        examples = _format_categories([row[index] for row in rows])
        if examples:
            yield f"{table_name}.{column}: {examples}"


def _build_sample_query(table: TableSchema, columns: list[str]) -> str:
    """Write a query for the first rows of these columns, with NULL in place of each long value."""
    expressions = [
        f"CASE WHEN length(CAST({name} AS TEXT)) <= {MAX_VALUE_CHARS} THEN {name} END"
        for name in map(quote_identifier, columns)
    ]
    return f"SELECT {', '.join(expressions)} FROM {table.name} LIMIT {SAMPLED_ROWS_PER_TABLE}"


def _format_categories(cells: Sequence[Any]) -> str:
    """List the values that repeat as SQL literals, if those make up most of a column with few values.

    A value that only one row has may be a fact about one person, so "…" stands for those.
    """
    frequencies = Counter(cell for cell in cells if isinstance(cell, str))
    repeated = {value: count for value, count in frequencies.most_common() if count > 1}
    if len(frequencies) > MAX_CATEGORIES or 2 * sum(repeated.values()) <= frequencies.total():
        return ""
    literals = [_quote_literal(x) for x in repeated if x.isprintable() and not looks_private(x)]
    if literals and len(literals) < len(frequencies):
        literals.append("…")
    return ", ".join(literals)


def _quote_literal(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"
