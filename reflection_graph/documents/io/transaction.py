"""Write one file or several, so that all are written or none is, even if the process is killed.

A journal in the data folder holds each file's old and new content while the write lasts.
"""

import base64
import json
import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import NamedTuple

from reflection_graph.documents.io.files import (
    flush,
    home_folder,
    name_partial,
    put_in_place,
    replacing,
    resolve_path,
)
from reflection_graph.documents.limits import FORMAT, require_format
from reflection_graph.documents.text import digest
from reflection_graph.errors import ReflectionError

logger = logging.getLogger("reflection_graph")
_LOCK_SECONDS = 30


class NotWritten(ReflectionError):
    """The draft could not be written, and its files were left untouched."""


class Write(NamedTuple):
    path: Path  # with no symbolic link in it
    old: bytes | None  # None if the file does not exist
    new: bytes | None  # None if it is to be deleted
    mode: int | None = None  # that it gets if it has to be created


class _Step(NamedTuple):
    write: Write
    partial: Path  # where the new content waits


def write_all(root: Path, writes: Sequence[Write]) -> None:
    """Make all the writes to files of the project at `root`, or raise NotWritten and make none."""
    steps = [_Step(write, name_partial(write.path)) for write in writes]
    journal = _journal_of(root)
    with _lock_writing():
        _require_unchanged(writes)
        new_folders = [x for write in writes for x in write.path.parents if not x.exists()]
        try:
            if len(steps) > 1:  # one file is replaced in one step
                _save_journal(journal, steps)
            _carry_out(steps)
        except BaseException as error:
            if _undo(steps, new_folders) and len(steps) > 1:  # or else the next run completes it
                with suppress(OSError):
                    journal.unlink()
            if isinstance(error, OSError):
                raise NotWritten(f"{error.filename or writes[0].path}: {error.strerror}") from None
            raise
        if len(steps) > 1:
            journal.unlink()


def finish_interrupted_write(path: Path, *, may_write: bool) -> None:
    """If a write to the project around this path was cut off, say so, and complete it."""
    if not any(_journal_of(path).parent.glob("*.json")):
        return
    for root in (resolve_path(path), *resolve_path(path).parents):
        journal = _journal_of(root)
        if not journal.is_file():
            continue
        with _lock_writing():
            if journal.is_file():  # otherwise it belonged to a run that was still writing
                _finish(root, journal, may_write=may_write)


def remove_leftovers(paths: Iterable[Path]) -> None:
    """Remove the new contents that a run which was killed has left beside these files."""
    targets = set(map(resolve_path, paths))
    leftovers = [
        partial
        for folder in {path.parent for path in targets}
        for partial in folder.glob(".*.????????.partial")
        if partial.with_name(partial.name[1:].rsplit(".", 2)[0]) in targets
    ]
    if leftovers:
        with _lock_writing():  # a run that is alive has none outside the lock
            for partial in leftovers:
                with suppress(OSError):
                    partial.unlink()


def _finish(root: Path, journal: Path, *, may_write: bool) -> None:
    steps = _load_journal(journal)
    names = ", ".join(str(step.write.path.relative_to(root)) for step in steps)
    what = f"An earlier fix was interrupted while it wrote {names}."
    if not may_write:
        logger.warning("%s The next fix that may write will complete that.", what)
        return
    for step in steps:
        step.partial.unlink(missing_ok=True)
    changed = [x.path for x, _ in steps if not _holds(x.path, x.old) and not _holds(x.path, x.new)]
    if changed:
        kept = _keep_versions(root, steps, journal.with_name(f"{journal.stem}-{digest(names)[:8]}"))
        logger.warning(
            "%s Since then %s has changed, so all are left as they are. Their versions from before "
            "and after that fix are in %s.",
            what,
            changed[0],
            kept,
        )
    else:
        _carry_out([step for step in steps if not _holds(step.write.path, step.write.new)])
        logger.warning("%s That write has now been completed.", what)
    journal.unlink()


def _carry_out(steps: Sequence[_Step]) -> None:
    """All the new contents are on disk before the first takes its place, so a full disk stops none halfway."""
    try:
        for write, partial in steps:
            if write.new is not None:
                write.path.parent.mkdir(parents=True, exist_ok=True)
                _stage(partial, write.new, write)
                flush(partial)
        _require_unchanged([step.write for step in steps])
        for write, partial in sorted(steps, key=lambda step: step.write.new is None):
            if write.new is None:
                write.path.unlink()
            else:
                put_in_place(partial, write.path)
    finally:
        for step in steps:
            with suppress(OSError):
                step.partial.unlink()


def _stage(partial: Path, data: bytes, write: Write) -> None:
    """Write the data that is to replace a file, privately, and for the owner of that."""
    path = write.path
    partial.touch(mode=0o600 if path.exists() or write.mode else 0o666)
    partial.write_bytes(data)
    if write.mode and not path.exists():
        partial.chmod(write.mode)
    # Only root may give a file to another owner, and Windows has no chown.
    with suppress(PermissionError, AttributeError, FileNotFoundError):
        status = path.stat()
        os.chown(partial, status.st_uid, status.st_gid)


def _lock_writing() -> AbstractContextManager[object]:
    """Keep other runs from writing between the comparison of a file and its replacement.

    One lock serves all files, since a file may have several names and a write is brief.
    """
    from filelock import FileLock, Timeout

    lock = home_folder("cache") / "writing.lock"
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(lock).acquire(timeout=_LOCK_SECONDS)
    except Timeout:
        raise NotWritten(f"another run has held {lock} for {_LOCK_SECONDS} s") from None
    except OSError as error:
        # A container may have no writable home folder, which is no reason to lose the draft.
        logger.warning(
            "Cannot lock %s: %s. Before you fix a file in two runs at once, set "
            "REFLECTION_GRAPH_HOME to a writable folder.",
            lock,
            error.strerror,
        )
        return nullcontext()


def _undo(steps: Sequence[_Step], new_folders: list[Path]) -> bool:
    """Put back what has been replaced, and say whether that has worked."""
    try:
        for write, _ in steps:
            if not _holds(write.path, write.new):
                continue
            if write.old is None:
                write.path.unlink()
            else:
                with replacing(write.path) as partial:
                    _stage(partial, write.old, write)
    except OSError as error:
        logger.warning("Only some files were written (%s). Run fix again.", error.strerror)
        return False
    for folder in sorted(new_folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()
    return True


def _require_unchanged(writes: Sequence[Write]) -> None:
    for write in writes:
        if not _holds(write.path, write.old):
            raise NotWritten(f"{write.path.name} was changed in the meantime")


def _holds(path: Path, content: bytes | None) -> bool:
    """Whether the path still leads through no link, and has this content or, for None, no file."""
    if resolve_path(path) != path:
        return False
    if content is None:
        return not path.exists()
    return path.is_file() and path.read_bytes() == content


def _journal_of(root: Path) -> Path:
    return home_folder("data") / "writes" / f"{digest(str(root))[:32]}.json"


def _save_journal(journal: Path, steps: Sequence[_Step]) -> None:
    entries = [
        {
            "path": str(write.path),
            "partial": str(partial),
            "old": None if write.old is None else base64.b64encode(write.old).decode(),
            "new": None if write.new is None else base64.b64encode(write.new).decode(),
            "mode": write.mode,
        }
        for write, partial in steps
    ]
    journal.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with replacing(journal) as partial:
        partial.write_text(json.dumps({"format": FORMAT, "files": entries}), "utf-8")


def _load_journal(journal: Path) -> list[_Step]:
    stored = json.loads(journal.read_text("utf-8"))
    require_format(stored["format"], str(journal))
    steps = []
    for entry in stored["files"]:
        old = None if entry["old"] is None else base64.b64decode(entry["old"])
        new = None if entry["new"] is None else base64.b64decode(entry["new"])
        write = Write(Path(entry["path"]), old, new, entry.get("mode"))
        steps.append(_Step(write, Path(entry["partial"])))
    return steps


def _keep_versions(root: Path, steps: Sequence[_Step], folder: Path) -> Path:
    for write, _ in steps:
        for version, content in (("before", write.old), ("after", write.new)):
            if content is not None:
                copy = folder / version / write.path.relative_to(root)
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
    return folder
