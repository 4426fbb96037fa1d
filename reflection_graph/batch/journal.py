"""What a batch has finished, saved row by row beside its output."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from reflection_graph.databases import connect
from reflection_graph.errors import SetupError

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


class Journal:
    def __init__(self, output: Path) -> None:
        self.output, self.file = output, output.with_name(f"{output.name}.progress")
        self.lock = FileLock(f"{self.file}.lock", thread_local=False)
        if output.exists() and not self.file.exists():
            raise SetupError(
                f"{output} exists and is not this batch's output. Choose another name."
            )

    def __enter__(self) -> "Journal":
        try:
            self.lock.acquire(timeout=0)
        except Timeout:
            raise SetupError(f"Another process is writing {self.output}. Wait for it.") from None
        try:
            self.db = connect(self.file, "The progress file")
            self.db.executescript(_SCHEMA)
            self.id: str = self.db.execute("SELECT id FROM batch").fetchone()[0]
            self.require_own_output()
        except BaseException:
            self.lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()
        self.lock.release()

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
        twins = self.db.execute("SELECT count(*) FROM plan WHERE digest = ?", (digest,)).fetchone()[
            0
        ]
        entry = digest, f"{digest}-{twins}", json.dumps(row), json.dumps(given)
        self.db.execute("INSERT INTO plan VALUES (NULL, ?, ?, ?, ?)", entry)

    def rows(
        self,
    ) -> Iterator[tuple[str, int, dict[str, Any], dict[str, Any], dict[str, Any] | None]]:
        """Key, attempts so far, row, input and result, in the input's order."""
        query = (
            "SELECT key, attempt, row, given, result FROM plan LEFT JOIN results USING (key)"
            " WHERE place = ?"
        )
        place = 1
        while found := self.db.execute(query, (place,)).fetchone():
            key, attempt, row, given, result = found
            yield (
                key,
                attempt or 0,
                json.loads(row),
                json.loads(given),
                json.loads(result or "null"),
            )
            place += 1

    def save(self, key: str, attempt: int, result: dict[str, Any]) -> None:
        entry = key, attempt, json.dumps(result)
        self.db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", entry)
