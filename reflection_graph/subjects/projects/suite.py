"""The check `pytest=` on a patch. Each test's outcome is compared with what it was before."""

import time
from pathlib import Path

import regex

from reflection_graph.checks.base import CheckInput, CheckResult
from reflection_graph.checks.project_suite import is_whole_suite, locate_tests
from reflection_graph.checks.pytest_events import describe_failure, describe_symptom
from reflection_graph.sandbox.result import clip_middle
from reflection_graph.subjects.projects.clues import Clues
from reflection_graph.subjects.projects.files import ProjectFiles
from reflection_graph.subjects.projects.outcomes import build_result, compare, list_errors
from reflection_graph.subjects.projects.preflight import require_runnable
from reflection_graph.subjects.projects.runs import SuiteRun, as_target, run_pytest
from reflection_graph.subjects.projects.whole_suite import WholeSuite

MOST_FAILING_TRACED = 10
MOST_PASSING_TRACED = 300
_DEFINES_A_TEST = regex.compile(r"(?m)^\s*+(?:async )?def test")


class NamedTests:
    """The tests that one `pytest=` names. They are run once here, on the project as it stands."""

    def __init__(
        self, tests: str, folder: Path, files: ProjectFiles, whole_suite: WholeSuite
    ) -> None:
        self._files = files
        self._project = files.project
        path, separator, test_name = tests.partition("::")
        self._path = (folder / path).resolve()
        # The user may name a test file that the writer is to create.
        is_to_come = not self._path.exists() and bool(files.scope.named)
        if not (is_to_come and files.scope.may_change(self._path)):
            locate_tests(folder / path, self._project)
        self._target = as_target(self._path, self._project) + separator + test_name
        self._is_whole = not separator and is_whole_suite(self._path, self._project)
        self._whole_suite = whole_suite
        started = time.monotonic()
        self._before = self._run({})
        self._seconds = time.monotonic() - started
        if not is_to_come:
            require_runnable(tests, self._before, files)
        files.scope.add_tests(self._find_test_paths())
        self._runs = {"": self._before}

    def _run(self, contents: dict[Path, bytes], only: list[str] | None = None) -> SuiteRun:
        is_whole = self._is_whole and only is None
        return run_pytest(
            self._project, contents, [self._target], is_whole_suite=is_whole, only=only
        )

    def _find_test_paths(self) -> set[Path]:
        """The files that hold tests; and what the user named, unless that holds the code under test too."""
        tests = {self._project.root / x for names in self._before.values_of("files") for x in names}
        is_other_file = self._path.is_file() and self._path.suffix != ".py"  # such as of doctests
        if is_other_file or (self._path.is_dir() and not self._holds_code(tests)):
            tests.add(self._path)
        return tests

    def _holds_code(self, tests: set[Path]) -> bool:
        """Whether the named folder has the modules that its tests are named after, or all the code there is."""
        project = self._project
        modules = {x for x in project.other_files - tests if x.suffix == ".py"}
        modules = {x for x in modules if not self._files.scope.is_test(x)}
        inside = {path for path in modules if path.is_relative_to(self._path)}
        names = {name for path in inside for name in (path.stem, path.parent.name)}
        subjects = {path.stem.removeprefix("test_").removesuffix("_test") for path in tests}
        has_folder_of_tests = any(path.parent != self._path for path in tests) and bool(inside)
        is_app = "tests" in subjects or has_folder_of_tests
        return (
            self._path in project.import_roots
            or inside == modules
            or is_app
            or bool(names & subjects)
        )

    def find_clues(self) -> Clues:
        """Run the failing tests and some passing ones again, to see which lines each runs."""
        clues = self.clues_of("")
        failing = self._before.tests_that("failed")[:MOST_FAILING_TRACED]
        if not failing:
            return clues
        passing = self._before.tests_that("passed")
        files = {test.partition("::")[0] for test in failing}
        # A failing test's neighbours differ least from it, so they tell most.
        passing.sort(key=lambda test: test.partition("::")[0] not in files)
        # What is set up on first use would seem to be run by the first failing test alone.
        only = [*passing[:1], *failing, *passing[1:MOST_PASSING_TRACED]]
        traced = run_pytest(
            self._project, {}, [self._target], only=only, failing=failing, seconds=self._seconds
        )
        for coverage in traced.values_of("coverage"):
            clues.add_coverage(self._project.root, coverage, len(failing))
        return clues

    def clues_of(self, patch: str) -> Clues:
        """What the last run under a patch has shown."""
        clues = Clues()
        run = self._runs.get(patch, self._before)
        for frames in run.values_of("frames"):
            clues.places += [(self._project.root / file, line) for file, line in reversed(frames)]
        for name, details in run.errors.items():
            clues.output += f"{name} {describe_failure(details)}\n"
            if details.get("source"):
                clues.tests.setdefault(details["source"].rstrip(), name)
        if not run.is_complete:
            clues.output += clip_middle(run.result.stderr, 3000)
        return clues

    def judge(self, subject: CheckInput) -> CheckResult:
        """Run ever more tests, and stop at the first run that fails."""
        patch = subject.draft
        if not patch:
            return compare(self._before, self._before)
        contents = self._files.contents(patch)
        for_named = self._files.scope.without_new_tests(contents)
        if still_failing := self._run_failing_first(for_named):
            self._runs[patch] = still_failing
            return build_result(
                list_errors(still_failing), still_failing, len(self._before.outcomes)
            )

        named = self._runs[patch] = self._run(for_named)
        result = compare(named, self._before)
        if not result.passed:
            return result
        if failure := self._judge_own_tests(patch):
            return failure
        passed = named.tests_that("passed")
        has_new_tests = for_named != contents
        return (
            self._whole_suite.find_breakage(contents, passed, has_new_tests=has_new_tests) or result
        )

    def _run_failing_first(self, contents: dict[Path, bytes]) -> SuiteRun | None:
        """A run of only the tests that failed, if one fails as it did. The others then need not run."""
        failing = self._before.tests_that("failed")
        if not failing or self._before.broken or not self._before.tests_that("passed"):
            return None
        run = self._run(contents, only=failing)
        # Another error may only mean that the test needs those that usually run before it.
        before = self._before.errors
        is_same = any(
            name in before and describe_symptom(details) == describe_symptom(before[name])
            for name, details in run.errors.items()
        )
        return run if is_same else None

    def _judge_own_tests(self, patch: str) -> CheckResult | None:
        """The failure of the test files that the patch adds or changes, or None. Each must run a test."""
        scope = self._files.scope
        modules = [
            path
            for path, text in self._files.changed(patch).items()
            if path.suffix == ".py"
            and scope.is_test(path)
            and (path.name.startswith("test_") or _DEFINES_A_TEST.search(text))
        ]
        if not modules:
            return None
        targets = [as_target(path, self._project) for path in modules]
        run = run_pytest(self._project, self._files.contents(patch), targets)
        faults = list_errors(run)
        files_that_ran = {Path(test.partition("::")[0]).name for test in run.tests_that("passed")}
        if not faults:
            faults = {x.name: "No test of it ran." for x in modules if x.name not in files_that_ran}
        if not faults and run.is_complete:
            return None
        self._runs[patch] = run
        return build_result(faults, run, len(run.outcomes)) if faults else compare(run, run)
