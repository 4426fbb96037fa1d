"""The embedded llama.cpp server: in this process, on loopback, behind a random key."""

import math
import os
import secrets
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from reflection_graph.errors import SetupError


class Server(NamedTuple):
    url: str
    key: str
    handle: Any  # the server stops when this is dropped


_servers: dict[Path, Server] = {}
_starting = threading.Lock()


def usable_cores(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """Physical cores, within this process's affinity and its container's CPU quota."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    own = cgroups
    with suppress(OSError):
        own = cgroups / Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    quotas = [[folder / "cpu.max"] for folder in (own, *own.parents, cgroups)]
    quotas.append([cgroups / "cpu/cpu.cfs_quota_us", cgroups / "cpu/cpu.cfs_period_us"])
    for files in quotas:
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            if quota > 0:
                limits.append(math.floor(quota / period))
    return max(1, min(limits))


def setting(name: str, default: int) -> int:
    value = os.environ.get(f"REFLECTION_GRAPH_{name}") or str(default)
    if not value.isdecimal() or int(value) < 1:
        raise SetupError(f"REFLECTION_GRAPH_{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def parameters(file: Path) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    params.hostnames, params.api_keys, params.ui = ["127.0.0.1"], [secrets.token_hex(24)], False
    params.verbosity = 0
    params.n_parallel = setting("SLOTS", 1)
    params.n_ctx = setting("CONTEXT", 16384) * params.n_parallel
    params.kv_unified = True  # slots then share one pass over the weights
    params.cache_ram_mib = 2048  # keeps the writer's prompt while the critic has the slot
    params.cpuparams.n_threads = setting("THREADS", usable_cores())
    params.cpuparams_batch.n_threads = params.cpuparams.n_threads
    params.default_template_kwargs = {"enable_thinking": "false"}
    params.sampling.temp, params.sampling.top_p = 0.6, 0.95
    if params.n_parallel == 1:  # with several slots the cores are busy already
        # A repair mostly copies its draft, so the draft itself predicts the next tokens.
        kinds = xllamacpp.common_speculative_type
        params.speculative.types = [kinds.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
        params.speculative.ngram_simple.size_n = 4
        params.speculative.ngram_simple.size_m = 7
    return params


def launch(params: Any) -> Server:
    import xllamacpp

    try:
        handle = xllamacpp.Server(params)
    except RuntimeError as error:
        raise SetupError(
            f"Cannot load the model {params.model.path}: {error}. "
            "If the file is damaged, delete it and run again."
        ) from None
    return Server(f"{handle.listening_address}/v1", params.api_keys[0], handle)


def serve(file: Path) -> Server:
    """The one server of this process for `file`."""
    with _starting:
        if file not in _servers:
            _servers[file] = launch(parameters(file))
        return _servers[file]
