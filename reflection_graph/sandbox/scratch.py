"""Run model-written code in a scratch folder, with a clean environment and under bubblewrap."""

import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from reflection_graph.errors import SetupError
from reflection_graph.sandbox import bubblewrap
from reflection_graph.sandbox.bubblewrap import PYTHON, SCRATCH
from reflection_graph.sandbox.supervision import ProcessResult, supervise
from reflection_graph.text import clip

CANNOT_START = (126, 127)  # the exit codes for that, of a shell and of prlimit
_PASSED_ON = ["PATH", "LANG", "TZ", "PYTHONPATH", "PYTEST_DISABLE_PLUGIN_AUTOLOAD", "SYSTEMROOT"]
_WAY_OUT = "or pass --sandbox none (sandbox='none') to run model-written code unprotected."


@dataclass(frozen=True)
class Sandbox:
    mode: str = "bubblewrap"
    seconds: float = 30.0
    file: Path | None = None  # where the draft is to be written
    in_place: bool = False  # and where it came from

    def __post_init__(self) -> None:
        if self.mode not in ("bubblewrap", "none"):
            raise SetupError(f"sandbox must be 'bubblewrap' or 'none', not {self.mode!r}.")

    @property
    def module(self) -> str:
        """A second name under which tests may import the draft."""
        stem = self.file.stem if self.file and self.file.suffix == ".py" else ""
        return stem if stem.isidentifier() and stem not in sys.stdlib_module_names else "solution"

    def require(self) -> None:
        """Refuse, with the fix, where code cannot be contained."""
        if self.mode == "none":
            return
        if not (shutil.which("bwrap") and shutil.which("prlimit")):
            raise SetupError(
                "Code checks need a sandbox. Install bubblewrap on Linux "
                f"(apt-get install bubblewrap), {_WAY_OUT}"
            )
        if (probe := self.run([PYTHON, "-c", ""], {})).code:
            cause = clip(probe.stderr.strip(), 300) or probe.limit
            remedy = bubblewrap.remedy(probe.stderr)
            raise SetupError(f"The sandbox cannot start here ({cause}). {remedy}, {_WAY_OUT}")

    def run(
        self, argv: list[str], files: dict[str, str], shown: Sequence[Path] = (), stdin: str = ""
    ) -> ProcessResult:
        """Run `argv` in a scratch folder that holds `files`, and `shown` read-only."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for file, content in files.items():
                (folder / file).write_text(content, encoding="utf-8", errors="replace")
            shown = [path for path in shown if path.name not in files]
            if self.mode == "none":
                for path in shown:
                    (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)
                return self.launch(argv, folder, stdin, environment(name))
            mounts = bubblewrap.system(argv[0])
            for entry in (*folder.iterdir(), *shown):
                mounts += ["--ro-bind-try", str(entry), f"{SCRATCH}/{entry.name}"]
            argv = [*bubblewrap.command(mounts, SCRATCH), *argv]
            return self.launch(argv, folder, stdin, environment(SCRATCH), [SCRATCH])

    def launch(
        self,
        argv: list[str],
        folder: Path,
        stdin: str,
        variables: dict[str, str],
        writable: Sequence[str] = (),
    ) -> ProcessResult:
        with tempfile.TemporaryFile(buffering=0) as feed:
            feed.write(stdin.encode(errors="replace"))
            feed.seek(0)
            try:
                process = subprocess.Popen(
                    argv,
                    stdin=feed,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    cwd=folder,
                    env=variables,
                    start_new_session=True,
                )
            except OSError as error:
                return ProcessResult(CANNOT_START[0], "", str(error), None)
            return supervise(process, self.seconds, writable)._replace(read_stdin=feed.tell() > 0)


def environment(scratch: str) -> dict[str, str]:
    """No variable of the user's but the few that programs need."""
    variables = {key: os.environ[key] for key in _PASSED_ON if key in os.environ}
    programs = [str(Path(PYTHON).parent), variables.get("PATH", os.defpath)]
    variables |= {"PATH": os.pathsep.join(programs), "HOME": scratch, "TMPDIR": scratch}
    variables |= {"PYTHONUTF8": "1", "PYTHONHASHSEED": "0", "PYTHONUSERBASE": site.getuserbase()}
    return variables | {"NO_COLOR": "1"}
