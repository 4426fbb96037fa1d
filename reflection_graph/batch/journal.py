"""What a batch has finished, saved row by row beside its output."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from reflection_graph.errors import SetupError
from reflection_graph.io.files import held
from reflection_graph.io.stores import connect

_SCHEMA = """
CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, attempt INTEGER, result TEXT);
CREATE TABLE IF NOT EXISTS outputs (digest TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS batch (id TEXT);
INSERT INTO batch SELECT lower(hex(randomblob(8))) WHERE NOT EXISTS (SELECT 1 FROM batch);
CREATE TEMP TABLE plan (place INTEGER PRIMARY KEY, digest TEXT, key TEXT, row TEXT, given TEXT);
CREATE INDEX temp.by_digest ON plan (digest);
"""


def _digest(file: Path) -> str:
    with file.open("rb") as data:
        return hashlib.file_digest(data, "sha256").hexdigest()


@contextmanager
def open_journal(output: Path) -> Iterator["Journal"]:
    file = output.with_name(f"{output.name}.progress")
    if output.exists() and not file.exists():
        raise SetupError(f"{output} exists and is not this batch's output. Choose another name.")
    lock = held(Path(f"{file}.lock"), f"writing {output}")
    with lock, closing(connect(file, "The progress file")) as db:
        yield Journal(output, db)


class Journal:
    def __init__(self, output: Path, db: sqlite3.Connection) -> None:
        self.output, self.db = output, db
        db.executescript(_SCHEMA)
        self.id: str = db.execute("SELECT id FROM batch").fetchone()[0]
        self.require_own_output()

    def require_own_output(self) -> None:
        known = "SELECT 1 FROM outputs WHERE digest = ?"
        if self.output.exists() and not self.db.execute(known, (_digest(self.output),)).fetchone():
            raise SetupError(
                f"{self.output} was changed after the batch wrote it. Move it away and run the "
                "same command again: finished rows are kept."
            )

    def vouch_for(self, file: Path) -> None:
        """Note a file that is about to become the output, so that a crash cannot disown it."""
        self.db.execute("INSERT OR IGNORE INTO outputs VALUES (?)", (_digest(file),))

    def plan(self, digest: str, row: dict[str, Any], given: dict[str, Any]) -> None:
        """Add the next row of the input. Twins are told apart by their count, not their place."""
        twins = self.db.execute("SELECT count(*) FROM plan WHERE digest = ?", [digest])
        entry = digest, f"{digest}-{twins.fetchone()[0]}", json.dumps(row), json.dumps(given)
        self.db.execute("INSERT INTO plan VALUES (NULL, ?, ?, ?, ?)", entry)

    def rows(self) -> Iterator[tuple[str, int, Any, Any, Any]]:
        """Key, attempts so far, row, input and result, in the input's order."""
        query = "SELECT key, attempt, row, given, result FROM plan LEFT JOIN results USING (key)"
        place = 1
        while found := self.db.execute(f"{query} WHERE place = ?", [place]).fetchone():
            row, given, result = (json.loads(stored or "null") for stored in found[2:])
            yield found[0], found[1] or 0, row, given, result
            place += 1

    def save(self, key: str, attempt: int, result: dict[str, Any]) -> None:
        entry = key, attempt, json.dumps(result)
        self.db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", entry)
