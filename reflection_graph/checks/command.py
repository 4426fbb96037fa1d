"""The check `command=CMD`, which passes if the command exits with 0. No shell ever sees the draft.

The command runs in one of two places: alone with the draft in a scratch folder, or in a copy of
the project that the draft belongs to.
"""

import logging
import os
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import regex

from reflection_graph.checks.base import Check, CheckInput, CheckResult
from reflection_graph.checks.probes import JUNK_PROBE, PROBE_MARKER, ended_alike
from reflection_graph.checks.surroundings import describe_surroundings, find_mentioned_tests
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.result import ProcessResult, clip_middle
from reflection_graph.sandbox.scratch import EXIT_CANNOT_EXECUTE, EXIT_NOT_FOUND, Sandbox
from reflection_graph.sandbox.visibility import PYTHON

logger = logging.getLogger("reflection_graph")

# This matches "{}" or "{}.js", which stands for the draft's file in a command.
_PLACEHOLDER = regex.compile(r"\{\}(?P<suffix>\.\w+)?")
# This matches a line of test output that says nothing about a failure, such as "ok 3 - adds",
# "✔ adds" or a frame of Node's own code.
_NOISE_LINE = regex.compile(
    r"(?m)^\s*(?:ok \d|[✓✔]|# Subtest|duration_ms|at .*node:|node:internal).*\n"
)
# This matches a place where the draft can be read, as in "wc -l <solution" or "cat /dev/stdin".
_DRAFT_SOURCE = regex.compile(r"""(?:^|[\s"'<])(?:solution|/dev/stdin)(?:$|[\s"'])""")
_MAX_SCRIPT_BYTES = 100_000
# The system raises an error when it is asked about a name that is much longer than this.
_MAX_FILE_NAME_CHARS = 250


class _Runner(NamedTuple):
    """A function that runs the command on a draft, and what the writer is told of the project."""

    run: Callable[[str], ProcessResult]
    hints: str = ""


def build_command_check(spec: str, command_line: str, sandbox: Sandbox) -> Check:
    """Build the check `command=CMD`. The command is tried at once, to find faults in its setup."""
    argv = shlex.split(command_line)
    if not argv:
        raise ValueError("it needs a command")
    sandbox.require()
    runner = _choose_runner(spec, argv, sandbox)

    def run(check_input: CheckInput) -> CheckResult:
        result = runner.run(check_input.draft.rstrip("\n") + "\n")
        if result.limit:
            return CheckResult(passed=False, feedback=f"The code was stopped: {result.limit}.")
        output = clip_middle(_NOISE_LINE.sub("", result.output))
        feedback = f"`{command_line}` exited with {result.code}:\n{output}".strip()
        return CheckResult(passed=result.code == 0, feedback=feedback)

    return Check(
        spec,
        run,
        demand=f"Pass the command `{command_line}`.",
        kind="code",
        hints=runner.hints,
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
    if not _reads_draft(spec, argv, runner):
        logger.warning(
            "The check %s does not seem to read the draft. Put {} for its file, or name its "
            "place in your project with -o.",
            spec,
        )
    return runner


def _choose_runner_for_placeholder(spec: str, argv: list[str], sandbox: Sandbox) -> _Runner:
    """Run a command with `{}` in the project if a file is fixed in place and it can start there."""
    if sandbox.in_place:
        with suppress(SetupError):
            return _build_project_runner(spec, argv, Project(sandbox), verify_dependence=False)
    runner = _build_scratch_runner(spec, argv, sandbox)
    _require_started(spec, runner.run(JUNK_PROBE))
    return runner


def _choose_runner_for_file(spec: str, argv: list[str], sandbox: Sandbox, file: Path) -> _Runner:
    """Run a command without `{}` in the project of `file`, unless it reads the draft when alone."""
    argument_files = [path.resolve() for path in _find_file_arguments(argv).values()]
    # Outside the project, a command that names the file would read the original and not the draft.
    if file.resolve() not in argument_files:
        with suppress(SetupError):
            runner = _build_scratch_runner(spec, argv, sandbox)
            if _reads_draft(spec, argv, runner):
                return runner
    return _build_project_runner(spec, argv, Project(sandbox), verify_dependence=True)


def _reads_draft(spec: str, argv: list[str], runner: _Runner) -> bool:
    """Try whether a command without `{}` reads the draft, from stdin or from the file `solution`.

    Raises SetupError if the command cannot start.
    """
    on_junk = runner.run(JUNK_PROBE)
    _require_started(spec, on_junk)
    if on_junk.read_stdin:
        return True
    if _mentions_draft_source(argv) and on_junk.code != 0:
        return True
    on_blank = runner.run("\n")
    return on_junk.code != on_blank.code


def _mentions_draft_source(argv: list[str]) -> bool:
    """Tell whether the command, or a script that it names, mentions `solution` or /dev/stdin."""
    texts = list(argv)
    for script in _find_file_arguments(argv).values():
        texts.append(script.read_bytes()[:_MAX_SCRIPT_BYTES].decode(errors="replace"))
    return bool(_DRAFT_SOURCE.search(" ".join(texts)))


def _require_started(spec: str, result: ProcessResult) -> None:
    """Raise SetupError if the result shows that the command could not start."""
    has_start_failure_code = result.code in (EXIT_CANNOT_EXECUTE, EXIT_NOT_FOUND)
    # A program that runs its input, such as a shell, gives the same codes for a probe.
    is_about_probe = PROBE_MARKER in result.output
    if has_start_failure_code and not is_about_probe:
        raise SetupError(
            f"The check {spec} cannot start in the sandbox: {clip_middle(result.output, 400)}\n"
            "Install what it lacks, or try --sandbox none."
        )


def _find_program(spec: str, name: str, search_path: str) -> Path:
    program = shutil.which(name, path=search_path)
    if not program:
        raise SetupError(f"The check {spec} needs {name}. Install it, or give its path.")
    return Path(program).absolute()


def _find_file_arguments(argv: list[str]) -> dict[str, Path]:
    """Map each of the command's arguments that names an existing file to its absolute path."""
    files = {}
    for word in argv[1:]:
        if len(word) < _MAX_FILE_NAME_CHARS and Path(word).is_file():
            files[word] = Path(word).absolute()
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
    draft_name = "solution" + _find_draft_suffix(argv)
    file_arguments = _find_file_arguments(argv)
    search_path = os.pathsep.join([os.environ.get("PATH", os.defpath), str(Path(PYTHON).parent)])

    scratch_argv = [str(_find_program(spec, argv[0], search_path))]
    for word in argv[1:]:
        if word in file_arguments:
            scratch_argv.append(file_arguments[word].name)
        else:
            scratch_argv.append(_PLACEHOLDER.sub(draft_name, word))

    def run(draft: str) -> ProcessResult:
        user_paths = list(file_arguments.values())
        return sandbox.run(scratch_argv, {draft_name: draft}, user_paths, stdin=draft)

    return _Runner(run)


def _build_project_runner(
    spec: str, argv: list[str], project: Project, *, verify_dependence: bool
) -> _Runner:
    """Prepare to run the command in a copy of the project, and try it on the original file.

    With `verify_dependence`, a command that the file makes no difference to is refused.
    """
    files = _find_file_arguments(argv)
    files[argv[0]] = _find_program(spec, argv[0], project.search_path)
    outside_files = [
        path for path in files.values() if not path.resolve().is_relative_to(project.root)
    ]

    def rewrite_for_copy(word: str) -> str:
        if word not in files:
            # With a function as the replacement, a backslash in the path is not read as an escape.
            return _PLACEHOLDER.sub(lambda _: project.draft_path, word)
        if files[word] in outside_files:
            return str(files[word])
        return f"./{os.path.relpath(files[word], project.working_folder)}"

    project_argv = [rewrite_for_copy(word) for word in argv]

    def run(draft: str | bytes) -> ProcessResult:
        return project.run(project_argv, draft, outside_files)

    on_original = run(project.read_original() or b"")
    _require_started(spec, on_original)
    if verify_dependence:
        _require_dependence(spec, project, on_original, on_junk=run(JUNK_PROBE))
    test_files = find_mentioned_tests(on_original.output + " ".join(project_argv), project)
    return _Runner(run, hints=describe_surroundings(project, test_files))


def _require_dependence(
    spec: str, project: Project, on_original: ProcessResult, on_junk: ProcessResult
) -> None:
    """Raise SetupError if the command does the same with junk in the file as with the original."""
    passes_both = on_original.code == 0 and on_junk.code == 0
    if passes_both or ended_alike(on_original, on_junk):
        outcome = "passes" if on_junk.code == 0 else "fails in the same way"
        raise SetupError(
            f"The check {spec} does not depend on {project.draft_path}: it {outcome} with nonsense "
            "in that file. Give a command that tests the file, or put {} for its path.\n"
            + clip_middle(on_junk.output, 400)
        )
