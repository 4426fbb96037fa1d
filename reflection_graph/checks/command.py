"""The check `command=CMD`, which passes if the command exits with 0. No shell ever sees the draft.

The command runs in one of two places: alone with the draft in a scratch folder, or in a copy of
the project that the draft belongs to. If it fails, the diagnostics that it prints on the draft's
file are the places of the faults.
"""

import logging
import os
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click
import regex

from reflection_graph.checks.base import PASS, Check, CheckInput, CheckResult
from reflection_graph.checks.diagnostics import build_failure, get_content, parse_diagnostics
from reflection_graph.checks.probes import JUNK_PROBE, PROBE_MARKER, ended_alike
from reflection_graph.checks.runner_output import describe_failed_command
from reflection_graph.checks.surroundings import describe_surroundings, find_mentioned_tests
from reflection_graph.documents.io.files import resolve_path
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.obstacles import GENERAL_ADVICE, find_obstacle
from reflection_graph.sandbox.project import Project, find_project
from reflection_graph.sandbox.result import ProcessResult, clip_middle
from reflection_graph.sandbox.scratch import EXIT_CANNOT_EXECUTE, EXIT_NOT_FOUND, Sandbox
from reflection_graph.sandbox.visibility import PYTHON

logger = logging.getLogger("reflection_graph")

# This matches "{}" or "{}.js", which stands for the draft's file in a command.
_PLACEHOLDER = regex.compile(r"\{\}(?P<suffix>\.\w+)?")
# This matches a place where the draft can be read, as in "wc -l <solution" or "cat /dev/stdin".
_DRAFT_SOURCE = regex.compile(r"""(?:^|[\s"'<])(?:solution|/dev/stdin)(?:$|[\s"'])""")
_MAX_SCRIPT_BYTES = 100_000
# This matches a suffix such as ".md", which is safe even in a command that a shell reads.
_PLAIN_SUFFIX = regex.compile(r"\.\w{1,20}")
_EXIT_VALE_CANNOT_RUN = 2  # Vale exits with 1 for faults in a text.


class _CannotStartError(SetupError):
    """The command, or a program that it calls, is missing or cannot be executed."""


class _Runner(NamedTuple):
    """The means to run the command on a draft.

    Attributes:
        run: Runs the command, given the draft's content and the path of its file.
        draft_path: That path, from the folder where the command runs.
        takes_suffix: The path may be given the suffix of the user's file.
        hints: What the writer is told of the project.
        find_secrets: Gives the project's secrets.
    """

    run: Callable[[str | bytes, str], ProcessResult]
    draft_path: str
    takes_suffix: bool = False
    hints: str = ""
    find_secrets: Callable[[], frozenset[str]] | None = None

    def choose_path(self, check_input: CheckInput) -> str:
        """Name the draft's file. Many linters choose their rules by its suffix."""
        suffix = check_input.file.path.suffix if check_input.file else ""
        if self.takes_suffix and _PLAIN_SUFFIX.fullmatch(suffix):
            return self.draft_path + suffix
        return self.draft_path

    def probe(self, text: str) -> ProcessResult:
        return self.run(text, self.draft_path)


def build_command_check(spec: str, command_line: str, sandbox: Sandbox) -> Check:
    """Build the check `command=CMD`. The command is tried at once, to find faults in its setup."""
    argv = shlex.split(command_line)
    if not argv:
        raise ValueError("it needs a command")
    sandbox.require()
    runner = _choose_runner(spec, argv, sandbox)

    def run(check_input: CheckInput) -> CheckResult:
        draft_path = runner.choose_path(check_input)
        result = runner.run(get_content(check_input), draft_path)
        if result.limit:
            return CheckResult(passed=False, feedback=f"The code was stopped: {result.limit}.")
        if result.code == 0:
            return PASS
        feedback = describe_failed_command(command_line, result)
        diagnostics = parse_diagnostics(result, draft_path, check_input)
        if not diagnostics:
            return CheckResult(passed=False, feedback=feedback)
        # ShellCheck fails a script for notes alone, so they count where there is nothing else.
        faults = [diagnostic for diagnostic in diagnostics if not diagnostic.is_note]
        return build_failure(feedback, faults or diagnostics, check_input)

    return Check(
        spec,
        run,
        demand=f"Pass the command `{command_line}`.",
        kind="code",
        hints=runner.hints,
        find_secrets=runner.find_secrets,
        paths=tuple(argv),
        any_language=True,
    )


def _choose_runner(spec: str, argv: list[str], sandbox: Sandbox) -> _Runner:
    """Decide whether the command runs alone with the draft, or in a copy of the project."""
    if any(_PLACEHOLDER.search(word) for word in argv):
        return _choose_runner_for_placeholder(spec, argv, sandbox)
    if sandbox.file:
        return _choose_runner_for_file(spec, argv, sandbox, sandbox.file)

    runner = _build_scratch_runner(spec, argv, sandbox)
    if not _reads_draft(spec, argv, runner, sandbox.folder):
        logger.warning(
            "The check %s does not seem to read the draft. Put {} for its file, or name its "
            "place in your project with -o.",
            spec,
        )
    return runner


def _choose_runner_for_placeholder(spec: str, argv: list[str], sandbox: Sandbox) -> _Runner:
    """Run a command with `{}` in the project if a file is fixed in place and it can start there."""
    if project := find_project(sandbox):
        with suppress(_CannotStartError):
            return _build_project_runner(spec, argv, project, verify_dependence=False)
    runner = _build_scratch_runner(spec, argv, sandbox)
    require_started(spec, argv, runner.probe(JUNK_PROBE))
    return runner


def _choose_runner_for_file(spec: str, argv: list[str], sandbox: Sandbox, file: Path) -> _Runner:
    """Run a command without `{}` in the project of `file`, unless it reads the draft when alone."""
    argument_files = [
        path.resolve() for path in _find_file_arguments(argv, sandbox.folder).values()
    ]
    # Outside the project, a command that names the file would read the original and not the draft.
    if resolve_path(file) not in argument_files:
        with suppress(SetupError):
            runner = _build_scratch_runner(spec, argv, sandbox)
            if _reads_draft(spec, argv, runner, sandbox.folder):
                return runner
    return _build_project_runner(spec, argv, Project(sandbox), verify_dependence=True)


def _reads_draft(spec: str, argv: list[str], runner: _Runner, folder: Path) -> bool:
    """Try whether a command without `{}` reads the draft, from stdin or from the file `solution`.

    Raises SetupError if the command cannot start.
    """
    on_junk = runner.probe(JUNK_PROBE)
    require_started(spec, argv, on_junk)
    if on_junk.read_stdin:
        return True
    if _mentions_draft_source(argv, folder) and on_junk.code != 0:
        return True
    on_blank = runner.probe("\n")
    return on_junk.code != on_blank.code


def _mentions_draft_source(argv: list[str], folder: Path) -> bool:
    """Tell whether the command, or a script that it names, mentions `solution` or /dev/stdin."""
    texts = list(argv)
    for script in _find_file_arguments(argv, folder).values():
        texts.append(script.read_bytes()[:_MAX_SCRIPT_BYTES].decode(errors="replace"))
    return bool(_DRAFT_SOURCE.search(" ".join(texts)))


def require_started(spec: str, argv: list[str], result: ProcessResult) -> None:
    """Raise SetupError if the result shows that the command could not start."""
    has_start_failure_code = result.code in (EXIT_CANNOT_EXECUTE, EXIT_NOT_FOUND)
    # A program that runs its input, such as a shell, gives the same codes for a probe.
    is_about_probe = PROBE_MARKER in result.output
    if has_start_failure_code and not is_about_probe:
        raise _CannotStartError(
            f"The check {spec} cannot start in the sandbox: {clip_middle(result.output, 400)}\n"
            "Install what it lacks, or try --sandbox none."
        )
    if Path(argv[0]).stem == "vale" and result.code == _EXIT_VALE_CANNOT_RUN:
        reason = clip_middle(" ".join(click.unstyle(result.output).split()), 400)
        raise SetupError(
            f"The check {spec} cannot run: {reason}\nVale sees only the project of the file that it "
            "checks. Keep .vale.ini there, with the styles in a folder of their own."
        )


def _find_program(spec: str, name: str, search_path: str, folder: Path) -> Path:
    program = shutil.which(folder.absolute() / name if "/" in name else name, path=search_path)
    if not program:
        raise _CannotStartError(f"The check {spec} needs {name}. Install it, or give its path.")
    return Path(program).absolute()


def _find_file_arguments(argv: list[str], folder: Path) -> dict[str, Path]:
    """Map each of the command's arguments that names an existing file to its absolute path."""
    files = {}
    for word in argv[1:]:
        with suppress(OSError):  # A word may be too long for a file's name.
            if (folder / word).is_file():
                files[word] = (folder / word).absolute()
    return files


def _find_draft_suffix(argv: list[str]) -> str:
    """Return the first suffix that a placeholder asks for, such as ".js" for "{}.js", or ""."""
    for word in argv:
        placeholder = _PLACEHOLDER.search(word)
        if placeholder and placeholder["suffix"]:
            return placeholder["suffix"]
    return ""


def _build_scratch_runner(spec: str, argv: list[str], sandbox: Sandbox) -> _Runner:
    """Prepare to run the command in a scratch folder, with the draft in a file and on stdin.

    Files that the command names, such as a script or a linter's settings, are put beside the draft.
    """
    file_arguments = _find_file_arguments(argv, sandbox.folder)
    search_path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(PYTHON).parent)])

    program = _find_program(spec, argv[0], search_path, sandbox.folder)

    def run(content: str | bytes, draft_path: str) -> ProcessResult:
        scratch_argv = [str(program)]
        for word in argv[1:]:
            if word in file_arguments:
                scratch_argv.append(file_arguments[word].name)
            else:
                scratch_argv.append(_PLACEHOLDER.sub(draft_path, word))
        user_paths = list(file_arguments.values())
        return sandbox.run(scratch_argv, {draft_path: content}, user_paths, stdin=content)

    suffix = _find_draft_suffix(argv)
    has_placeholder = any(_PLACEHOLDER.search(word) for word in argv)
    return _Runner(run, f"solution{suffix}", takes_suffix=has_placeholder and not suffix)


class ProjectCommand:
    """A command as it runs in the copy of a project.

    Attributes:
        files: The program, and the existing files that it is given, each by its word.
        outside_files: Those of them that lie outside the project.
    """

    def __init__(self, spec: str, argv: list[str], project: Project, folder: Path) -> None:
        _require_uv_environment(spec, argv, project)
        self._argv = argv
        self._folder = project.working_folder
        self.files = _find_file_arguments(argv, folder)
        self.files[argv[0]] = _find_program(spec, argv[0], project.search_path, folder)
        self.outside_files = [
            path for path in self.files.values() if not path.resolve().is_relative_to(project.root)
        ]

    def argv_for(self, draft_path: str) -> list[str]:
        """The command's words, with this path in place of `{}`."""

        def rewrite(word: str) -> str:
            if word not in self.files:
                # With a function as the replacement, a backslash is not read as an escape.
                return _PLACEHOLDER.sub(lambda _: draft_path, word)
            if self.files[word] in self.outside_files:
                return str(self.files[word])
            return f"./{os.path.relpath(self.files[word], self._folder)}"

        return list(map(rewrite, self._argv))


def as_argument(path: str) -> str:
    """The path in a form that a program cannot take for an option."""
    return f"./{path}" if path.startswith("-") else path


def _build_project_runner(
    spec: str, argv: list[str], project: Project, *, verify_dependence: bool
) -> _Runner:
    """Prepare to run the command in a copy of the project, and try it on the original file.

    With `verify_dependence`, a command that the file makes no difference to is refused.
    """
    command = ProjectCommand(spec, argv, project, project.sandbox.folder)
    draft_path = as_argument(project.draft_path)
    project_argv = command.argv_for(draft_path)

    def run(content: str | bytes, _draft_path: str) -> ProcessResult:
        return project.run(project_argv, content, command.outside_files)

    on_original = run(project.read_original() or b"", draft_path)
    require_started(spec, argv, on_original)
    if verify_dependence:
        _require_dependence(spec, project, on_original, on_junk=run(JUNK_PROBE, draft_path))
    # The words may come from a test that passes, so they are no reason to refuse the command.
    if on_original.code != 0 and (obstacle := find_obstacle(on_original.output, project)):
        logger.warning("The check %s may not be able to pass here. %s", spec, obstacle)
    test_files = find_mentioned_tests(on_original.output + " ".join(project_argv), project)
    hints = describe_surroundings(project, test_files)
    return _Runner(run, draft_path, hints=hints, find_secrets=project.find_secrets)


def _require_dependence(
    spec: str, project: Project, on_original: ProcessResult, on_junk: ProcessResult
) -> None:
    """Raise SetupError if the command does the same with junk in the file as with the original."""
    passes_both = on_original.code == 0 and on_junk.code == 0
    if not passes_both and not ended_alike(on_original, on_junk):
        return
    output = on_junk.limit or clip_middle(on_junk.output, 400)
    if not passes_both and (obstacle := find_obstacle(on_junk.output, project)):
        raise SetupError(f"The check {spec} cannot pass here: {output}\n{obstacle}")
    outcome = "passes" if passes_both else "fails in the same way"
    advice = "" if passes_both else f"\n{GENERAL_ADVICE}"
    raise SetupError(
        f"The check {spec} does not depend on {project.draft_path}: it {outcome} with nonsense "
        f"in that file. Give a command that tests the file, or put {{}} for its path.\n{output}{advice}"
    )


def _require_uv_environment(spec: str, argv: list[str], project: Project) -> None:
    """Raise SetupError if `uv run` would have to make the project's environment first."""
    is_uv_run = Path(argv[0]).name == "uv" and "run" in argv
    is_uv_project = (project.root / "pyproject.toml").exists()
    has_environment = project.python.is_relative_to(project.root)
    uses_another = "UV_PROJECT_ENVIRONMENT" in os.environ or {"--active", "--no-project"} & {*argv}
    if is_uv_run and is_uv_project and not has_environment and not uses_another:
        raise SetupError(
            f"The check {spec} cannot install packages in the sandbox. Run `uv sync` first."
        )
