"""A SQLite file, behind an authoriser that allows only reading."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import regex

from reflection_graph.documents.io.sql.database import (
    READ_ONLY_ADVICE,
    Database,
    QueryRefused,
    QueryResult,
    TableSchema,
    interrupt_after,
    quote_identifier,
)
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import CheckError

MAX_VALUE_BYTES = 10 * 1024 * 1024
_READ_ACTIONS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
# SQLite takes these actions, on these targets, by itself while it reads.
_INTERNAL_ACTIONS = {
    # Table-valued functions such as json_each declare their columns as an update of the schema.
    (sqlite3.SQLITE_UPDATE, "sqlite_master"),
    # FTS5 asks whether the data has changed.
    (sqlite3.SQLITE_PRAGMA, "data_version"),
}
# This captures a "name" in double quotes. It also matches a 'string', a `name`, a [name] or a
# comment, so that double quotes inside those are skipped.
_QUOTED_OR_COMMENT = lazy_pattern(
    r"""(?s)"(?P<name>(?:[^"]++|"")*+)"|'[^']*+'|`[^`]*+`|\[[^\]]*+\]|--[^\n]*+|/\*.*?(?:\*/|$)"""
)
# Views and virtual tables store no rows of their own, and so have no root page.
_LIST_TABLES = """
SELECT sql, name, rootpage FROM sqlite_master
WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"""
_LIST_VIRTUAL_TABLES = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage = 0"


class SQLite(Database):
    dialect = "SQLite"

    def __init__(self, file: Path) -> None:
        self.file = file

    def tables(self) -> list[TableSchema]:
        tables = []
        with self._open() as connection:
            for definition, name, root_page in connection.execute(_LIST_TABLES).fetchall():
                # In SQLite a column of any type may hold text.
                text_columns = _list_columns(connection, name) if root_page else []
                tables.append(TableSchema(definition, quote_identifier(name), text_columns))
        return tables

    def read(self, query: str, max_rows: int, seconds: float) -> QueryResult:
        with self._open() as connection:
            _load_virtual_tables(connection)
            connection.set_authorizer(_allow_only_reading)
            try:
                with interrupt_after(seconds, connection.interrupt):
                    cursor = connection.execute(_put_names_in_backticks(query))
                    if cursor.description is None:
                        raise QueryRefused(f"This is no query. {READ_ONLY_ADVICE}")
                    first_rows = cursor.fetchmany(max_rows)
                    row_count = len(first_rows) + sum(1 for _ in cursor)
            except (sqlite3.Error, ValueError) as error:
                raise QueryRefused(_format_error(str(error), query)) from None
        columns = [column[0] for column in cursor.description]
        return QueryResult(columns, first_rows, row_count)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """Connect to the file. An error of SQLite's that the block lets out is a CheckError."""
        uri = f"{self.file.as_uri()}?mode=ro"
        try:
            with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as connection:
                connection.text_factory = lambda data: data.decode(errors="replace")
                connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
                yield connection
        except sqlite3.Error as error:
            raise CheckError(f"{error}. Check the path.") from None


def _list_columns(connection: sqlite3.Connection, table: str) -> list[str]:
    rows = connection.execute("SELECT name FROM pragma_table_info(?)", [table])
    return [name for (name,) in rows]


def _load_virtual_tables(connection: sqlite3.Connection) -> None:
    """Use each virtual table once, before the authoriser is set.

    On first use such a table prepares statements of its own, which the authoriser would refuse.
    """
    for (name,) in connection.execute(_LIST_VIRTUAL_TABLES).fetchall():
        # A table whose module is missing matters only if the query reads it.
        with suppress(sqlite3.OperationalError):
            _list_columns(connection, name)


def _allow_only_reading(action: int, target: str | None, *_: str | None) -> int:
    """Act as SQLite's authoriser, which is asked about each action that a statement would take."""
    if action in _READ_ACTIONS or (action, target) in _INTERNAL_ACTIONS:
        return sqlite3.SQLITE_OK
    return sqlite3.SQLITE_DENY


def _put_names_in_backticks(query: str) -> str:
    """Rewrite each "name" as `name`, so that a misspelt column is an error.

    SQLite silently takes an unknown name in double quotes for a string.
    """

    def requote(match: regex.Match[str]) -> str:
        if match["name"] is None:
            return match[0]
        name = match["name"].replace('""', '"')
        return "`" + name.replace("`", "``") + "`"

    return _QUOTED_OR_COMMENT.sub(requote, query)


def _format_error(message: str, query: str) -> str:
    """Turn SQLite's error message into feedback, with advice for the two usual mistakes."""
    feedback = f"SQLite error: {message.rstrip('.')}."
    is_not_one_select = "authoriz" in message or "one statement" in message
    if is_not_one_select:
        return f"{feedback} {READ_ONLY_ADVICE}"
    unknown_column = message.removeprefix("no such column: ")
    if f'"{unknown_column}"' in query:
        return f"{feedback} Double quotes are for names; text goes in single quotes."
    return feedback
