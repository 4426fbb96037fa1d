"""A PostgreSQL server, in a read-only transaction that is never committed."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
import regex

from reflection_graph.documents.io.sql.database import (
    MAX_CONNECTION_ERROR_CHARS,
    READ_ONLY_ADVICE,
    Database,
    QueryRefused,
    QueryResult,
    TableSchema,
    interrupt_after,
)
from reflection_graph.documents.io.sql.passwords import find_passwords, without_password
from reflection_graph.documents.io.sql.postgres_values import prepare_loading, read_column_names
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip
from reflection_graph.errors import CheckError

CONNECT_SECONDS = 10
# The server's own time limit is this much longer than ours, so that ours is met first.
SERVER_TIMEOUT_MARGIN_MS = 100
# For each table or view that the user may read, this gives its name, whether its rows are stored,
# the definitions of its columns, the names of its text columns, and its primary and foreign keys.
_LIST_TABLES = """
SELECT c.oid::regclass::text, c.relkind IN ('r', 'p', 'm'),
       array_agg(quote_ident(a.attname) || ' ' || format_type(a.atttypid, a.atttypmod) ORDER BY a.attnum),
       array_agg(a.attname::text ORDER BY a.attnum) FILTER (WHERE t.typcategory IN ('S', 'E')),
       ARRAY(SELECT pg_get_constraintdef(k.oid) FROM pg_constraint k
             WHERE k.conrelid = c.oid AND k.contype IN ('p', 'f') ORDER BY k.contype DESC, k.conname)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f') AND NOT c.relispartition AND a.attnum > 0
  AND n.nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(n.oid, 'USAGE')
  AND has_column_privilege(c.oid, a.attnum, 'SELECT')
GROUP BY c.oid, c.relkind ORDER BY 1"""
# Among the given names, this finds the functions with side effects. A read-only transaction still
# lets those write files, end sessions, or open another connection that writes.
_FIND_UNSAFE_FUNCTIONS = """
SELECT p.proname FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
WHERE p.proname = ANY(%s) AND p.provolatile = 'v' AND 'internal'::regtype <> ALL(p.proargtypes)
  AND (l.lanname IN ('internal', 'c') OR p.pronamespace = 'pg_catalog'::regnamespace)
  AND p.proname !~ '^(random.*|gen_random_uuid|clock_timestamp|timeofday|pg_sleep|pg_.*_size)$'"""
_CATALOGUES_WITH_SECRETS = {
    "pg_authid",
    "pg_shadow",
    "pg_subscription",
    "pg_user_mapping",
    "pg_user_mappings",
    "_pg_user_mappings",
    "user_mapping_options",
}
# This matches the start of a name written with escapes, such as U&"d\0061ta".
_ESCAPED_NAME = lazy_pattern(r'(?i)U&"')
_WORD = lazy_pattern(r"\w+")
# This matches a URL's scheme, which libpq does not accept in the form "postgresql+psycopg".
_SCHEME = lazy_pattern(r"\A[\w+]+")


class PostgreSQL(Database):
    dialect = "PostgreSQL"

    def __init__(self, url: str) -> None:
        # The passwords are kept out of the URL, which the driver's errors may quote.
        self._url = _SCHEME.sub("postgresql", without_password(url))
        self._passwords: dict[str, Any] = find_passwords(url)

    def tables(self) -> list[TableSchema]:
        with self._transaction(CONNECT_SECONDS) as connection:
            rows = connection.execute(_LIST_TABLES).fetchall()
        return [
            TableSchema(
                definition=f"CREATE TABLE {name} ({', '.join(columns + keys)})",
                name=name,
                text_columns=text_columns if is_stored and text_columns else [],
            )
            for name, is_stored, columns, text_columns, keys in rows
        ]

    def read(self, query: str, max_rows: int, seconds: float) -> QueryResult:
        # Escapes would hide a name from `_refuse_unsafe_names`.
        if _ESCAPED_NAME.search(query):
            raise QueryRefused("Write names as they are, with no escapes.")
        with self._transaction(seconds) as connection:
            _refuse_unsafe_names(connection, query)
            _declare_cursor(connection, "answer", query)
            cursor = connection.execute(f"FETCH {max_rows} FROM answer")
            first_rows = cursor.fetchall()
            columns = read_column_names(cursor)
            remaining_count = connection.execute("MOVE FORWARD ALL FROM answer").rowcount
        return QueryResult(columns, first_rows, len(first_rows) + remaining_count)

    def _connect(self) -> psycopg.Connection[Any]:
        try:
            return psycopg.connect(
                self._url,
                connect_timeout=CONNECT_SECONDS,
                client_encoding="UTF8",
                **self._passwords,
            )
        except (psycopg.Error, UnicodeError) as error:
            one_line = " ".join(str(error).split())
            reason = clip(one_line, MAX_CONNECTION_ERROR_CHARS).rstrip(".")
            raise CheckError(
                f"{reason}. Check the URL. The password may also be in PGPASSWORD or ~/.pgpass."
            ) from None

    @contextmanager
    def _transaction(self, seconds: float) -> Iterator[psycopg.Connection[Any]]:
        """Open a read-only transaction whose statements are cancelled after `seconds`.

        An error in it is raised as QueryRefused, or as CheckError if the connection was lost.
        """
        connection = self._connect()

        def cancel() -> None:
            with suppress(psycopg.Error):
                connection.cancel_safe(timeout=CONNECT_SECONDS)

        with closing(connection), interrupt_after(seconds, cancel):
            connection.read_only = True
            try:
                # The server's own limit holds even if this process is killed.
                timeout_ms = int(seconds * 1000) + SERVER_TIMEOUT_MARGIN_MS
                connection.execute(f"SET LOCAL statement_timeout = {timeout_ms}")
                prepare_loading(connection)
                yield connection
            except psycopg.Error as error:
                if connection.broken:
                    raise CheckError("The connection was lost. Check the server.") from None
                raise QueryRefused(_format_error(error)) from None


def _declare_cursor(connection: psycopg.Connection[Any], name: str, query: str) -> None:
    """Have the server plan the query. It does not run until rows are fetched."""
    # A cursor accepts only a query, and preparing it rules out a second statement.
    connection.execute(f"DECLARE {name} CURSOR FOR\n{query}".encode(), prepare=True)


def _refuse_unsafe_names(connection: psycopg.Connection[Any], query: str) -> None:
    """Raise QueryRefused if the query calls a function with side effects, or names secrets."""
    words = set(_WORD.findall(query.lower()))
    # Even a literal can name a table, as in table_to_xml('pg_shadow', ...).
    if catalogues := words & _CATALOGUES_WITH_SECRETS:
        raise _build_refusal(min(catalogues))
    functions = {name for (name,) in connection.execute(_FIND_UNSAFE_FUNCTIONS, [list(words)])}
    if functions:
        _refuse_calls(connection, query, functions)


def _refuse_calls(connection: psycopg.Connection[Any], query: str, functions: set[str]) -> None:
    """Raise unless the names of `functions` are mere text in the query, such as a literal.

    The server's own parser decides. It is given the query with those words changed to names that
    do not exist, and so accepts it only if none of them is called.
    """
    prefix = f"x{secrets.token_hex(4)}_"

    def rename(word: regex.Match[str]) -> str:
        return prefix + word[0] if word[0].lower() in functions else word[0]

    try:
        _declare_cursor(connection, "trial", _WORD.sub(rename, query))
    except psycopg.Error as error:
        message = _format_error(error).lower()
        if called := [name for name in functions if prefix + name in message]:
            raise _build_refusal(min(called)) from None
        raise


def _build_refusal(name: str) -> QueryRefused:
    return QueryRefused(f"{name} is not allowed here. {READ_ONLY_ADVICE}")


def _format_error(error: psycopg.Error) -> str:
    """Return the server's message, followed by its hint if it gave one."""
    message = error.diag.message_primary or str(error)
    parts = [part for part in (message, error.diag.message_hint) if part]
    return "PostgreSQL error: " + ". ".join(parts)
