"""A SQLite file, behind an authoriser that allows only reading."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import regex

from reflection_graph.errors import CheckError
from reflection_graph.io.sql.database import (
    ONLY_READ,
    Database,
    Refused,
    Rows,
    Table,
    identifier,
    interrupted_after,
)

VALUE_BYTES = 10 << 20
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ}
_READING |= {sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
# A name in double quotes, or else a string, another kind of name or a comment, which may hold them.
_QUOTED = regex.compile(
    r"""(?s)"((?:[^"]++|"")*+)"|'[^']*+'|`[^`]*+`|\[[^\]]*+\]|--[^\n]*+|/\*.*?(?:\*/|$)"""
)


def _open(file: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, isolation_level=None)
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, VALUE_BYTES)
    return connection


def _connect_virtual_tables(connection: sqlite3.Connection) -> None:
    """On first use they prepare statements of their own, which the authoriser would refuse."""
    virtual = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage = 0"
    for (name,) in connection.execute(virtual).fetchall():
        with suppress(sqlite3.OperationalError):  # a missing module matters only if it is queried
            connection.execute("SELECT * FROM pragma_table_info(?)", [name]).fetchall()


def _authorise(action: int, name: str | None, *_: str | None) -> int:
    # Table-valued functions such as json_each declare their columns as an update of the schema,
    # and FTS5 asks whether the data has changed.
    own = [(sqlite3.SQLITE_UPDATE, "sqlite_master"), (sqlite3.SQLITE_PRAGMA, "data_version")]
    return sqlite3.SQLITE_OK if action in _READING or (action, name) in own else sqlite3.SQLITE_DENY


def _strict(statement: str) -> str:
    """With names in backticks. In double quotes, SQLite takes an unknown name for a string."""

    def requoted(found: regex.Match[str]) -> str:
        if found[1] is None:
            return found[0]
        return "`" + found[1].replace('""', '"').replace("`", "``") + "`"

    return _QUOTED.sub(requoted, statement)


def _advice(error: str, draft: str) -> str:
    if "authoriz" in error or "one statement" in error:
        return f" {ONLY_READ}"
    if f'"{error.removeprefix("no such column: ")}"' in draft:
        return " Double quotes are for names; text goes in single quotes."
    return ""


class SQLite(Database):
    dialect = "SQLite"

    def __init__(self, file: Path) -> None:
        self.file = file

    def tables(self) -> list[Table]:
        try:
            with closing(_open(self.file)) as connection:
                found = connection.execute(
                    "SELECT sql, name, rootpage FROM sqlite_master"
                    " WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"
                ).fetchall()
                return [
                    Table(sql, identifier(name), _columns(connection, name) if is_stored else [])
                    for sql, name, is_stored in found
                ]
        except sqlite3.Error as error:
            raise CheckError(f"{error}. Check the path.") from None

    def read(self, query: str, rows: int, seconds: float) -> Rows:
        with closing(_open(self.file)) as connection:
            _connect_virtual_tables(connection)
            connection.set_authorizer(_authorise)
            try:
                with interrupted_after(seconds, connection.interrupt):
                    cursor = connection.execute(_strict(query))
                    if cursor.description is None:
                        raise Refused(f"This is no query. {ONLY_READ}")
                    first = cursor.fetchmany(rows)
                    total = len(first) + sum(1 for _ in cursor)
            except (sqlite3.Error, ValueError) as error:
                advice = _advice(str(error), query)
                raise Refused(f"SQLite error: {str(error).rstrip('.')}.{advice}") from None
        return Rows([column[0] for column in cursor.description], first, total)


def _columns(connection: sqlite3.Connection, table: str) -> list[str]:
    """In SQLite a column of any type may hold text."""
    return [
        name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table])
    ]
