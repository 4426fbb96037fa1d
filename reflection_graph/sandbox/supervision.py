"""Holds a process and its descendants to limits on time, memory, disk, processes and output."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO

import psutil

from reflection_graph.concurrency import is_abandoned
from reflection_graph.sandbox.result import ProcessResult

MEGABYTE = 1 << 20
GIGABYTE = 1 << 30

MAX_MEMORY_BYTES = 2 * GIGABYTE  # for all the processes together
MAX_DISK_BYTES = 256 * MEGABYTE  # for each writable folder
MAX_OUTPUT_BYTES = 1 * MEGABYTE  # for each of stdout and stderr
MAX_PROCESSES = 64

_POLL_SECONDS = 0.1
_CLEAN_UP_SECONDS = 5
_CHUNK_BYTES = 65_536
# bubblewrap runs two processes of its own, and the command is the next in the tree.
_BUBBLEWRAP_PROCESSES = 2


def supervise(
    process: subprocess.Popen[bytes],
    seconds: float,
    writable_folders: Sequence[str],
    output_bytes: int,
) -> ProcessResult:
    """Wait until the process ends or exceeds a limit, then kill whatever is left of it.

    `writable_folders` are paths as the process sees them under bubblewrap. Each may hold
    `MAX_DISK_BYTES` bytes.
    """
    stdout = bytearray()
    stderr = bytearray()
    stdout_reader = _start_thread(_read_pipe, process.stdout, stdout, output_bytes)
    stderr_reader = _start_thread(_read_pipe, process.stderr, stderr, output_bytes)
    waiter = _start_thread(process.wait)

    deadline = time.monotonic() + seconds
    limit = None
    tree: list[psutil.Process] = []
    try:
        while limit is None and waiter.is_alive():
            waiter.join(_POLL_SECONDS)
            if waiter.is_alive():
                tree = _list_process_tree(process)
                limit = _find_exceeded_limit(tree, writable_folders)
                if time.monotonic() > deadline or is_abandoned():
                    limit = f"it ran past the time limit of {seconds:g} s"
            if len(stdout) > output_bytes or len(stderr) > output_bytes:
                limit = f"it printed more than {output_bytes // MEGABYTE} MB"
    finally:
        _kill_all(process, tree)
        for thread in (waiter, stdout_reader, stderr_reader):
            thread.join(_CLEAN_UP_SECONDS)
    outputs = [bytes(buffer[:output_bytes]).decode(errors="replace") for buffer in (stdout, stderr)]
    return ProcessResult(process.wait(), outputs[0], outputs[1], limit)


def _start_thread(function: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def _read_pipe(pipe: IO[bytes], buffer: bytearray, output_bytes: int) -> None:
    """Read the pipe to its end, but stop adding to `buffer` once that is over the output limit."""
    with pipe:
        while chunk := os.read(pipe.fileno(), _CHUNK_BYTES):
            if len(buffer) <= output_bytes:
                buffer += chunk


def _list_process_tree(process: subprocess.Popen[bytes]) -> list[psutil.Process]:
    """List the process and then its descendants. The list is empty if the process is gone."""
    try:
        parent = psutil.Process(process.pid)
        return [parent, *parent.children(recursive=True)]
    except psutil.Error:
        return []


def _find_exceeded_limit(tree: list[psutil.Process], writable_folders: Sequence[str]) -> str | None:
    """Say which limit on processes, memory or disk the tree exceeds, if any.

    The kernel's limits are not enough: they apply to each process separately, and its limit on
    the number of processes does not apply to root.
    """
    if len(tree) > MAX_PROCESSES:
        return f"it started more than {MAX_PROCESSES} processes"
    with suppress(psutil.Error):
        if sum(process.memory_info().rss for process in tree) > MAX_MEMORY_BYTES:
            return f"it used more than {MAX_MEMORY_BYTES // GIGABYTE} GB of memory"
    if _exceeds_disk_limit(tree, writable_folders):
        return f"it wrote more than {MAX_DISK_BYTES // MEGABYTE} MB"
    return None


def _exceeds_disk_limit(tree: list[psutil.Process], writable_folders: Sequence[str]) -> bool:
    if len(tree) <= _BUBBLEWRAP_PROCESSES:
        return False
    # The folders exist only inside the sandbox, so they are reached through a process in it.
    sandbox_root = f"/proc/{tree[_BUBBLEWRAP_PROCESSES].pid}/root"
    for folder in writable_folders:
        with suppress(OSError):
            if shutil.disk_usage(sandbox_root + folder).used > MAX_DISK_BYTES:
                return True
    return False


def _kill_all(process: subprocess.Popen[bytes], tree: list[psutil.Process]) -> None:
    """Kill the process, the descendants that were last seen, and the rest of its process group."""
    process.kill()
    for member in tree:
        with suppress(psutil.Error):
            member.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
