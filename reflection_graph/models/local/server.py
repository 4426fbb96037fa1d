"""The embedded llama.cpp server: in this process, on loopback, behind a random key."""

import math
import os
import secrets
import threading
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from reflection_graph.errors import SetupError

API_KEY_BYTES = 24
DEFAULT_CONTEXT_TOKENS = 16384
# The prompt cache keeps the writer's prompt while the critic has the slot.
PROMPT_CACHE_MIB = 2048
DEFAULT_TEMPERATURE = 0.6
DEFAULT_TOP_P = 0.95
# Speculative decoding looks for an earlier occurrence of the last few tokens, and proposes the
# tokens that followed it.
SPECULATION_LOOKUP_TOKENS = 4
SPECULATION_PROPOSED_TOKENS = 7


class Server(NamedTuple):
    """A running server. It stops when the last reference to `handle` is dropped."""

    url: str
    key: str
    handle: Any


_servers: dict[Path, Server] = {}
_servers_lock = threading.Lock()


def get_or_start_server(file: Path) -> Server:
    """Return this process's one server for the model in `file`."""
    with _servers_lock:
        if file not in _servers:
            _servers[file] = start_server(build_server_params(file))
        return _servers[file]


def start_server(params: Any) -> Server:
    """Start a server with the result of `build_server_params`."""
    import xllamacpp

    try:
        handle = xllamacpp.Server(params)
    except RuntimeError as error:
        raise SetupError(
            f"Cannot load the model {params.model.path}: {error}. "
            "If the file is damaged, delete it and run again."
        ) from None
    return Server(url=f"{handle.listening_address}/v1", key=params.api_keys[0], handle=handle)


def build_server_params(file: Path) -> Any:
    """Return llama.cpp's parameters for serving the model in `file`."""
    import xllamacpp

    slots = read_env_int("SLOTS", default=1)
    context_per_slot = read_env_int("CONTEXT", default=DEFAULT_CONTEXT_TOKENS)
    threads = read_env_int("THREADS", default=count_usable_cores())

    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [secrets.token_hex(API_KEY_BYTES)]
    params.ui = False
    params.verbosity = 0
    # Each of these is a dry run that every command would wait for. Fitting only decides how much
    # of the model goes to a GPU.
    params.warmup = False
    params.fit_params = len(xllamacpp.get_device_info()) > 1

    params.n_parallel = slots
    params.n_ctx = context_per_slot * slots
    params.kv_unified = True  # This lets the slots share one pass over the weights.
    params.cache_ram_mib = PROMPT_CACHE_MIB
    params.cpuparams.n_threads = threads
    params.cpuparams_batch.n_threads = threads

    params.default_template_kwargs = {"enable_thinking": "false"}
    params.sampling.temp = DEFAULT_TEMPERATURE
    params.sampling.top_p = DEFAULT_TOP_P
    # A repair mostly copies its draft, so the draft itself predicts the next tokens. With
    # several slots this gains nothing, because the cores are busy already.
    if slots == 1:
        speculation_types = xllamacpp.common_speculative_type
        params.speculative.types = [speculation_types.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
        params.speculative.ngram_simple.size_n = SPECULATION_LOOKUP_TOKENS
        params.speculative.ngram_simple.size_m = SPECULATION_PROPOSED_TOKENS
    return params


def read_env_int(name: str, default: int) -> int:
    """Read a positive integer from the environment variable `REFLECTION_GRAPH_<name>`."""
    variable = f"REFLECTION_GRAPH_{name}"
    value = os.environ.get(variable) or str(default)
    if not value.isdecimal() or int(value) < 1:
        raise SetupError(f"{variable} must be a whole number above 0, not {value!r}.")
    return int(value)


def count_usable_cores(cgroup_root: Path = Path("/sys/fs/cgroup")) -> int:
    """Count the physical cores, within this process's affinity and its container's CPU quota."""
    cores = psutil.cpu_count(logical=False) or os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    for files in _list_quota_files(cgroup_root):
        quota_cores = _read_quota_in_cores(files)
        if quota_cores is not None:
            cores = min(cores, quota_cores)
    return max(1, cores)


def _list_quota_files(cgroup_root: Path) -> list[list[Path]]:
    """List where a CPU quota may be set. Each item is the files that hold a quota and its period.

    Version 2 of cgroups has one file, in this process's group and in each group above it.
    Version 1 has two.
    """
    group = _find_process_cgroup(cgroup_root)
    version_2 = [[folder / "cpu.max"] for folder in (group, *group.parents, cgroup_root)]
    version_1 = [cgroup_root / "cpu/cpu.cfs_quota_us", cgroup_root / "cpu/cpu.cfs_period_us"]
    return [*version_2, version_1]


def _find_process_cgroup(cgroup_root: Path) -> Path:
    """Return the folder of this process's cgroup, or the root if that cannot be read."""
    try:
        memberships = Path("/proc/self/cgroup").read_text()
    except OSError:
        return cgroup_root
    # The last line names the group, as in "0::/user.slice/session-1.scope".
    return cgroup_root / memberships.rpartition("0::/")[2].strip()


def _read_quota_in_cores(files: list[Path]) -> int | None:
    """Return the whole cores that the files allow, or None if they are missing or set no quota."""
    try:
        text = " ".join(file.read_text() for file in files)
        quota, period = map(int, text.split())
    except (OSError, ValueError):
        # Version 2 writes "max" for no quota, and version 1 writes -1.
        return None
    return math.floor(quota / period) if quota > 0 else None
