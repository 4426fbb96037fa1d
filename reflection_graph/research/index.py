"""A folder's BM25 index in SQLite FTS5. It is a cache: only changed files are read again."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from reflection_graph.errors import SetupError
from reflection_graph.io.documents import PLAIN, RICH, read_document
from reflection_graph.io.files import home
from reflection_graph.research.passages import passages
from reflection_graph.state import FORMAT, Passage
from reflection_graph.text import digest, terms

logger = logging.getLogger("reflection_graph")
READING = 2  # raise it when files are read, cut or split into terms another way: all are read again
TITLE_WEIGHT = 3.0
MOST_TERMS = 64
# Terms come from our own splitter; FTS5 only stems them, and must not cut at combining marks.
_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, stamp TEXT);
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, file, passage, title, text);
CREATE INDEX IF NOT EXISTS by_file ON passages (file);
CREATE VIRTUAL TABLE IF NOT EXISTS search USING fts5
    (title, body, tokenize = "porter unicode61 categories 'L* N* M*'");
"""


class FolderIndex:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().resolve()
        if not self.folder.is_dir():
            raise SetupError(f"The sources {folder} are not a folder. Check the path.")
        name = digest(ascii(str(self.folder)))[:24]
        self.file = home("cache") / "indexes" / f"{name}-{FORMAT}.sqlite"

    def _documents(self) -> Iterator[Path]:
        def unreadable(error: OSError) -> None:
            logger.warning("Skipped %s: %s.", error.filename, error.strerror)

        for root, folders, names in os.walk(self.folder, onerror=unreadable):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(names):
                path = Path(root, name)
                if name.startswith((".", "~$")) or path.suffix.lower() not in PLAIN + RICH:
                    continue
                inside = not path.is_symlink() or path.resolve().is_relative_to(self.folder)
                if inside and path.is_file():
                    yield path
                else:
                    logger.warning("Skipped %s: it is not a file inside the folder.", path)

    def fingerprint(self) -> str:
        """Changes when any document does."""
        stamps = [(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in self._documents()]
        return digest(ascii(stamps))

    def refresh(self) -> int:
        """Bring the index up to date, and return how many files had to be read."""
        self.file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.file.with_suffix(".lock")):
            try:
                return self._refresh()
            except sqlite3.OperationalError as error:
                raise SetupError(f"Cannot write the index {self.file}: {error}.") from None
            except sqlite3.DatabaseError:
                self.file.unlink()
                return self._refresh()

    def _refresh(self) -> int:
        with closing(sqlite3.connect(self.file, timeout=60)) as db, db:
            db.executescript(_SCHEMA)
            known, read = dict(db.execute("SELECT name, stamp FROM files")), 0
            for path in self._documents():
                relative, status = path.relative_to(self.folder).as_posix(), path.stat()
                name = os.fsencode(relative).decode(errors="replace")
                stamp = f"{READING} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                if known.pop(name, None) != stamp:
                    _forget(db, name)
                    read += 1
                    try:
                        _add(db, name, stamp, read_document(path))
                    except SetupError as error:
                        logger.warning("Skipped a source. %s", error)
            for name in known:
                _forget(db, name)
            if not db.execute("SELECT 1 FROM passages").fetchone():
                formats = ", ".join(PLAIN + RICH)
                raise SetupError(f"{self.folder} holds no readable document ({formats}).")
            return read

    def search(self, query: str, most: int) -> list[Passage]:
        wanted = list(dict.fromkeys(terms(query[:10_000])))[:MOST_TERMS]
        if not wanted:
            return []
        with closing(sqlite3.connect(self.file, timeout=60)) as db:
            rows = db.execute(
                "SELECT file, passage, title, text FROM passages JOIN (SELECT rowid AS hit,"
                " bm25(search, ?, 1) AS score FROM search WHERE search MATCH ?"
                " ORDER BY score, hit LIMIT ?) ON id = hit ORDER BY score, hit",
                (TITLE_WEIGHT, " OR ".join(f'"{term}"' for term in wanted), most),
            )
            return [Passage(file=f, passage=n, title=t, text=body) for f, n, t, body in rows]


def _forget(db: sqlite3.Connection, name: str) -> None:
    for (row,) in db.execute("SELECT id FROM passages WHERE file = ?", (name,)).fetchall():
        db.execute("DELETE FROM search WHERE rowid = ?", (row,))
    db.execute("DELETE FROM passages WHERE file = ?", (name,))
    db.execute("DELETE FROM files WHERE name = ?", (name,))


def _add(db: sqlite3.Connection, name: str, stamp: str, content: str) -> None:
    db.execute("INSERT INTO files VALUES (?, ?)", (name, stamp))
    for number, (title, body) in enumerate(passages(content, Path(name).stem), 1):
        passage, words = (name, number, title, body), (" ".join(terms(x)) for x in (title, body))
        row = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", passage).lastrowid
        db.execute("INSERT INTO search (rowid, title, body) VALUES (?, ?, ?)", (row, *words))
