"""How many cores this process may keep busy."""

import math
import os
from pathlib import Path


def count_usable_cores(cgroup_root: Path = Path("/sys/fs/cgroup")) -> int:
    """Count the cores, within this process's affinity and its container's CPU quota."""
    cores = os.cpu_count() or 1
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
