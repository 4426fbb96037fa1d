"""All of a project's tests, which a change may not break though the user named only some."""

from pathlib import Path

from reflection_graph.checks.base import CheckResult
from reflection_graph.checks.pytest_events import judge_test_run
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.result import clip_middle
from reflection_graph.subjects.projects.outcomes import build_result, list_errors, list_unproven
from reflection_graph.subjects.projects.runs import SuiteRun, as_target, run_pytest

TIME_LIMITS = 10  # it may take so many times as long as one check


class WholeSuite:
    def __init__(self, project: Project) -> None:
        self._project = project.with_time_limit(TIME_LIMITS * project.sandbox.seconds)
        self._runs: dict[frozenset[tuple[Path, bytes]], SuiteRun] = {}
        self.remark = ""  # for the user, on the last change that was held to it

    def _run(self, contents: dict[Path, bytes], passed: list[str]) -> SuiteRun:
        key = frozenset(contents.items())
        if key not in self._runs:
            project = self._project
            # With no target, pytest follows the setting `testpaths`.
            is_top = project.working_folder == project.root or project.is_run_from_a_top
            targets = [] if is_top else [as_target(project.root, project)]
            self._runs[key] = run_pytest(project, contents, targets, passed=passed)
        return self._runs[key]

    def find_breakage(
        self, contents: dict[Path, bytes], passed: list[str], *, has_new_tests: bool
    ) -> CheckResult | None:
        """A failure that names the tests which the change broke, or None if it broke none.

        `passed` are the named tests that have passed. If the suite has no others, it is not run.
        """
        self.remark = ""
        after = self._run(contents, [] if has_new_tests else passed)
        if after.is_complete and not after.errors and not after.tests_that("skipped"):
            return None
        before = self._run({}, [])
        if before.is_complete and not after.is_complete:
            feedback = f"In the whole suite: {judge_test_run(after.result).feedback}"
            return CheckResult(passed=False, feedback=feedback)
        if faults := _list_broken(before, after, passed):
            headline = "The named tests pass, but the change breaks others"
            return build_result(faults, after, len(before.outcomes), headline)
        self.remark = _describe_gaps(after)
        return None


def _list_broken(before: SuiteRun, after: SuiteRun, named: list[str]) -> dict[str, str]:
    """The tests that no longer pass, and the errors that are new. A run that was cut short shows only so much."""
    passed = [x for x in before.tests_that("passed") if after.is_complete or x in after.outcomes]
    new_errors = {
        name: error
        for name, error in list_errors(after).items()
        if name in named or _is_new_error(name, before)
    }
    return new_errors | list_unproven(passed, after)


def _is_new_error(name: str, before: SuiteRun) -> bool:
    had_failed = name in before.errors or name.partition("::")[0] in before.broken
    return not had_failed and (before.is_complete or name in before.outcomes)


def _describe_gaps(run: SuiteRun) -> str:
    if not run.is_complete:
        reason = run.result.limit or clip_middle(run.result.stderr.strip(), 300)
        return f"The whole suite could not be run, so other tests may be broken: {reason}"
    return (
        f"In the whole suite, {len(run.errors)} failed before and still do." if run.errors else ""
    )
