"""The embedded llama.cpp servers of this program, one for each model, sized for the machine."""

import os
import secrets
import threading
from pathlib import Path

import psutil

from reflection_graph.documents.io import extras
from reflection_graph.documents.io.cores import count_usable_cores
from reflection_graph.errors import SetupError
from reflection_graph.models.local.download import find_model_file, name_source
from reflection_graph.models.local.process import ServerOptions, ServerProcess
from reflection_graph.models.names import default_spec, is_local

API_KEY_BYTES = 24
DEFAULT_CONTEXT_TOKENS = 16384

_processes: dict[Path, ServerProcess] = {}
_processes_lock = threading.Lock()


def get_or_start_process(file: Path) -> ServerProcess:
    """Return the one process that serves the model in `file`. It may still be loading."""
    with _processes_lock:
        if file not in _processes or _processes[file].has_ended():
            _processes[file] = ServerProcess(choose_options(file))
        return _processes[file]


def start_early(spec: object) -> None:
    """If `spec` names an embedded model that is on disk, let it load while the caller goes on.

    None stands for the default model.
    """
    spec = spec or default_spec()
    if isinstance(spec, str) and is_local(spec) and extras.is_installed("The embedded model"):
        file = find_model_file(name_source(spec))
        if file.is_file():
            get_or_start_process(file)


def choose_options(file: Path) -> ServerOptions:
    slots = read_env_int("SLOTS", default=1)
    return ServerOptions(
        file=str(file),
        key=secrets.token_hex(API_KEY_BYTES),
        slots=slots,
        context_per_slot=read_env_int("CONTEXT", default=DEFAULT_CONTEXT_TOKENS),
        threads=read_env_int("THREADS", default=_count_physical_cores()),
        # A repair mostly copies its draft, so the draft itself predicts the next tokens. With
        # several slots this gains nothing, because the cores are busy already.
        speculates=slots == 1,
    )


def read_env_int(name: str, default: int) -> int:
    """Read a positive integer from the environment variable `REFLECTION_GRAPH_<name>`."""
    variable = f"REFLECTION_GRAPH_{name}"
    value = os.environ.get(variable) or str(default)
    if not value.isdecimal() or int(value) < 1:
        raise SetupError(f"{variable} must be a whole number above 0, not {value!r}.")
    return int(value)


def _count_physical_cores() -> int:
    """Of those that this process may use."""
    usable = count_usable_cores()
    return min(psutil.cpu_count(logical=False) or usable, usable)
