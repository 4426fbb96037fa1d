"""A folder's BM25 search index in SQLite FTS5. It is a cache: only changed files are read again."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from reflection_graph.documents.io.documents import (
    PLAIN_SUFFIXES,
    RICH_SUFFIXES,
    is_indexed,
    read_document,
)
from reflection_graph.documents.io.files import home_folder
from reflection_graph.documents.limits import FORMAT
from reflection_graph.documents.search import Passage
from reflection_graph.documents.search.passages import split_passages
from reflection_graph.documents.text import digest, terms
from reflection_graph.errors import SetupError

logger = logging.getLogger("reflection_graph")

# Raise this version when the way of reading files, cutting passages or finding terms changes.
# Every file is then read again.
READER_VERSION = 2
TITLE_WEIGHT = 3.0  # A term in a passage's title counts this many times as much as in its body.
MAX_QUERY_CHARS = 10_000
MAX_QUERY_TERMS = 64
BUSY_TIMEOUT_SECONDS = 60
# Terms come from our own splitter. FTS5 only stems them, and must not cut at combining marks.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, file, passage, title, text);
CREATE INDEX IF NOT EXISTS by_file ON passages (file);
CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5
    (title, body, tokenize = "porter unicode61 categories 'L* N* M*'");
"""
_SEARCH = """
SELECT file, passage, title, text FROM passages
JOIN (SELECT rowid AS hit, bm25(search, ?, 1) AS score FROM search
      WHERE search MATCH ? ORDER BY score, hit LIMIT ?) ON id = hit
ORDER BY score, hit"""


class FolderIndex:
    """Searches the documents in a folder and its subfolders. Call `refresh` before `search`."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().resolve()
        if not self.folder.is_dir():
            raise SetupError(f"The sources {folder} are not a folder. Check the path.")
        folder_key = digest(ascii(str(self.folder)))[:24]
        self.file = home_folder("cache") / "indexes" / f"{folder_key}-{FORMAT}.sqlite"

    def fingerprint(self) -> str:
        """Return a hash that changes when a document is added, removed or modified."""
        stamps = []
        for path in self._find_documents():
            status = path.stat()
            stamps.append((str(path), status.st_size, status.st_mtime_ns))
        return digest(ascii(stamps))

    def refresh(self) -> int:
        """Bring the index up to date, and return how many files had to be read."""
        self.file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.file.with_suffix(".lock")):
            try:
                return self._update_index()
            except sqlite3.OperationalError as error:
                raise SetupError(f"Cannot write the index {self.file}: {error}.") from None
            except sqlite3.DatabaseError:
                # The index is corrupt. As it is only a cache, it can be built again.
                self.file.unlink()
                return self._update_index()

    def search(self, query: str, limit: int) -> list[Passage]:
        """Return up to `limit` passages that hold any term of the query, the best first."""
        distinct_terms = list(dict.fromkeys(terms(query[:MAX_QUERY_CHARS])))
        if not distinct_terms:
            return []
        any_term = " OR ".join(f'"{term}"' for term in distinct_terms[:MAX_QUERY_TERMS])
        with closing(self._connect()) as db:
            rows = db.execute(_SEARCH, (TITLE_WEIGHT, any_term, limit))
            return [
                Passage(file=file, passage=number, title=title, text=body)
                for file, number, title, body in rows
            ]

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.file, timeout=BUSY_TIMEOUT_SECONDS)

    def _find_documents(self) -> Iterator[Path]:
        """Yield the visible files of a supported format in a fixed order, but none outside the folder."""

        def warn_unreadable(error: OSError) -> None:
            logger.warning("Skipped %s: %s.", error.filename, error.strerror)

        for root, subfolders, names in os.walk(self.folder, onerror=warn_unreadable):
            # Changing this list in place tells `os.walk` which folders to enter.
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            for name in sorted(names):
                path = Path(root, name)
                if not is_indexed(Path(name)):
                    continue
                links_outside = path.is_symlink() and not path.resolve().is_relative_to(self.folder)
                if links_outside or not path.is_file():
                    logger.warning("Skipped %s: it is not a file inside the folder.", path)
                    continue
                yield path

    def _update_index(self) -> int:
        """Index new and changed files and drop deleted ones. Return how many files were read."""
        # The second `db` commits the changes, or rolls them back after an error.
        with closing(self._connect()) as db, db:
            db.executescript(_SCHEMA)
            old_stamps = dict(db.execute("SELECT name, stamp FROM files"))
            files_read = 0
            for path in self._find_documents():
                name = self._name_in_index(path)
                stamp = _read_stamp(path)
                if old_stamps.pop(name, None) == stamp:
                    continue
                _remove_file(db, name)
                files_read += 1
                try:
                    _add_file(db, name, stamp, read_document(path))
                except SetupError as error:
                    logger.warning("Skipped a source. %s", error)
            # The stamps that are left belong to files that are no longer in the folder.
            for name in old_stamps:
                _remove_file(db, name)
            if not db.execute("SELECT 1 FROM passages").fetchone():
                formats = ", ".join(PLAIN_SUFFIXES + RICH_SUFFIXES)
                raise SetupError(f"{self.folder} holds no readable document ({formats}).")
            return files_read

    def _name_in_index(self, path: Path) -> str:
        """Return the path relative to the folder, in valid UTF-8 so that SQLite can store it."""
        relative = path.relative_to(self.folder).as_posix()
        return os.fsencode(relative).decode(errors="replace")


def _read_stamp(path: Path) -> str:
    """Return a string that changes whenever the file has to be read again."""
    status = path.stat()
    return f"{READER_VERSION} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _remove_file(db: sqlite3.Connection, name: str) -> None:
    for (passage_id,) in db.execute("SELECT id FROM passages WHERE file = ?", (name,)).fetchall():
        db.execute("DELETE FROM search WHERE rowid = ?", (passage_id,))
    db.execute("DELETE FROM passages WHERE file = ?", (name,))
    db.execute("DELETE FROM files WHERE name = ?", (name,))


def _add_file(db: sqlite3.Connection, name: str, stamp: str, content: str) -> None:
    """Store each passage of a file twice: as it reads, and as the terms that it is found by."""
    db.execute("INSERT INTO files VALUES (?, ?)", (name, stamp))
    for number, (title, body) in enumerate(split_passages(content, Path(name).stem), start=1):
        inserted = db.execute(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", (name, number, title, body)
        )
        db.execute(
            "INSERT INTO search (rowid, title, body) VALUES (?, ?, ?)",
            (inserted.lastrowid, " ".join(terms(title)), " ".join(terms(body))),
        )
