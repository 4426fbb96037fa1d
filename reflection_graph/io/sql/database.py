"""What the check needs of a database."""

import importlib.util
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any, NamedTuple

from reflection_graph.concurrency import abandoned
from reflection_graph.errors import SetupError

ONLY_READ = "Write one SELECT statement that only reads."


class Table(NamedTuple):
    definition: str
    name: str  # as a query spells it
    text_columns: Sequence[str] = ()  # whose values are quick to read


class Rows(NamedTuple):
    columns: list[str]
    first: Sequence[Sequence[Any]]
    total: int


class Refused(Exception):
    """The query is at fault. Any other error is the database's."""


class Database(ABC):
    dialect: str

    @abstractmethod
    def tables(self) -> list[Table]: ...

    @abstractmethod
    def read(self, query: str, rows: int, seconds: float) -> Rows:
        """Run one query to its end, and keep its first rows. Raises Refused or CheckError."""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def require_driver(module: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise SetupError("This database needs the `databases` extra: pip install '.[databases]'")


@contextmanager
def interrupted_after(seconds: float, interrupt: Callable[[], object]) -> Iterator[None]:
    """Again and again, as an interruption between two statements is lost."""
    deadline, done = time.monotonic() + seconds, threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            if time.monotonic() > deadline or abandoned():
                interrupt()

    watcher = threading.Thread(target=copy_context().run, args=(watch,), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
