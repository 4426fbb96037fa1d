"""The check `sql=DB`, which runs the draft as a query on a database that it cannot change."""

import time
from pathlib import Path

from reflection_graph.checks.base import (
    Check,
    CheckInput,
    CheckResult,
    DetailedResult,
    fault_distance,
)
from reflection_graph.documents.io import extras
from reflection_graph.documents.io.sql.database import (
    Database,
    QueryRefused,
    QueryResult,
)
from reflection_graph.documents.io.sql.examples import format_example_values
from reflection_graph.documents.io.sql.passwords import without_password
from reflection_graph.documents.io.sql.records import to_json_records
from reflection_graph.documents.io.sql.sqlite import SQLite
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.privacy.rows import mask_error
from reflection_graph.errors import CheckError, SetupError

QUERY_SECONDS = 10.0
ROWS_IN_RESULT = 20
# This matches "postgres://", "postgresql://" and SQLAlchemy's "postgresql+psycopg://".
_POSTGRES_SCHEME = lazy_pattern(r"postgres(?:ql)?(?:\+\w+)?://")


def build_sql_check(
    spec: str, address: str, seconds: float = QUERY_SECONDS, folder: Path = Path()
) -> Check:
    """Build a check that the draft runs as a query within `seconds`.

    `address` is a PostgreSQL URL, or the path of a SQLite or DuckDB file. Its tables are read
    here, for the writer's prompt, and SetupError is raised if that fails.
    """
    extras.require("sql=")
    safe_address = without_password(address)
    try:
        database = _choose_database(address, folder)
        tables = database.tables()
        hints = format_example_values(database, tables, seconds)
    except (CheckError, QueryRefused) as error:
        raise SetupError(f"Cannot read the database {safe_address}: {error}") from None
    if not tables:
        raise SetupError(
            f"The database {safe_address} has no tables that can be read. Check the path."
        )
    schema = "\n".join(f"{table.definition};" for table in tables)

    def run(subject: CheckInput) -> CheckResult:
        return _check_query(database, subject.draft, seconds)

    safe_spec = without_password(spec)
    return Check(
        name=safe_spec,
        run=run,
        spec=safe_spec,
        kind="sql",
        dialect=database.dialect,
        database=database,
        context=f"The {database.dialect} database:\n{schema}",
        hints=hints,
    )


def _choose_database(address: str, folder: Path) -> Database:
    """Pick the engine for a URL or a file. An optional driver is imported only if it is needed."""
    if _POSTGRES_SCHEME.match(address):
        extras.require("PostgreSQL")
        from reflection_graph.documents.io.sql.postgres import PostgreSQL

        return PostgreSQL(address)
    if "://" in address:
        raise CheckError(
            "that kind is unknown. Give a postgresql:// URL, or a SQLite or DuckDB file."
        )
    file = (folder / address).resolve()
    if _is_duckdb_file(file):
        extras.require("DuckDB")
        from reflection_graph.documents.io.sql.duck import DuckDB

        return DuckDB(file)
    return SQLite(file)


def _is_duckdb_file(file: Path) -> bool:
    """Return whether the file starts as DuckDB's do: an 8-byte checksum and then "DUCK"."""
    try:
        with file.open("rb") as stream:
            header = stream.read(12)
    except OSError:
        return False
    return header[8:] == b"DUCK"


def _check_query(database: Database, draft: str, seconds: float) -> CheckResult:
    """Run the draft. It passes if the database accepts it and no probe finds a fault."""
    deadline = time.monotonic() + seconds
    try:
        result = database.read(draft, ROWS_IN_RESULT, seconds)
    except QueryRefused as refusal:
        if time.monotonic() > deadline:
            feedback = f"The query ran past the time limit of {seconds:g} s."
            return CheckResult(passed=False, feedback=feedback)
        return CheckResult(passed=False, feedback=mask_error(str(refusal), draft))
    except CheckError as error:
        raise CheckError(f"The query could not be run: {error}") from None
    from reflection_graph.checks.sql_probes import probe  # the parser is slow to load
    from reflection_graph.checks.sql_rows import format_rows

    try:
        findings = probe(database, draft, result, seconds)
    except CheckError as error:
        raise CheckError(f"The query could not be probed: {error}") from None
    faults = [finding.text for finding in findings if finding.is_fault]
    if faults:
        # It ranks above a query that does not run.
        return CheckResult(False, "\n".join(faults), fault_distance(len(faults)))
    shown = _format_evidence(result, format_rows(result, draft, database))
    evidence = "\n".join([shown, *(finding.text for finding in findings)])
    return DetailedResult(
        passed=True, evidence=evidence, details={"query_rows": to_json_records(result)}
    )


def _format_evidence(result: QueryResult, rows: list[str]) -> str:
    """Describe the query's result for the critic: the number of rows, and the first few."""
    lines = [f"The query returned {result.row_count} rows. The first:", *rows]
    # A sum over no rows gives one row of NULL, which a small critic takes for an answer.
    if result.row_count == 1 and all(cell is None for cell in result.first_rows[0]):
        lines.append("It found nothing: no row meets its conditions.")
    return "\n".join(lines)
