"""The embedded server's process.

xllamacpp holds the GIL while it loads a model. In the caller's process that would stop every
thread for seconds: the imports, the status line, and the other requests of a web server.
"""

import json
import os
import subprocess
import sys
import threading
import weakref
from pathlib import Path
from typing import NamedTuple

from reflection_graph.errors import SetupError

_PROGRAM = Path(__file__).with_name("serve.py")


class ServerOptions(NamedTuple):
    file: str
    key: str
    slots: int
    context_per_slot: int
    threads: int
    speculates: bool
    caches_prompts: bool = True


class Server(NamedTuple):
    """A running server. It stops when the last reference to `process` is dropped."""

    url: str
    key: str
    process: "ServerProcess | None"


class ServerProcess:
    """Begins to load a model at once. `wait` gives the server."""

    def __init__(self, options: ServerOptions) -> None:
        self._options = options
        self._parent_id = os.getpid()
        self._lock = threading.Lock()
        self._answer: dict[str, str] = {}
        self._child = subprocess.Popen(
            [sys.executable, "-P", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # in a notebook, Ctrl-C ends a cell and the model stays
        )
        weakref.finalize(self, _stop, self._child)
        assert self._child.stdin
        self._child.stdin.write(f"{json.dumps(options._asdict())}\n".encode())
        self._child.stdin.flush()

    def has_ended(self) -> bool:
        """A forked copy of the parent cannot tell, and goes on using the server."""
        return os.getpid() == self._parent_id and self._child.poll() is not None

    def wait(self) -> Server:
        """Return the server once the model is loaded, or raise SetupError."""
        assert self._child.stdout
        with self._lock:
            if not self._answer:
                line = self._child.stdout.readline()
                self._answer = json.loads(line) if line else {}
            if "address" in self._answer:
                return Server(f"{self._answer['address']}/v1", self._options.key, self)
            self._child.wait()
        if "error" not in self._answer:
            raise SetupError(self.explain_end())
        raise SetupError(
            f"Cannot load the model {self._options.file}: {self._answer['error']}. "
            "If the file is damaged, delete it and run again."
        )

    def explain_end(self) -> str:
        return (
            f"The embedded model's process ended with code {self._child.returncode}. "
            "If memory ran out, free some or lower REFLECTION_GRAPH_CONTEXT, and run again."
        )


def _stop(child: "subprocess.Popen[bytes]") -> None:
    with child:
        child.kill()
