"""One live line on the terminal that says what is going on, and for how long."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from rich.cells import cell_len

from reflection_graph.documents.io.activity import Activity, tracking
from reflection_graph.documents.text import printable

REDRAW_SECONDS = 0.25
USUAL_COLUMNS = 80
_ERASE_LINE = "\r\x1b[K"


def describe(command: Activity, now: float, columns: int) -> str:
    """Such as "draft 2: claim 3 of 9 (4 s, 31 s in all)". If that is too wide, its start is cut."""
    steps = command.oldest_branch()
    if not steps:
        return ""
    labels = " ".join(printable(": ".join(step.label for step in steps)).split())
    in_step = _duration(now - steps[-1].began)
    line = f"{labels} ({in_step}, {_duration(now - command.began)} in all)"
    if cell_len(line) < columns:
        return line
    line = line[-columns:]
    while line and cell_len(f"…{line}") >= columns:
        line = line[1:]
    return f"…{line}"


def _duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class StatusLine:
    """It gives way to all other output, and is never drawn after an unfinished line, such as a question."""

    def __init__(self, terminal: TextIO) -> None:
        self.command = Activity("")
        self._terminal = terminal
        self._lock = threading.RLock()
        self._is_drawn = False
        self._is_line_free = True

    def draw(self) -> None:
        with self._lock, suppress(OSError):  # the terminal has gone
            columns = os.get_terminal_size(self._terminal.fileno()).columns or USUAL_COLUMNS
            line = describe(self.command, time.monotonic(), columns)
            if line and self._is_line_free:
                print(_ERASE_LINE + line, end="", file=self._terminal, flush=True)
                self._is_drawn = True
            else:
                self.erase()

    def erase(self) -> None:
        with self._lock:
            if self._is_drawn:
                print(_ERASE_LINE, end="", file=self._terminal, flush=True)
            self._is_drawn = False

    def write_instead(self, text: str, stream: TextIO) -> int:
        with self._lock:
            self.erase()
            written = stream.write(text)
            stream.flush()
            if text:
                self._is_line_free = text.endswith("\n")
            return written


class _SharedStream:
    """A stream that goes to the same terminal as the status line."""

    def __init__(self, stream: TextIO, status: StatusLine) -> None:
        self._stream = stream
        self._status = status

    def write(self, text: str) -> int:
        return self._status.write_instead(text, self._stream)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def status_line() -> Iterator[None]:
    """Show the line within the block, if stderr is a terminal that can erase it."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    status = StatusLine(sys.stderr)
    has_ended = threading.Event()

    def keep_drawing() -> None:
        while not has_ended.wait(REDRAW_SECONDS):
            status.draw()
        with suppress(OSError):
            status.erase()

    with ExitStack() as stack:
        stack.enter_context(tracking(status.command))
        stack.enter_context(redirect_stderr(_shared(sys.stderr, status)))
        if sys.stdout.isatty():
            stack.enter_context(redirect_stdout(_shared(sys.stdout, status)))
        drawer = threading.Thread(target=keep_drawing, daemon=True)
        drawer.start()
        stack.callback(drawer.join)
        stack.callback(has_ended.set)
        yield


def _shared(stream: TextIO, status: StatusLine) -> Any:
    return _SharedStream(stream, status)
