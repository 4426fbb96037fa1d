"""The checks other than `pytest=`, as they hold for a patch."""

import json
import logging
import os
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import regex

from reflection_graph.checks import name_of
from reflection_graph.checks.base import PASS, Check, CheckInput, CheckResult, DraftFile
from reflection_graph.checks.code import mypy_command, ruff_command
from reflection_graph.checks.command import ProjectCommand, as_argument, require_started
from reflection_graph.checks.runner_output import describe_failed_command
from reflection_graph.checks.running import find_failures
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.obstacles import find_obstacle
from reflection_graph.sandbox.result import ProcessResult, clip_middle
from reflection_graph.subjects.projects.clues import Clues, read_output
from reflection_graph.subjects.projects.files import ProjectFiles

logger = logging.getLogger("reflection_graph")
OUTPUT_CHARS = 20_000  # that are searched for clues
MOST_PLACES_LISTED = 20
LINTERS = {"ruff": ruff_command, "mypy": mypy_command}
# One file that meets these is enough. Every file must meet any other check of text.
_ANY_FILE_WILL_DO = ("include", "regex", "min-count")


def files_under_check(files: ProjectFiles, patch: str) -> list[Path]:
    """The files that the patch changes, and those that the user named."""
    scope = files.scope
    named = [path for path in files.project.other_files if scope.named and scope.may_change(path)]
    return sorted({*files.changed(patch), *(path for path in named if not path.is_symlink())})


class ProgramCheck:
    """A command or a linter. It passes if it exits with 0 each time that it is run."""

    def __init__(self, spec: str, folder: Path, files: ProjectFiles) -> None:
        name, _, command_line = (part.strip() for part in spec.partition("="))
        self._spec = spec
        self._files = files
        self._label = command_line or name
        self._failures: dict[str, ProcessResult | None] = {}
        self._outside_files: Sequence[Path] = ()
        project = files.project
        project.sandbox.require()
        self._list_commands: Callable[[list[str]], list[list[str]]]
        if name in LINTERS:
            self._argv = LINTERS[name](project.sandbox, project)
            self._list_commands = self._lint_python_files
        else:
            self._argv = _split_command(spec, command_line)
            self._command = ProjectCommand(spec, self._argv, project, folder)
            self._outside_files = self._command.outside_files
            self._list_commands = self._run_command
            files.scope.add_tests(self._find_scripts())
        if failure := self._find_failure(""):
            require_started(spec, self._argv, failure)
            if obstacle := find_obstacle(failure.output, project):
                logger.warning("The check %s may not be able to pass here. %s", spec, obstacle)

    def _lint_python_files(self, paths: list[str]) -> list[list[str]]:
        modules = [path for path in paths if path.endswith((".py", ".pyi"))]
        return [[*self._argv, *modules]] if modules else []

    def _run_command(self, paths: list[str]) -> list[list[str]]:
        return list(map(self._command.argv_for, paths if "{}" in self._label else [""]))

    def _find_scripts(self) -> set[Path]:
        """The files that the command is made of: those that it names, and those in npm's scripts for tests."""
        project = self._files.project
        scripts = {path.resolve() for path in self._command.files.values()}
        manifest = project.working_folder / "package.json"
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            commands = json.loads(manifest.read_bytes())["scripts"].items()
            words = " ".join(
                line for name, line in commands if "test" in name or name in self._argv
            )
            named = (project.working_folder / word for word in regex.findall(r"[\w./-]+", words))
            scripts.update(path.resolve() for path in named if project.has_other_file(path))
        return scripts

    def _find_failure(self, patch: str) -> ProcessResult | None:
        if patch not in self._failures:
            self._failures[patch] = self._run(patch)
        return self._failures[patch]

    def _run(self, patch: str) -> ProcessResult | None:
        files = self._files
        contents = files.contents(patch)
        folder = files.project.working_folder
        paths = [as_argument(os.path.relpath(x, folder)) for x in files_under_check(files, patch)]
        versions = [contents]
        without_new_tests = files.scope.without_new_tests(contents)
        takes_files = self._label in LINTERS or "{}" in self._label
        if without_new_tests != contents and not takes_files:
            versions.insert(0, without_new_tests)
        for version in versions:
            for argv in self._list_commands(paths):
                result = files.project.run_with(argv, version, outside_files=self._outside_files)
                if result.code != 0 or result.limit:
                    return result
        return None

    def judge(self, subject: CheckInput) -> CheckResult:
        failure = self._find_failure(subject.draft)
        if failure is None:
            return PASS
        if failure.limit:
            feedback = f"The code was stopped: {failure.limit}."
            return CheckResult(passed=False, feedback=feedback, distance=2)
        return CheckResult(passed=False, feedback=describe_failed_command(self._label, failure))

    def clues_of(self, patch: str) -> Clues:
        failure = self._failures.get(patch)
        if failure is None:
            return Clues()
        return read_output(clip_middle(failure.output, OUTPUT_CHARS), self._files.project)

    def find_clues(self) -> Clues:
        return self.clues_of("")


def _split_command(spec: str, command_line: str) -> list[str]:
    try:
        argv = shlex.split(command_line)
    except ValueError as error:
        raise SetupError(f"Bad check {spec!r}: {error}.") from None
    if not argv:
        raise SetupError(f"Bad check {spec!r}: write it as command=CMD.")
    return argv


def on_each_file(check: Check, files: ProjectFiles) -> Check:
    """A check of text, made to read the files of a patch in place of the patch itself."""
    any_will_do = name_of(check.spec) in _ANY_FILE_WILL_DO

    def run(subject: CheckInput) -> CheckResult:
        lines = []
        distance = 0.0
        paths = [x for x in files_under_check(files, subject.draft) if files.is_text(x)]
        for path in paths:
            text = files.text(path, subject.draft) or ""
            for failure in find_failures([check], text, DraftFile(path, in_place=True)):
                numbers = [
                    text.count("\n", 0, x) + 1 for x, _ in failure.spans[:MOST_PLACES_LISTED]
                ]
                place = "".join(f", line {number}" for number in dict.fromkeys(numbers))
                lines.append(f"{files.scope.name_of(path)}{place}: {failure.feedback}")
                distance += failure.distance
        passed = len(lines) < len(paths) if any_will_do else not lines
        return PASS if passed else CheckResult(False, "\n".join(lines), distance or 1.0)

    return replace(check, run=run, quick=False, needs_only_draft=False, fix=None)
