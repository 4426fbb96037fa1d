"""`sql=DB`: really run the query, on a database that it cannot change."""

import time
from contextlib import suppress
from pathlib import Path

import regex

from reflection_graph.checks.base import Check, CheckInput, CheckResult, DetailedResult
from reflection_graph.errors import CheckError, SetupError
from reflection_graph.io.sql import values
from reflection_graph.io.sql.database import Database, Refused, Rows, require_driver
from reflection_graph.io.sql.passwords import without_password
from reflection_graph.io.sql.sqlite import SQLite
from reflection_graph.text import clip

SECONDS = 10.0
FIRST_ROWS = 20
SHOWN_ROWS = 5  # to the critic


def _database(place: str) -> Database:
    if regex.match(r"postgres(?:ql)?(?:\+\w+)?://", place):
        require_driver("psycopg")
        from reflection_graph.io.sql.postgres import PostgreSQL

        return PostgreSQL(place)
    if "://" in place:
        raise CheckError(
            "that kind is unknown. Give a postgresql:// URL, or a SQLite or DuckDB file."
        )
    file, header = Path(place).resolve(), b""
    with suppress(OSError), file.open("rb") as opened:
        header = opened.read(12)
    if header[8:] != b"DUCK":
        return SQLite(file)
    require_driver("duckdb")
    from reflection_graph.io.sql.duck import DuckDB

    return DuckDB(file)


def _judge(database: Database, draft: str, seconds: float) -> CheckResult:
    deadline = time.monotonic() + seconds
    try:
        rows = database.read(draft, FIRST_ROWS, seconds)
    except Refused as fault:
        late = f"The query ran past the time limit of {seconds:g} s."
        return CheckResult(False, late if time.monotonic() > deadline else str(fault))
    except CheckError as error:
        raise CheckError(f"The query could not be run: {error}") from None
    evidence = f"The query returned {rows.total} rows. The first:\n{_shown(rows)}"
    # A small critic takes the NULL of an empty sum for an answer.
    if rows.total == 1 and all(cell is None for cell in rows.first[0]):
        evidence += "\nIt found nothing: no row meets its conditions."
    return DetailedResult(True, evidence=evidence, query_rows=values.records(rows))


def _shown(rows: Rows) -> str:
    table = [rows.columns, *rows.first[:SHOWN_ROWS]]
    return "\n".join(clip(" | ".join(clip(str(cell), 60) for cell in row), 400) for row in table)


def query(spec: str, place: str, seconds: float = SECONDS) -> Check:
    name = without_password(place)
    try:
        database = _database(place)
        tables = database.tables()
        hints = values.examples(database, tables, seconds)
    except (CheckError, Refused) as error:
        raise SetupError(f"Cannot read the database {name}: {error}") from None
    if not tables:
        raise SetupError(f"The database {name} has no tables that can be read. Check the path.")
    schema = "\n".join(f"{table.definition};" for table in tables)

    def run(subject: CheckInput) -> CheckResult:
        return _judge(database, subject.draft, seconds)

    dialect = database.dialect
    context = f"The {dialect} database:\n{schema}"
    return Check(
        without_password(spec), run, kind="sql", dialect=dialect, context=context, hints=hints
    )
