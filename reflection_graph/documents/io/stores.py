"""Open the SQLite files that users keep, without harming one that is damaged or newer."""

import sqlite3
from contextlib import closing
from pathlib import Path

from reflection_graph.documents.limits import FORMAT, require_format
from reflection_graph.errors import SetupError

LOCK_WAIT_SECONDS = 60


def connect(path: Path, description: str) -> sqlite3.Connection:
    """Verify or create a database, and return a connection that commits each statement."""
    db = sqlite3.connect(
        verify_or_create(path, description),
        timeout=LOCK_WAIT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
    )
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = NORMAL")
    return db


def verify_or_create(path: Path, description: str) -> Path:
    """Return `path` once it holds a sound database in our format. A missing one is created.

    `description` starts any error message, as in "The progress file".
    """
    try:
        if path.exists() and path.stat().st_size > 0:
            _require_sound(path, description)
        else:
            _create(path)
    except (OSError, sqlite3.OperationalError) as error:
        raise SetupError(
            f"{description} {path} cannot be opened: {error}. Check the disk."
        ) from None
    except sqlite3.DatabaseError as error:
        raise SetupError(
            f"{description} {path} is damaged ({error}). It was left untouched; "
            "restore it from a backup, or move it away to start afresh."
        ) from None
    return path


def _require_sound(path: Path, description: str) -> None:
    """Raise SetupError for a database in another format, and DatabaseError for a damaged one."""
    # The file is opened as immutable so that not a byte changes, unless a log is still to be applied.
    has_pending_log = any(Path(f"{path}-{log}").exists() for log in ("wal", "journal"))
    mode = "mode=rw" if has_pending_log else "immutable=1"
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)) as db:
        stored_format = db.execute("PRAGMA user_version").fetchone()[0]
        require_format(stored_format, f"{description} {path}")
        integrity = db.execute("PRAGMA quick_check(1)").fetchone()[0]
        if integrity != "ok":
            raise sqlite3.DatabaseError(" ".join(integrity.split()))


def _create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT}")
