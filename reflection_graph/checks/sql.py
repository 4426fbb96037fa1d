"""`sql=DB`: really run the query on a SQLite database that it cannot change."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import regex

from reflection_graph.checks.base import Check, CheckResult, Finding, Subject
from reflection_graph.concurrency import abandoned
from reflection_graph.errors import SetupError
from reflection_graph.text import clip

SECONDS = 10.0
SAMPLE_ROWS = 5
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
        return " Write one SELECT statement that only reads."
    if f'"{error.removeprefix("no such column: ")}"' in draft:
        return " Double quotes are for names; text goes in single quotes."
    return ""


def _judge(file: Path, draft: str, seconds: float) -> CheckResult:
    deadline = time.monotonic() + seconds
    with closing(_open(file)) as connection:
        _connect_virtual_tables(connection)
        connection.set_authorizer(_authorise)
        connection.set_progress_handler(lambda: time.monotonic() > deadline or abandoned(), 100)
        try:
            cursor = connection.execute(_strict(draft))
            if cursor.description is None:
                return CheckResult(False, "This is no query. Write one SELECT statement.")
            sample = cursor.fetchmany(SAMPLE_ROWS)
            count = len(sample) + sum(1 for _ in cursor)
        except (sqlite3.Error, ValueError) as error:
            if time.monotonic() > deadline:
                return CheckResult(False, f"The query ran past the time limit of {seconds:g} s.")
            advice = _advice(str(error), draft)
            return CheckResult(False, f"SQLite error: {str(error).rstrip('.')}.{advice}")
    table = [[column[0] for column in cursor.description], *sample]
    rows = "\n".join(clip(" | ".join(clip(str(cell), 60) for cell in row), 400) for row in table)
    return Finding(True, evidence=f"The query returned {count} rows. The first:\n{rows}")


def query(spec: str, path: str, seconds: float = SECONDS) -> Check:
    file = Path(path).resolve()
    try:
        with closing(_open(file)) as connection:
            tables = connection.execute(
                "SELECT sql FROM sqlite_master"
                " WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"
            ).fetchall()
    except sqlite3.Error as error:
        raise SetupError(f"Cannot read the database {path}: {error}. Check the path.") from None
    if not tables:
        raise SetupError(f"The database {path} has no tables. Check the path.")
    schema = "\n".join(f"{sql};" for (sql,) in tables)

    def run(subject: Subject) -> CheckResult:
        return _judge(file, subject.draft, seconds)

    return Check(spec, run, kind="sql", context=f"The SQLite database:\n{schema}")
