"""Compare a run of tests with one from before the change."""

from collections import Counter

from reflection_graph.checks.base import CheckResult, DetailedResult
from reflection_graph.checks.failures import Failure, format_failures
from reflection_graph.checks.pytest_events import describe_failure, describe_symptom, judge_test_run
from reflection_graph.subjects.projects.runs import SuiteRun


def compare(run: SuiteRun, before: SuiteRun) -> CheckResult:
    """Every test that ran before must now pass, whether it failed then or not. No other may fail."""
    if not run.is_complete:
        return judge_test_run(run.result)
    faults = list_errors(run)
    had_run = [test for test, outcome in before.outcomes.items() if outcome != "skipped"]
    faults = list_unproven(had_run, run) | faults
    passed = run.tests_that("passed")
    for file in before.broken - run.broken:
        if not any(test.startswith(file) for test in passed):
            faults.setdefault(file, "No test of it passed.")
    if faults:
        return build_result(faults, run, len(run.outcomes.keys() | faults.keys()))
    return judge_test_run(run.result)  # a plugin may fail the run, or all tests may be skipped


def list_errors(run: SuiteRun) -> dict[str, str]:
    return {name: describe_failure(details) for name, details in run.errors.items()}


def list_unproven(tests: list[str], run: SuiteRun) -> dict[str, str]:
    """Those of the tests that did not pass in the run, each with the reason."""
    cases_before = Counter(map(_function_of, tests))
    cases_now = Counter(map(_function_of, run.tests_that("passed")))
    faults = {}
    for test in tests:
        file = test.partition("::")[0]
        name = test if test in run.errors else file
        if name in run.errors and run.outcomes.get(test) != "passed":
            faults[name] = describe_failure(run.errors[name])
        elif test not in run.outcomes:
            # A case's name holds its values, which a right change may correct.
            if cases_now[_function_of(test)] < cases_before[_function_of(test)]:
                faults[test] = "It is gone. It must run and pass."
        elif run.outcomes[test] != "passed":
            faults[test] = "It is skipped, or expected to fail. It must run and pass."
    return faults


def _function_of(test: str) -> str:
    return test.partition("[")[0]


def build_result(
    faults: dict[str, str], run: SuiteRun, total: int, headline: str = ""
) -> CheckResult:
    total = max(total, len(faults))
    headline = headline or f"{len(faults)} of {total} tests failed"
    symptoms = {name: describe_symptom(details) for name, details in run.errors.items()}
    failures = {name: symptoms.get(name, fault) for name, fault in faults.items()}
    return DetailedResult(
        passed=False,
        feedback=format_failures(headline, [Failure(*fault) for fault in faults.items()]),
        # A file that cannot be imported is worse than any number of tests that run and fail.
        distance=len(faults) / total + len(faults.keys() & run.broken),
        details={"failures": failures, "tests": total},
    )
