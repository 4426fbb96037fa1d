"""Run model-written code under bubblewrap, with bounds on time, memory, processes and output."""

import json
import os
import shutil
import site
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from reflection_graph.concurrency import abandoned
from reflection_graph.errors import SetupError
from reflection_graph.text import clip

MEMORY = 2 << 30
DISK = 256 << 20
OUTPUT = 1 << 20
PROCESSES = 64
SCRATCH = "/scratch"
_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"]
_PASSED_ON = ["PATH", "LANG", "TZ", "PYTHONPATH", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "SYSTEMROOT"]
_WAY_OUT = "or pass --sandbox none (sandbox='none') to run model-written code unprotected."


class Ran(NamedTuple):
    code: int
    stdout: str
    stderr: str
    limit: str | None  # which bound ended it


@dataclass(frozen=True)
class Sandbox:
    mode: str = "bubblewrap"
    seconds: float = 30.0
    module: str = "solution"  # a second name under which tests may import the draft

    def __post_init__(self) -> None:
        if self.mode not in ("bubblewrap", "none"):
            raise SetupError(f"sandbox must be 'bubblewrap' or 'none', not {self.mode!r}.")

    def require(self) -> None:
        """Refuse, with the fix, where code cannot be contained."""
        if self.mode == "none":
            return
        if not (shutil.which("bwrap") and shutil.which("prlimit")):
            raise SetupError(
                "Code checks need a sandbox. Install bubblewrap on Linux "
                f"(apt-get install bubblewrap), {_WAY_OUT}"
            )
        if (probe := self.run([sys.executable, "-c", ""], {})).code:
            cause = clip(probe.stderr.strip(), 300) or probe.limit
            raise SetupError(
                f"The sandbox cannot start here ({cause}). {_remedy(probe.stderr)}, {_WAY_OUT}"
            )

    def run(
        self, argv: list[str], files: dict[str, str], shown: Sequence[Path] = (), stdin: str = ""
    ) -> Ran:
        """Run `argv` in a scratch folder that holds `files`, and `shown` read-only."""
        environment = {key: os.environ[key] for key in _PASSED_ON if key in os.environ}
        environment["PATH"] = os.pathsep.join(
            [str(Path(sys.executable).parent), environment.get("PATH", os.defpath)]
        )
        with tempfile.TemporaryDirectory() as name, tempfile.TemporaryFile() as feed:
            folder = Path(name)
            for file, content in files.items():
                (folder / file).write_text(content, encoding="utf-8", errors="replace")
            feed.write(stdin.encode(errors="replace"))
            feed.seek(0)
            shown = [path for path in shown if path.name not in files]
            if self.mode == "none":
                for path in shown:
                    (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)
            else:
                argv = [*_bubblewrap([*folder.iterdir(), *shown], argv[0]), *argv]
            scratch = name if self.mode == "none" else SCRATCH
            environment |= {"HOME": scratch, "TMPDIR": scratch, "PYTHONUTF8": "1", "NO_COLOR": "1"}
            environment |= {"PYTHONHASHSEED": "0", "PYTHONUSERBASE": site.getuserbase()}
            process = subprocess.Popen(
                argv,
                stdin=feed,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                cwd=folder,
                env=environment,
                start_new_session=True,
            )
            return _supervise(process, self.seconds, contained=self.mode != "none")


def _remedy(complaint: str) -> str:
    if "uid map: Permission denied" in complaint or "RTM_NEWADDR" in complaint:
        return (
            "AppArmor denies bwrap its user namespace, as on Ubuntu 24.04. As root, run `apt-get "
            "install apparmor-profiles && apparmor_parser -r /usr/share/apparmor/extra-profiles/"
            "bwrap-userns-restrict` or `sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
        )
    if complaint.startswith("bwrap:"):
        return "Allow unprivileged user namespaces"
    return f"{sys.executable} does not run in it. Make the environment with another Python"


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


def _links(program: Path) -> Iterator[Path]:
    """Each path on the way from a program's name to its file."""
    yield program
    for _ in range(40):  # the kernel's own limit
        if not program.is_symlink():
            return
        yield (program := Path(os.path.normpath(program.parent / program.readlink())))


def _mounts(program: str) -> list[str]:
    """The system, Python and `program`, read-only, with the links that lead to them."""
    visible, links = [*_SYSTEM, *_python_paths()], dict[Path, Path]()

    def hidden(path: Path) -> bool:
        return not any(path.is_relative_to(shown) for shown in visible)

    for name in (sys.executable, getattr(sys, "_base_executable", ""), program):
        if Path(name).is_absolute() and shutil.which(name):
            if hidden(file := Path(name).resolve()):
                visible.append(str(file))
            links |= {link: file for link in _links(Path(name)) if hidden(link)}
    argv = [word for path in visible for word in ("--ro-bind-try", path, path)]
    for link, file in links.items():
        argv += ["--symlink", str(file), str(link)]
    return argv


@cache
def _size_option(bwrap: str) -> list[str]:
    """bubblewrap 0.6 cannot bound a folder, which leaves that to `_overuse`."""
    option = ["--size", str(DISK)]
    tried = subprocess.run([bwrap, *option, "--version"], capture_output=True)
    return [] if tried.returncode else option


def _bubblewrap(inputs: Sequence[Path], program: str) -> list[str]:
    bwrap = shutil.which("bwrap") or "bwrap"
    argv = [bwrap, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    argv += [*_mounts(program), "--proc", "/proc", "--dev", "/dev"]
    argv += [*_size_option(bwrap), "--tmpfs", SCRATCH]
    for entry in inputs:
        argv += ["--ro-bind-try", str(entry), f"{SCRATCH}/{entry.name}"]
    for path in ("/", "/dev", "/proc"):
        argv += ["--remount-ro", path]
    limits = [f"--data={MEMORY}", f"--fsize={DISK}", f"--nproc={8 * PROCESSES}", "--core=0"]
    return [*argv, "--chdir", SCRATCH, "--", "prlimit", *limits, "--"]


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


def _overuse(family: list[psutil.Process], contained: bool) -> str | None:
    # The kernel's limits are per process, and its process count does not bind root.
    if len(family) > PROCESSES:
        return f"it started more than {PROCESSES} processes"
    with suppress(psutil.Error):
        if sum(member.memory_info().rss for member in family) > MEMORY:
            return f"it used more than {MEMORY >> 30} GB of memory"
    if contained and len(family) > 2:  # the first two are bubblewrap's own
        with suppress(OSError):
            if shutil.disk_usage(f"/proc/{family[2].pid}/root{SCRATCH}").used > DISK:
                return f"it wrote more than {DISK >> 20} MB"
    return None


def _supervise(process: subprocess.Popen[bytes], seconds: float, contained: bool) -> Ran:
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
                limit = _overuse(family, contained)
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
    return Ran(process.wait(), stdout, stderr, limit)
