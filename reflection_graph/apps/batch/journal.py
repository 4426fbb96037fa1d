"""The progress file: what a batch has finished, saved row by row beside its output."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from reflection_graph.apps.batch.definition import PreparedRow
from reflection_graph.apps.batch.rows import Outcome
from reflection_graph.documents.io.files import acquire_lock
from reflection_graph.documents.io.stores import connect
from reflection_graph.documents.io.tables import Row
from reflection_graph.errors import SetupError

# `input_rows` is temporary, because the input may change between one run and the next.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, attempt INTEGER, result TEXT);
CREATE TABLE IF NOT EXISTS outputs (digest TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS batch (id TEXT);
INSERT INTO batch SELECT lower(hex(randomblob(8))) WHERE NOT EXISTS (SELECT 1 FROM batch);
CREATE TEMP TABLE input_rows (
    position INTEGER PRIMARY KEY, digest TEXT, key TEXT, row TEXT, row_input TEXT
);
CREATE INDEX temp.by_digest ON input_rows (digest);
"""
_SELECT_ENTRY = """
SELECT key, row, row_input, attempt, result FROM input_rows LEFT JOIN results USING (key)
WHERE position = ?
"""


class JournalEntry(NamedTuple):
    """A row of the input, with what came of it so far."""

    key: str  # identifies the row from one run to the next
    row: Row
    row_input: dict[str, Any]
    attempts: int
    outcome: Outcome | None  # of the last attempt


@contextmanager
def open_journal(output: Path) -> Iterator["Journal"]:
    """Open or create the progress file of `output`, and lock out any other batch."""
    file = output.with_name(f"{output.name}.progress")
    if output.exists() and not file.exists():
        raise SetupError(f"{output} exists and is not this batch's output. Choose another name.")
    lock = acquire_lock(Path(f"{file}.lock"), f"writing {output}")
    with lock, closing(connect(file, "The progress file")) as db:
        yield Journal(output, db)


class Journal:
    """The rows of a batch, their saved outcomes, and the digests of the outputs that it wrote."""

    def __init__(self, output: Path, db: sqlite3.Connection) -> None:
        self.output = output
        self._db = db
        db.executescript(_SCHEMA)
        self.batch_id: str = db.execute("SELECT id FROM batch").fetchone()[0]
        self.require_unchanged_output()

    def require_unchanged_output(self) -> None:
        """Refuse to go on if the output is not as the batch wrote it, or edits would be lost."""
        if not self.output.exists():
            return
        digest = _hash_file(self.output)
        if not self._db.execute("SELECT 1 FROM outputs WHERE digest = ?", [digest]).fetchone():
            raise SetupError(
                f"{self.output} was changed after the batch wrote it. Move it away and run the "
                "same command again: finished rows are kept."
            )

    def record_output(self, file: Path) -> None:
        """Record a file before it becomes the output, so that it is recognised after a crash."""
        self._db.execute("INSERT OR IGNORE INTO outputs VALUES (?)", [_hash_file(file)])

    def add_row(self, prepared: PreparedRow) -> None:
        """Add the next row of the input.

        Identical rows are numbered among themselves, so a key does not change when rows move.
        """
        query = "SELECT count(*) FROM input_rows WHERE digest = ?"
        earlier_copies = self._db.execute(query, [prepared.digest]).fetchone()[0]
        key = f"{prepared.digest}-{earlier_copies}"
        self._db.execute(
            "INSERT INTO input_rows VALUES (NULL, ?, ?, ?, ?)",
            [prepared.digest, key, json.dumps(prepared.row), json.dumps(prepared.row_input)],
        )

    def read_entries(self) -> Iterator[JournalEntry]:
        """Yield the entries in the input's order."""
        # Each has a query of its own, so that no cursor is open while outcomes are saved.
        for position in count(1):
            record = self._db.execute(_SELECT_ENTRY, [position]).fetchone()
            if record is None:
                return
            key, row, row_input, attempts, outcome = record
            yield JournalEntry(
                key=key,
                row=Row(*json.loads(row)),
                row_input=json.loads(row_input),
                attempts=attempts or 0,
                outcome=json.loads(outcome) if outcome else None,
            )

    def save_outcome(self, key: str, attempt: int, outcome: Outcome) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO results VALUES (?, ?, ?)", [key, attempt, json.dumps(outcome)]
        )


def _hash_file(file: Path) -> str:
    with file.open("rb") as data:
        return hashlib.file_digest(data, "sha256").hexdigest()
