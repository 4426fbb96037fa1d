"""Opening the SQLite files that users keep, without harming one that is damaged or newer."""

import sqlite3
from contextlib import closing
from pathlib import Path

from reflection_graph.errors import SetupError
from reflection_graph.state import FORMAT, require_format


def verified(path: Path, what: str) -> Path:
    """`path`, created if need be, once it is known to be sound and of a format that we read."""
    try:
        if path.exists() and path.stat().st_size:
            # Read-only, and as immutable where no log is pending, so that not a byte changes.
            pending = any(Path(f"{path}-{log}").exists() for log in ("wal", "journal"))
            mode = "mode=rw" if pending else "immutable=1"
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as db:
                require_format(db.execute("PRAGMA user_version").fetchone()[0], f"{what} {path}")
                if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                    raise sqlite3.DatabaseError(" ".join(verdict.split()))
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            with closing(sqlite3.connect(path)) as db:
                db.execute(f"PRAGMA user_version = {FORMAT}")
    except (OSError, sqlite3.OperationalError) as error:
        raise SetupError(f"{what} {path} cannot be opened: {error}. Check the disk.") from None
    except sqlite3.DatabaseError as error:
        raise SetupError(
            f"{what} {path} is damaged ({error}). It was left untouched; "
            "restore it from a backup, or move it away to start afresh."
        ) from None
    return path


def connect(path: Path, what: str) -> sqlite3.Connection:
    """A connection on which each statement commits by itself."""
    db = sqlite3.connect(
        verified(path, what), timeout=60, isolation_level=None, check_same_thread=False
    )
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = NORMAL")
    return db
