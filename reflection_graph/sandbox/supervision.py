"""Hold a process, and all that it starts, to bounds on time, memory, processes and output."""

import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO, NamedTuple

import psutil

from reflection_graph.concurrency import abandoned

MEMORY = 2 << 30
DISK = 256 << 20
OUTPUT = 1 << 20
PROCESSES = 64


class ProcessResult(NamedTuple):
    code: int
    stdout: str
    stderr: str
    limit: str | None  # which bound ended it
    read_stdin: bool = False

    @property
    def output(self) -> str:
        return (self.stdout + self.stderr).strip()


def _drain(pipe: IO[bytes], kept: bytearray) -> None:
    with pipe:
        while chunk := os.read(pipe.fileno(), 1 << 16):
            if len(kept) <= OUTPUT:
                kept += chunk


def _family(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    with suppress(psutil.Error):
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    return []


def _overuse(family: list[psutil.Process], writable: Sequence[str]) -> str | None:
    # The kernel's limits are per process, and its process count does not bind root.
    if len(family) > PROCESSES:
        return f"it started more than {PROCESSES} processes"
    with suppress(psutil.Error):
        if sum(member.memory_info().rss for member in family) > MEMORY:
            return f"it used more than {MEMORY >> 30} GB of memory"
    for folder in writable if len(family) > 2 else ():  # the first two are bubblewrap's own
        with suppress(OSError):
            if shutil.disk_usage(f"/proc/{family[2].pid}/root{folder}").used > DISK:
                return f"it wrote more than {DISK >> 20} MB"
    return None


def supervise(
    process: subprocess.Popen[bytes], seconds: float, writable: Sequence[str]
) -> ProcessResult:
    """`writable` are the folders that it has under bubblewrap."""
    outputs = bytearray(), bytearray()
    readers = [
        threading.Thread(target=_drain, args=pair, daemon=True)
        for pair in zip((process.stdout, process.stderr), outputs, strict=True)
    ]
    waiter = threading.Thread(target=process.wait, daemon=True)
    for thread in (*readers, waiter):
        thread.start()
    deadline, limit = time.monotonic() + seconds, None
    family: list[psutil.Process] = []
    try:
        while limit is None and waiter.is_alive():
            waiter.join(0.1)
            if waiter.is_alive():
                family = _family(process)
                limit = _overuse(family, writable)
                if time.monotonic() > deadline or abandoned():
                    limit = f"it ran past the time limit of {seconds:g} s"
            if max(map(len, outputs)) > OUTPUT:
                limit = f"it printed more than {OUTPUT >> 20} MB"
    finally:
        process.kill()
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(process.pid, 9)
        for thread in (waiter, *readers):
            thread.join(5)
    stdout, stderr = (bytes(kept[:OUTPUT]).decode(errors="replace") for kept in outputs)
    return ProcessResult(process.wait(), stdout, stderr, limit)
