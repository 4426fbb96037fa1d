"""A DuckDB file, opened read-only and with no way to any other file."""

from pathlib import Path

import duckdb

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
from reflection_graph.text import clip

_CLOSED_IN: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_persistent_secrets": False,
    "temp_directory": "",
    "memory_limit": "2GB",
    "lock_configuration": True,
}
_TABLES = """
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
            return duckdb.connect(self.file, read_only=True, config=_CLOSED_IN)
        except duckdb.Error as error:
            reason = clip(str(error), 300).rstrip(".")
            raise CheckError(f"{reason}. Close any other connection to it.") from None

    def tables(self) -> list[Table]:
        with self._connect() as connection:
            return [
                Table(
                    sql.strip().rstrip(";"), f"{identifier(schema)}.{identifier(name)}", texts or []
                )
                for sql, schema, name, texts in connection.execute(_TABLES).fetchall()
            ]

    def read(self, query: str, rows: int, seconds: float) -> Rows:
        with self._connect() as connection, interrupted_after(seconds, connection.interrupt):
            try:
                statements = connection.extract_statements(query)
                if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
                    raise Refused(ONLY_READ)
                connection.execute(statements[0])
                columns = [column[0] for column in connection.description]
                total = len(first := connection.fetchmany(rows))
                while more := connection.fetchmany(2048):
                    total += len(more)
            except (duckdb.Error, ValueError) as error:
                raise Refused(f"DuckDB error: {clip(str(error), 600)}") from None
        return Rows(columns, first, total)
