"""A command as the user wrote it: what it names, whether it can start, and what its result says."""

import shlex
import shutil
from contextlib import suppress
from pathlib import Path

import click
import regex

from reflection_graph.checks.base import PASS, CheckInput, CheckResult
from reflection_graph.checks.commands.output import describe_failed_command
from reflection_graph.checks.diagnostics import build_failure, parse_diagnostics
from reflection_graph.checks.probes import PROBE_MARKER
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.result import ProcessResult, clip_middle
from reflection_graph.sandbox.scratch import EXIT_CANNOT_EXECUTE, EXIT_NOT_FOUND

# This matches "{}" or "{}.js", which stands for the draft's file in a command.
PLACEHOLDER = lazy_pattern(r"\{\}(?P<suffix>\.\w+)?")
_IMPORT_ERROR = lazy_pattern(r"(?:ModuleNotFound|Import)Error: ")
_EXIT_VALE_CANNOT_RUN = 2  # Vale exits with 1 for faults in a text.


class CannotStartError(SetupError):
    """The command, or a program that it calls, is missing or cannot be executed."""


class CommandLine:
    """`folder` is where its paths start.

    Attributes:
        files: The absolute path of each argument that names an existing file, by its word.
    """

    def __init__(self, spec: str, text: str, folder: Path) -> None:
        self.spec = spec
        self.text = text
        self.folder = folder
        self.argv = shlex.split(text)
        if not self.argv:
            raise ValueError("it needs a command")
        self.takes_file = any(map(PLACEHOLDER.search, self.argv))
        self.demand = f"Pass the command `{text}`."
        self.files: dict[str, Path] = {}
        for word in self.argv[1:]:
            with suppress(OSError):  # A word may be too long for a file's name.
                if (folder / word).is_file():
                    self.files[word] = (folder / word).absolute()

    def find_program(self, search_path: str) -> Path:
        name = self.argv[0]
        program = shutil.which(
            self.folder.absolute() / name if "/" in name else name, path=search_path
        )
        if not program:
            raise CannotStartError(
                f"The check {self.spec} needs {name}. Install it, or give its path."
            )
        return Path(program).absolute()

    def words(self, program: str, files: dict[str, str], draft_path: str) -> list[str]:
        """The command with other names for its files, and with the draft's in place of `{}`."""
        # With a function as the replacement, a backslash is not read as an escape.
        filled = (files.get(x) or PLACEHOLDER.sub(lambda _: draft_path, x) for x in self.argv[1:])
        return [program, *filled]

    def require_started(self, result: ProcessResult) -> None:
        """Raise SetupError if the result shows that the command could not start."""
        has_start_failure_code = result.code in (EXIT_CANNOT_EXECUTE, EXIT_NOT_FOUND)
        has_start_failure_code |= bool(result.code) and result.stderr.startswith("bwrap: ")
        # A program that runs its input, such as a shell, gives the same codes for a probe.
        is_about_probe = PROBE_MARKER in result.output
        if (has_start_failure_code or self._has_crashed(result)) and not is_about_probe:
            raise CannotStartError(
                f"The check {self.spec} cannot start in the sandbox: {clip_middle(result.output, 400)}\n"
                "Install what it lacks, or try --sandbox none."
            )
        if Path(self.argv[0]).stem == "vale" and result.code == _EXIT_VALE_CANNOT_RUN:
            reason = clip_middle(" ".join(click.unstyle(result.output).split()), 400)
            raise SetupError(
                f"The check {self.spec} cannot run: {reason}\nVale sees only the project of the file that it "
                "checks. Keep .vale.ini there, with the styles in a folder of their own."
            )

    def _has_crashed(self, result: ProcessResult) -> bool:
        """Whether a program in Python could not import its own modules, before any of the project's ran."""
        *frames, last_line = result.stderr.strip().split("\n")
        paths = regex.findall(r'File "([^"<]+)"', "\n".join(frames))
        is_outside = all(
            Path(path).is_absolute() and ("/bin/" in path or "site-packages" in path)
            for path in paths
        )
        return bool(result.code and paths and is_outside and _IMPORT_ERROR.match(last_line))

    def judge(self, result: ProcessResult, draft_path: str, subject: CheckInput) -> CheckResult:
        """The exit code decides. What it prints on the file `draft_path` gives the faults their places."""
        if result.limit:
            return CheckResult(False, f"The code was stopped: {result.limit}.", distance=2)
        if result.code == 0:
            return PASS
        feedback = describe_failed_command(self.text, result)
        diagnostics = parse_diagnostics(result, draft_path, subject)
        if not diagnostics:
            return CheckResult(passed=False, feedback=feedback)
        # ShellCheck fails a script for notes alone, so they count where there is nothing else.
        faults = [diagnostic for diagnostic in diagnostics if not diagnostic.is_note]
        return build_failure(feedback, faults or diagnostics, subject)
