"""A PostgreSQL server, in a read-only transaction that is never committed."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg
import regex

from reflection_graph.errors import CheckError
from reflection_graph.io.sql.database import (
    ONLY_READ,
    Database,
    Refused,
    Rows,
    Table,
    interrupted_after,
)
from reflection_graph.io.sql.passwords import passwords, without_password
from reflection_graph.text import clip

CONNECT_SECONDS = 10
_TABLES = """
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
# A read-only transaction still lets these write files, end sessions, or open a connection that writes.
_WITH_EFFECTS = """
SELECT p.proname FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang
WHERE p.proname = ANY(%s) AND p.provolatile = 'v' AND 'internal'::regtype <> ALL(p.proargtypes)
  AND (l.lanname IN ('internal', 'c') OR p.pronamespace = 'pg_catalog'::regnamespace)
  AND p.proname !~ '^(random.*|gen_random_uuid|clock_timestamp|timeofday|pg_sleep|pg_.*_size)$'"""
_SECRETS = {"pg_authid", "pg_shadow", "pg_user_mapping", "pg_user_mappings", "user_mapping_options"}
_SECRETS |= {"pg_subscription", "_pg_user_mappings"}


class PostgreSQL(Database):
    dialect = "PostgreSQL"

    def __init__(self, url: str) -> None:
        self._url = regex.sub(r"\A[\w+]+", "postgresql", without_password(url))
        self._passwords: dict[str, Any] = passwords(url)

    @contextmanager
    def _transaction(self, seconds: float) -> Iterator[psycopg.Connection[Any]]:
        try:
            opened = psycopg.connect(self._url, connect_timeout=CONNECT_SECONDS, **self._passwords)
        except (psycopg.Error, UnicodeError) as error:
            reason = clip(" ".join(str(error).split()), 300).rstrip(".")
            raise CheckError(
                f"{reason}. Check the URL. The password may also be in PGPASSWORD or ~/.pgpass."
            ) from None

        def cancel() -> None:
            with suppress(psycopg.Error):
                opened.cancel_safe(timeout=CONNECT_SECONDS)

        with closing(opened), interrupted_after(seconds, cancel):
            opened.read_only = True
            try:
                # The server's own limit holds even if this process is killed.
                opened.execute(f"SET LOCAL statement_timeout = {int(seconds * 1000) + 100}")
                yield opened
            except psycopg.Error as error:
                if opened.broken:
                    raise CheckError("The connection was lost. Check the server.") from None
                said = [error.diag.message_primary or str(error), error.diag.message_hint]
                raise Refused("PostgreSQL error: " + ". ".join(filter(None, said))) from None

    def tables(self) -> list[Table]:
        with self._transaction(CONNECT_SECONDS) as connection:
            found = connection.execute(_TABLES).fetchall()
        return [
            Table(
                f"CREATE TABLE {name} ({', '.join(columns + keys)})", name, (stored and texts) or []
            )
            for name, stored, columns, texts, keys in found
        ]

    def read(self, query: str, rows: int, seconds: float) -> Rows:
        words = set(regex.findall(r"\w+", query.lower()))
        if regex.search(r'(?i)U&"', query):
            raise Refused("Write names as they are, with no escapes.")
        with self._transaction(seconds) as connection:
            barred = {name for (name,) in connection.execute(_WITH_EFFECTS, [list(words)])}
            if barred := barred | (words & _SECRETS):
                raise Refused(f"{min(barred)} is not allowed here. {ONLY_READ}")
            # A cursor takes only a query, and a prepared statement is only ever one.
            connection.execute(f"DECLARE answer CURSOR FOR\n{query}".encode(), prepare=True)
            fetched = connection.execute(f"FETCH {rows} FROM answer")
            first, columns = fetched.fetchall(), [x.name for x in fetched.description or ()]
            rest = connection.execute("MOVE FORWARD ALL FROM answer").rowcount
        return Rows(columns, first, len(first) + rest)
