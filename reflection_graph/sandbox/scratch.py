"""Runs model-written code in a scratch folder, with a clean environment and under bubblewrap."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from reflection_graph.documents.io.files import resolve_path
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip
from reflection_graph.errors import SetupError
from reflection_graph.sandbox import bubblewrap
from reflection_graph.sandbox.bubblewrap import SCRATCH
from reflection_graph.sandbox.environment import build_environment
from reflection_graph.sandbox.result import ProcessResult
from reflection_graph.sandbox.supervision import MAX_OUTPUT_BYTES, supervise
from reflection_graph.sandbox.visibility import PYTHON, find_installation_folders

# A shell and prlimit both exit with these codes when they cannot start a program.
EXIT_CANNOT_EXECUTE = 126
EXIT_NOT_FOUND = 127

_OPT_OUT_ADVICE = "or pass --sandbox none (sandbox='none') to run model-written code unprotected."
# This matches "latin-1" in "# -*- coding: latin-1 -*-", in the first or second line of a file.
_DECLARED_ENCODING = lazy_pattern(r"\A(?:.*\n)??[ \t]*#.*?coding[:=][ \t]*\K[-\w.]+")


@dataclass(frozen=True)
class Sandbox:
    """The settings for running model-written code, and the means to run it.

    Attributes:
        mode: "bubblewrap" isolates the code. "none" runs it unprotected, in a temporary folder.
        seconds: The time limit for each command.
        file: The path that the draft will be written to, if that is known.
        in_place: Whether the draft is a revision of what `file` holds.
        output_bytes: The most that a command may print, on each of stdout and stderr.
        folder: Where the paths in a check's spec start.
    """

    mode: str = "bubblewrap"
    seconds: float = 30.0
    file: Path | None = None
    in_place: bool = False
    output_bytes: int = MAX_OUTPUT_BYTES
    folder: Path = Path()

    def __post_init__(self) -> None:
        if self.mode not in ("bubblewrap", "none"):
            raise SetupError(f"sandbox must be 'bubblewrap' or 'none', not {self.mode!r}.")

    @property
    def module_name(self) -> str:
        """The name under which tests may import the draft, as well as under `solution`.

        It is the name of `file` if a module can safely have that name, and otherwise `solution`.
        """
        if self.file is None or self.file.suffix != ".py":
            return "solution"
        name = self.file.stem
        if name.isidentifier() and name not in sys.stdlib_module_names:
            return name
        return "solution"

    def require(self) -> None:
        """Raise a SetupError that names the fix if the sandbox cannot start on this machine."""
        if self.mode == "none":
            return
        if not shutil.which("bwrap") or not shutil.which("prlimit"):
            raise SetupError(
                "Code checks need a sandbox. Install bubblewrap on Linux "
                f"(apt-get install bubblewrap), {_OPT_OUT_ADVICE}"
            )
        trial = self.run([PYTHON, "-c", ""], files={})
        if trial.code != 0:
            cause = clip(trial.stderr.strip(), 300) or trial.limit
            fix = bubblewrap.suggest_fix(trial.stderr)
            raise SetupError(f"The sandbox cannot start here ({cause}). {fix}, {_OPT_OUT_ADVICE}")

    def run(
        self,
        argv: list[str],
        files: Mapping[str, str | bytes],
        user_paths: Sequence[Path] = (),
        stdin: str | bytes = "",
    ) -> ProcessResult:
        """Run `argv` in a new scratch folder.

        `files` maps the name of each file to put there to its content. `user_paths` are existing
        files and folders that appear there too, unless `files` has one of the same name. The
        command cannot change the originals.
        """
        user_paths = [path for path in user_paths if path.name not in files]
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            for name, content in files.items():
                (folder / name).write_bytes(_encode(content))

            if self.mode == "none":
                _copy_into(folder, user_paths)
                return self.launch(argv, folder, stdin, build_environment(temporary))

            libraries = list(find_installation_folders(Path(argv[0])))
            mounts = bubblewrap.mount_system(argv[0], libraries)
            for path in (*folder.iterdir(), *user_paths):
                mounts += ["--ro-bind-try", str(path), f"{SCRATCH}/{path.name}"]
            command = bubblewrap.wrap_command(argv, mounts, working_folder=SCRATCH)
            environment = build_environment(SCRATCH)
            result = self.launch(command, folder, stdin, environment, writable_folders=[SCRATCH])
            return result._replace(working_folder=SCRATCH)

    def launch(
        self,
        argv: list[str],
        working_folder: Path,
        stdin: str | bytes,
        environment: dict[str, str],
        writable_folders: Sequence[str] = (),
    ) -> ProcessResult:
        """Start `argv` and supervise it. It is isolated only if the caller wrapped it in bwrap."""
        # With a file as stdin, the file's position shows afterwards whether the process read it.
        with tempfile.TemporaryFile(buffering=0) as stdin_file:
            stdin_file.write(_encode(stdin))
            stdin_file.seek(0)
            try:
                process = subprocess.Popen(
                    argv,
                    stdin=stdin_file,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    cwd=working_folder,
                    env=environment,
                    start_new_session=True,
                )
            except OSError as error:
                return ProcessResult(EXIT_CANNOT_EXECUTE, stdout="", stderr=str(error), limit=None)
            result = supervise(process, self.seconds, writable_folders, self.output_bytes)
            return result._replace(
                read_stdin=stdin_file.tell() > 0, working_folder=str(resolve_path(working_folder))
            )


def declare_utf8(source: str) -> str:
    """Change the encoding that Python source declares, if any, to the UTF-8 of sandbox files."""
    return _DECLARED_ENCODING.sub("utf-8", source)


def _encode(content: str | bytes) -> bytes:
    return content if isinstance(content, bytes) else content.encode(errors="replace")


def _copy_into(folder: Path, paths: Sequence[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.copytree(path, folder / path.name)
        else:
            shutil.copy(path, folder / path.name)
