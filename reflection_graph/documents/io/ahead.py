"""Parse many files on the other cores, ahead of their turn.

That only saves time. Each file is still read here, and a parse is used only for the very same text.
"""

import gc
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from pathlib import Path
from typing import IO

from reflection_graph.documents import markup
from reflection_graph.documents.io.cores import count_usable_cores
from reflection_graph.documents.limits import MAX_CHARS
from reflection_graph.documents.markup.blocks import Parsed
from reflection_graph.documents.text import without_margins
from reflection_graph.errors import SetupError

FILES_A_WORKER = 60  # with fewer, its start costs more than it saves
MOST_WORKERS = 4  # more would wait for the process that judges
MOST_WAITING = 32
_PIPE_BYTES = 1 << 20  # which bounds how far a worker gets ahead
# With -P, no module is taken from the folder that is being checked.
_WORKER = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]


@contextmanager
def parsing_ahead(files: Sequence[str | Path]) -> Iterator[Callable[[], None]]:
    """Yields a function to call once before each of the files, in their order."""
    count = min(count_usable_cores(), MOST_WORKERS, len(files) // FILES_A_WORKER)
    with ExitStack() as stack:
        stack.callback(markup.read_ahead.clear)
        try:
            pipes = [_start(files[n::count], stack) for n in range(count if count > 1 else 0)]
        except OSError:
            pipes = []
        turns = cycle(pipes)
        yield (lambda: _receive(next(turns))) if pipes else lambda: None


def _start(files: Sequence[str | Path], stack: ExitStack) -> IO[bytes]:
    worker = subprocess.Popen(
        _WORKER,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        pipesize=_PIPE_BYTES,
    )
    stack.enter_context(worker)
    stack.callback(worker.kill)
    assert worker.stdin and worker.stdout
    with worker.stdin:
        pickle.dump(list(map(str, files)), worker.stdin)
    return worker.stdout


def _receive(pipe: IO[bytes]) -> None:
    if len(markup.read_ahead) > MOST_WAITING:  # these were not wanted
        markup.read_ahead.clear()
    with suppress(EOFError, pickle.UnpicklingError):  # the worker has ended
        markup.read_ahead.update(pickle.load(pipe))


def serve() -> None:
    gc.set_threshold(50_000)
    for name in pickle.load(sys.stdin.buffer):
        parsed = {}
        path = Path(name)
        with suppress(OSError, UnicodeError, SetupError):
            if path.is_file() and path.stat().st_size <= MAX_CHARS:
                text = without_margins(path.read_text("utf-8-sig"))
                document = markup.parse_file(text, path)
                if not document.error:
                    parsed[text, document.format.name] = Parsed(document.blocks, document.faults)
        sys.stdout.buffer.write(pickle.dumps(parsed))
        sys.stdout.flush()
