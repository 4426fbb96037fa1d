"""Several files are written all or none, whatever stops the write."""

import errno
import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest

from reflection_graph.documents.io import transaction
from reflection_graph.documents.io.transaction import (
    NotWritten,
    Write,
    finish_interrupted_write,
    write_all,
)

BEFORE = {"a": b"old a", "c": b"old c"}
AFTER = {"a": b"new a", "new/b": b"new b", "c": b"new c"}
KILLED = """
import os, signal, sys
from pathlib import Path
from reflection_graph.documents.io import transaction

real = transaction.put_in_place
calls = []

def put_or_die(partial, path):
    if len(calls) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
    calls.append(real(partial, path))

transaction.put_in_place = put_or_die
before, after = eval(sys.argv[2])
writes = [transaction.Write(Path(x).resolve(), before.get(x), after[x]) for x in after]
transaction.write_all(Path.cwd(), writes)
"""


@pytest.fixture(autouse=True)
def writes(folder):
    for name, content in BEFORE.items():
        Path(name).write_bytes(content)
    return [Write(Path(name).resolve(), BEFORE.get(name), new) for name, new in AFTER.items()]


def snapshot():
    return {path.as_posix(): path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def kill_after(count):
    done = subprocess.run([sys.executable, "-c", KILLED, str(count), repr((BEFORE, AFTER))])
    assert done.returncode == -9


def test_all_are_written_with_their_permissions(writes):
    Path("a").chmod(0o755)
    write_all(Path.cwd(), writes)
    assert (snapshot(), Path("a").stat().st_mode & 0o777) == (AFTER, 0o755)


@pytest.mark.parametrize("step", ["flush", "put_in_place"])
@pytest.mark.parametrize("failing_call", range(3))
def test_full_disk_leaves_all_as_they_were(writes, monkeypatch, step, failing_call):
    real = getattr(transaction, step)
    calls = itertools.count()

    def fail_once(*arguments):
        if next(calls) == failing_call:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        real(*arguments)

    monkeypatch.setattr(transaction, step, fail_once)
    with pytest.raises(NotWritten, match="No space left"):
        write_all(Path.cwd(), writes)
    finish_interrupted_write(Path.cwd(), may_write=True)
    assert snapshot() == BEFORE and not Path("new").exists()


@pytest.mark.parametrize("written", [0, 2])
def test_next_run_completes_a_write_that_was_killed(caplog, written):
    kill_after(written)
    left = snapshot()
    finish_interrupted_write(Path("a"), may_write=False)
    assert snapshot() == left and "was interrupted while it wrote a, new/b, c" in caplog.text
    finish_interrupted_write(Path("a"), may_write=True)
    assert snapshot() == AFTER and "has now been completed" in caplog.text


def test_users_change_after_a_killed_write_is_left_alone(caplog):
    kill_after(1)
    Path("c").write_bytes(b"mine")
    finish_interrupted_write(Path.cwd(), may_write=True)
    assert snapshot() == {"a": b"new a", "c": b"mine"}
    kept = Path(caplog.text.split()[-1].rstrip("."))
    assert (kept / "before/a").read_bytes() == b"old a"
