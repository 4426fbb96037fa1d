"""What code sees of the machine under bubblewrap."""

import json
import os
import shutil
import site
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from reflection_graph.sandbox import supervision

SCRATCH = "/scratch"
# Started as ../venv/bin/python, its path leads through a folder that the sandbox does not show.
PYTHON = os.path.normpath(sys.executable)
_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"]


def remedy(complaint: str) -> str:
    if "uid map: Permission denied" in complaint or "RTM_NEWADDR" in complaint:
        return (
            "AppArmor denies bwrap its user namespace, as on Ubuntu 24.04. As root, run `apt-get "
            "install apparmor-profiles && apparmor_parser -r /usr/share/apparmor/extra-profiles/"
            "bwrap-userns-restrict` or `sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
        )
    if complaint.startswith("bwrap:"):
        return "Allow unprivileged user namespaces"
    return f"{PYTHON} does not run in it. Make the environment with another Python"


def too_wide(folder: Path) -> bool:
    """Whether showing this folder would show the home folder."""
    return Path.home().resolve().is_relative_to(folder.resolve())


def _editable_projects() -> Iterator[Path]:
    from urllib.parse import unquote, urlparse

    for entry in filter(None, sys.path):
        for record in Path(entry).glob("*.dist-info/direct_url.json"):
            origin = json.loads(record.read_text(encoding="utf-8"))
            if origin.get("dir_info", {}).get("editable"):
                project = Path(unquote(urlparse(origin["url"]).path))
                yield from (project, project / "src")


@cache
def _python_paths() -> list[str]:
    """Python and its packages. Of a project folder, only what can be imported."""
    prefixes = {Path(p) for p in (sys.prefix, sys.base_prefix, site.getusersitepackages())}
    prefixes.add(Path(sys.base_prefix).resolve())
    paths = [path for path in prefixes if not too_wide(path)]
    paths += [p / part for p in prefixes if too_wide(p) for part in ("bin", "lib", "pyvenv.cfg")]
    added = [Path(p) for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p]
    for folder in [*added, *_editable_projects()]:
        if folder.is_absolute() and not too_wide(folder):
            paths += [*folder.glob("*.py"), *(p.parent for p in folder.glob("*/__init__.py"))]
    return sorted(map(str, paths))


def links(program: Path) -> Iterator[Path]:
    """Each path on the way from a program's name to its file."""
    yield program
    for _ in range(40):  # the kernel's own limit
        if not program.is_symlink():
            return
        yield (program := Path(os.path.normpath(program.parent / program.readlink())))


def read_only(paths: Iterable[str | Path]) -> list[str]:
    return [word for path in map(str, paths) for word in ("--ro-bind-try", path, path)]


def system(program: str, more: Sequence[Path] = (), without: Path | None = None) -> list[str]:
    """The system, Python, `program` and `more`, with the links that lead to them."""

    def wanted(path: str | Path) -> bool:
        return not (without and Path(path).is_relative_to(without))

    def hidden(path: Path) -> bool:
        return wanted(path) and not any(path.is_relative_to(shown) for shown in visible)

    visible, ways = [*_SYSTEM, *filter(wanted, _python_paths())], dict[Path, Path]()
    visible += [str(path) for path in more if hidden(path)]
    for name in (PYTHON, getattr(sys, "_base_executable", ""), program):
        if Path(name).is_absolute() and shutil.which(name):
            if hidden(file := Path(name).resolve()):
                visible.append(str(file))
            ways |= {link: file for link in links(Path(name)) if hidden(link)}
    argv = read_only(visible)
    for link, file in ways.items():
        argv += ["--symlink", str(file), str(link)]
    return argv


def _program() -> str:
    return shutil.which("bwrap") or "bwrap"


@cache
def _size_option(bwrap: str) -> list[str]:
    """bubblewrap 0.6 cannot bound a folder, which leaves that to the supervisor."""
    option = ["--size", str(supervision.DISK)]
    tried = subprocess.run([bwrap, *option, "--version"], capture_output=True)
    return [] if tried.returncode else option


def writable(folder: str | Path) -> list[str]:
    """An empty folder in memory."""
    return [*_size_option(_program()), "--tmpfs", str(folder)]


def command(mounts: list[str], folder: str | Path) -> list[str]:
    """What goes before a command, so that it runs in `folder` and sees only `mounts`."""
    argv = [_program(), "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    argv += ["--proc", "/proc", "--dev", "/dev", *writable(SCRATCH), *mounts]
    for path in ("/", "/dev", "/proc"):
        argv += ["--remount-ro", path]
    limits = [f"--data={supervision.MEMORY}", f"--fsize={supervision.DISK}", "--core=0"]
    limits.append(f"--nproc={8 * supervision.PROCESSES}")
    return [*argv, "--chdir", str(folder), "--", "prlimit", *limits, "--"]
