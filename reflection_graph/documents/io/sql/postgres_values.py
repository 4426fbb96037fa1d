"""Loads the values of PostgreSQL that Python's own types cannot hold."""

from typing import Any

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format

_TIME_TYPES = ["date", "time", "timetz", "timestamp", "timestamptz", "interval"]
# psycopg uses the loader of the type 0 for any type that it does not know, such as an enum.
_TEXT_TYPES: list[str | int] = [0, "text", "varchar", "bpchar", "name", '"char"']


class _TextLoader(Loader):
    """Loads text that may not be valid UTF-8."""

    def load(self, data: Buffer) -> str:
        return bytes(data).decode(errors="replace")


class _TimeLoader(Loader):
    """Loads a date or a time as psycopg does, or else as text, as for 'infinity' or a year BC."""

    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        default_loader = psycopg.adapters.get_loader(oid, Format.TEXT)
        assert default_loader
        self._default = default_loader(oid, context)

    def load(self, data: Buffer) -> Any:
        try:
            return self._default.load(data)
        except (psycopg.DataError, NotImplementedError):
            return bytes(data).decode()


def prepare_loading(connection: psycopg.Connection[Any]) -> None:
    """Make the values of the current transaction readable, whatever the server's settings."""
    # This sets how dates are written, and leaves the order in which their parts are read.
    connection.execute("SET LOCAL DateStyle = ISO")
    for time_type in _TIME_TYPES:
        connection.adapters.register_loader(time_type, _TimeLoader)
    if connection.info.parameter_status("server_encoding") == "SQL_ASCII":
        # Such a database holds any bytes, and would refuse to send some of them as UTF-8.
        connection.execute("SET LOCAL client_encoding = SQL_ASCII")
        for text_type in _TEXT_TYPES:
            connection.adapters.register_loader(text_type, _TextLoader)


def read_column_names(cursor: psycopg.Cursor[Any]) -> list[str]:
    """Return the names of a result's columns. psycopg fails on an accent under SQL_ASCII."""
    result = cursor.pgresult
    assert result
    names = [result.fname(index) or b"" for index in range(result.nfields)]
    return [name.decode(errors="replace") for name in names]
