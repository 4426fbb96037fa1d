"""The check `pytest=` on a patch. Each test's outcome is compared with what it was before."""

import logging
import time
from pathlib import Path

from reflection_graph.checks.base import CheckInput, CheckResult, DetailedResult
from reflection_graph.checks.failures import Failure, format_failures
from reflection_graph.checks.project_suite import is_whole_suite, locate_tests
from reflection_graph.checks.pytest_events import (
    describe_failure,
    describe_symptom,
    has_tests,
    judge_test_run,
)
from reflection_graph.errors import SetupError
from reflection_graph.projects.clues import Clues
from reflection_graph.projects.files import ProjectFiles
from reflection_graph.projects.runs import SuiteRun, as_target, run_pytest
from reflection_graph.sandbox.obstacles import GENERAL_ADVICE, find_obstacle
from reflection_graph.sandbox.result import clip_middle

logger = logging.getLogger("reflection_graph")
MOST_FAILING_TRACED = 10
MOST_PASSING_TRACED = 300
WHOLE_SUITE_TIMES = 10  # its time limit, in those of one check
_MAX_ERRORS_EXAMINED = 50


class NamedTests:
    """The tests that one `pytest=` names. They are run once here, on the project as it stands."""

    def __init__(self, tests: str, files: ProjectFiles, whole_suite: "WholeSuite") -> None:
        self._files = files
        self._project = files.project
        path, separator, test_name = tests.partition("::")
        self._path = Path(path).resolve()
        # The user may name a test file that the writer is to create.
        is_to_come = not self._path.exists() and bool(files.scope.named)
        if not (is_to_come and files.scope.may_change(self._path)):
            locate_tests(path, self._project)
        self._target = as_target(self._path, self._project) + separator + test_name
        self._is_whole = not separator and is_whole_suite(self._path, self._project)
        self._whole_suite = whole_suite
        started = time.monotonic()
        self._before = self._run({})
        self._seconds = time.monotonic() - started
        if not is_to_come:
            _require_runnable(tests, self._before, files)
        files.scope.add_tests(self._find_test_paths())
        self._runs = {"": self._before}

    def _run(self, contents: dict[Path, bytes], only: list[str] | None = None) -> SuiteRun:
        is_whole = self._is_whole and only is None
        return run_pytest(
            self._project, contents, [self._target], is_whole_suite=is_whole, only=only
        )

    def _find_test_paths(self) -> set[Path]:
        """The files that hold tests, and the folders that hold little else, with their helpers and data."""
        root = self._project.root
        tests = {root / name for names in self._before.values_of("files") for name in names}
        if self._path.is_file() and self._path.suffix != ".py":  # such as a file of doctests
            tests.add(self._path)
        for folder in {path.parent for path in tests} - {root, *self._project.import_roots}:
            modules = [
                x for x in self._project.other_files if x.parent == folder and x.suffix == ".py"
            ]
            others = [
                x for x in modules if x not in tests and x.stem not in ("__init__", "conftest")
            ]
            if not others:
                tests.add(folder)
        return tests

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
        only = [*failing, *passing[:MOST_PASSING_TRACED]]
        traced = run_pytest(
            self._project, {}, [self._target], only=only, traced=len(failing), seconds=self._seconds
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
        patch = subject.draft
        if not patch:
            return _judge(self._before, self._before)
        contents = self._files.contents(patch)
        scope = self._files.scope
        own_tests = [path for path in contents if scope.is_test(path)]
        # A new test could patch the code for the others, so those run where it does not exist.
        for_named = {x: y for x, y in contents.items() if scope.named or x not in own_tests}
        run = self._run_failing_first(for_named)
        if run:
            self._runs[patch] = run
            return _build_result(_list_errors(run), run, len(self._before.outcomes))
        run = self._runs[patch] = self._run(for_named)
        result = _judge(run, self._before)
        if result.passed and (failure := self._judge_own_tests(patch, own_tests)):
            return failure
        if result.passed and not self._is_whole:
            return self._whole_suite.find_breakage(for_named) or result
        return result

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

    def _judge_own_tests(self, patch: str, paths: list[Path]) -> CheckResult | None:
        """The failure of the test files that the patch adds or changes, or None. Each must run a test."""
        modules = [
            x for x in paths if x.suffix == ".py" and "test" in x.name and x.stem != "conftest"
        ]
        if self._files.scope.named:  # these have run with the named tests
            has_run = {name for names in self._runs[patch].values_of("files") for name in names}
            modules = [path for path in modules if self._files.scope.name_of(path) not in has_run]
        if not modules:
            return None
        targets = [as_target(path, self._project) for path in modules]
        run = run_pytest(self._project, self._files.contents(patch), targets)
        if not run.is_complete:
            return judge_test_run(run.result)
        faults = _list_errors(run)
        passing_files = {Path(test.partition("::")[0]).name for test in run.tests_that("passed")}
        if not faults:
            faults = {x.name: "No test of it ran." for x in modules if x.name not in passing_files}
        if not faults:
            return None
        self._runs[patch] = run
        return _build_result(faults, run, len(run.outcomes) + len(self._before.outcomes))


class WholeSuite:
    """All the project's tests, which a change may not break though the user named only some."""

    def __init__(self, files: ProjectFiles) -> None:
        project = files.project
        self._project = project.with_time_limit(WHOLE_SUITE_TIMES * project.sandbox.seconds)
        self._runs: dict[frozenset[tuple[Path, bytes]], SuiteRun] = {}
        self.remark = ""  # for the user, if the last change could not be held to the whole suite

    def _run(self, contents: dict[Path, bytes]) -> SuiteRun:
        key = frozenset(contents.items())
        if key not in self._runs:
            project = self._project
            # With no target, pytest follows the setting `testpaths`.
            is_top = project.working_folder == project.root or project.is_run_from_a_top
            targets = [] if is_top else [as_target(project.root, project)]
            self._runs[key] = run_pytest(project, contents, targets)
        return self._runs[key]

    def find_breakage(self, contents: dict[Path, bytes]) -> CheckResult | None:
        """A failure that names the tests which the change broke, or None if it broke none."""
        self.remark = ""
        after = self._run(contents)
        if after.is_complete and not after.errors and not after.tests_that("skipped"):
            return None
        before = self._run({})
        if before.is_complete and not after.is_complete:
            feedback = f"In the whole suite: {judge_test_run(after.result).feedback}"
            return CheckResult(passed=False, feedback=feedback)
        if not after.is_complete:
            reason = after.result.limit or clip_middle(after.result.stderr.strip(), 300)
            self.remark = (
                f"The whole suite could not be run, so other tests may be broken: {reason}"
            )
        elif after.errors:
            self.remark = f"In the whole suite, {len(after.errors)} failed before and still do."
        passed_before = before.tests_that("passed")
        if not after.is_complete:
            passed_before = [test for test in passed_before if test in after.outcomes]
        faults = _list_unproven(passed_before, after)
        if not faults:
            return None
        headline = "The named tests pass, but the change breaks others"
        return _build_result(faults, after, len(before.outcomes), headline)


def _judge(run: SuiteRun, before: SuiteRun) -> CheckResult:
    """Every test that ran before must now pass, whether it failed then or not. No other may fail."""
    if not run.is_complete:
        return judge_test_run(run.result)
    faults = _list_errors(run)
    had_run = [test for test, outcome in before.outcomes.items() if outcome != "skipped"]
    faults = _list_unproven(had_run, run) | faults
    passed = run.tests_that("passed")
    for file in before.broken - run.broken:
        if not any(test.startswith(file) for test in passed):
            faults.setdefault(file, "No test of it passed.")
    if faults:
        return _build_result(faults, run, len(run.outcomes.keys() | faults.keys()))
    return judge_test_run(run.result)  # a plugin may fail the run, or all tests may be skipped


def _list_errors(run: SuiteRun) -> dict[str, str]:
    return {name: describe_failure(details) for name, details in run.errors.items()}


def _list_unproven(tests: list[str], run: SuiteRun) -> dict[str, str]:
    """Those of the tests that did not pass in the run, each with the reason."""
    faults = {}
    for test in tests:
        file = test.partition("::")[0]
        name = test if test in run.errors else file
        if name in run.errors and run.outcomes.get(test) != "passed":
            faults[name] = describe_failure(run.errors[name])
        elif test not in run.outcomes:
            faults[test] = "It is gone. It must run and pass."
        elif run.outcomes[test] != "passed":
            faults[test] = "It is skipped. It must run and pass."
    return faults


def _build_result(
    faults: dict[str, str], run: SuiteRun, total: int, headline: str = ""
) -> CheckResult:
    total = max(total, len(faults))
    headline = headline or f"{len(faults)} of {total} tests failed"
    symptoms = {name: describe_symptom(details) for name, details in run.errors.items()}
    return DetailedResult(
        passed=False,
        feedback=format_failures(headline, [Failure(*fault) for fault in faults.items()]),
        # A file that cannot be imported is worse than any number of tests that run and fail.
        distance=len(faults) / total + len(faults.keys() & run.broken),
        failures={name: symptoms.get(name, fault) for name, fault in faults.items()},
        tests=total,
    )


def _require_runnable(tests: str, run: SuiteRun, files: ProjectFiles) -> None:
    """Raise SetupError if no change to the project's code could make the tests pass here."""
    project = files.project
    stderr = run.result.stderr
    if "No module named 'pytest'" in stderr:
        raise SetupError(
            f"The check needs pytest. Install it: {project.python} -m pip install pytest"
        )
    errors = {name: str(details.get("error", "")) for name, details in run.errors.items()}
    if not has_tests(run.events):
        errors["pytest"] = stderr
    for name, error in list(errors.items())[:_MAX_ERRORS_EXAMINED]:
        if obstacle := find_obstacle(error, project):
            error = clip_middle(error.strip(), 300)
            raise SetupError(f"{tests} cannot pass here: {name} fails with {error}\n{obstacle}")
    for details in run.errors.values():
        _require_installed(tests, details.get("missing") or "", files)
    if run.result.limit:
        logger.warning(
            "%s was stopped on the project as it is: %s. If its code is not the cause, name fewer "
            "tests, or allow more time with --check-timeout.",
            tests,
            run.result.limit,
        )
    elif not has_tests(run.events) and "while loading conftest" not in stderr:
        if run.values_of("collected") and "ERROR: " not in stderr:
            raise SetupError(f"{tests} holds no test. Check the path.")
        raise SetupError(
            f"{tests} cannot run: {clip_middle(stderr.strip(), 400)}\n{GENERAL_ADVICE}"
        )
    elif set(run.outcomes.values()) == {"skipped"} and not run.errors:
        raise SetupError(f"Every test of {tests} is skipped. {GENERAL_ADVICE}")


def _require_installed(tests: str, module: str, files: ProjectFiles) -> None:
    """A missing package must not be written anew. One of the project's own modules may be."""
    package = module.partition(".")[0]
    project = files.project
    places = [root / name for root in project.import_roots for name in (package, f"{package}.py")]
    is_own = any(path.exists() or path in files.scope.named for path in places)
    if module and not is_own:
        raise SetupError(
            f"{tests} cannot run: there is no module {package}. Install it for {project.python}. "
            "If it is to be written, name its file with --together."
        )
