"""A DuckDB file, opened read-only and with no access to any other file."""

import logging
from pathlib import Path

import duckdb

from reflection_graph.documents.io.sql.database import (
    MAX_CONNECTION_ERROR_CHARS,
    READ_ONLY_ADVICE,
    Database,
    QueryRefused,
    QueryResult,
    TableSchema,
    interrupt_after,
    quote_identifier,
)
from reflection_graph.documents.text import clip
from reflection_graph.errors import CheckError

logger = logging.getLogger("reflection_graph")

MAX_QUERY_ERROR_CHARS = 600
ROWS_PER_FETCH = 2048
# With these settings a query cannot reach other files, the network or extensions, nor undo that.
_RESTRICTED_CONFIG: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_persistent_secrets": False,
    "temp_directory": "",
    "memory_limit": "2GB",
    "lock_configuration": True,
}
_LIST_TABLES = """
SELECT t.sql, t.schema_name, t.table_name,
       list(c.column_name ORDER BY c.column_index) FILTER (c.data_type = 'VARCHAR')
FROM duckdb_tables() t JOIN duckdb_columns() c USING (table_oid) GROUP BY ALL
UNION ALL SELECT sql, schema_name, view_name, NULL FROM duckdb_views() WHERE NOT internal
ORDER BY 2, 3"""


class DuckDB(Database):
    dialect = "DuckDB"

    def __init__(self, file: Path) -> None:
        self.file = file

    def _connect(self) -> duckdb.DuckDBPyConnection:
        try:
            return duckdb.connect(self.file, read_only=True, config=_RESTRICTED_CONFIG)
        except duckdb.Error as error:
            reason = clip(str(error), MAX_CONNECTION_ERROR_CHARS).rstrip(".")
            raise CheckError(f"{reason}. Close any other connection to it.") from None

    def tables(self) -> list[TableSchema]:
        with self._connect() as connection:
            rows = connection.execute(_LIST_TABLES).fetchall()
            tables = [
                TableSchema(
                    definition=definition.strip().rstrip(";"),
                    name=f"{quote_identifier(schema)}.{quote_identifier(name)}",
                    text_columns=text_columns or [],
                )
                for definition, schema, name, text_columns in rows
            ]
            return [table for table in tables if _can_read(connection, table)]

    def read(self, query: str, max_rows: int, seconds: float) -> QueryResult:
        with self._connect() as connection, interrupt_after(seconds, connection.interrupt):
            try:
                if not _is_one_query(connection, query):
                    raise QueryRefused(READ_ONLY_ADVICE)
                connection.execute(query)
                columns = [column[0] for column in connection.description]
                first_rows = connection.fetchmany(max_rows)
                row_count = len(first_rows)
                while more_rows := connection.fetchmany(ROWS_PER_FETCH):
                    row_count += len(more_rows)
            except (duckdb.Error, ValueError) as error:
                reason = clip(str(error), MAX_QUERY_ERROR_CHARS)
                raise QueryRefused(f"DuckDB error: {reason}") from None
        return QueryResult(columns, first_rows, row_count)


def _can_read(connection: duckdb.DuckDBPyConnection, table: TableSchema) -> bool:
    """Tell whether a query could use the table, and warn if not. A view may need another file."""
    try:
        connection.execute(f"DESCRIBE SELECT * FROM {table.name}")
    except duckdb.Error as error:
        reason = clip(str(error).partition("\n")[0], MAX_CONNECTION_ERROR_CHARS).rstrip(".")
        logger.warning(
            "The view %s is left out (%s). To query it, store its rows in a table.",
            table.name,
            reason,
        )
        return False
    return True


def _is_one_query(connection: duckdb.DuckDBPyConnection, text: str) -> bool:
    """Tell whether the text is one statement that only reads. A syntax error is raised."""
    types = [statement.type for statement in connection.extract_statements(text)]
    if types == [duckdb.StatementType.SELECT]:
        return True
    # DuckDB expands a PIVOT into several statements, so their types do not tell. But nothing
    # other than a query can stand in the place of a table.
    statements = _split_statements(text)
    if len(statements) != 1:
        return False
    try:
        connection.extract_statements(f"SELECT * FROM (\n{statements[0]}\n)")
    except duckdb.ParserException:
        return False
    return True


def _split_statements(text: str) -> list[str]:
    """Split the text at its semicolons, and leave out the parts that are only comments."""
    source = text.encode()  # The tokenizer counts in bytes.
    statements = []
    start = None
    for offset, token_type in duckdb.tokenize(text):
        is_semicolon = source.startswith(b";", offset)
        if is_semicolon and start is not None:
            statements.append(source[start:offset].decode())
            start = None
        elif not is_semicolon and start is None and token_type != duckdb.token_type.comment:
            start = offset
    if start is not None:
        statements.append(source[start:].decode())
    return statements
