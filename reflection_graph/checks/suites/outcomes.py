"""The verdict on one run of tests."""

from collections import Counter

import click

from reflection_graph.checks.base import CheckResult, DetailedResult
from reflection_graph.checks.failures import Failure, format_failures
from reflection_graph.checks.suites.runs import Event, SuiteRun
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip
from reflection_graph.findings import Details
from reflection_graph.sandbox.result import clip_middle

# A draft's distance from passing is the share of tests that it fails, so at most 1. A draft that
# does not get through the tests ranks behind all of those.
_DISTANCE_STOPPED = 1.5
_DISTANCE_NOT_TESTED = 2
_EXIT_USAGE = 4

# This matches the address in "<Cart object at 0x7f3a>".
_ADDRESS = lazy_pattern(r" at 0x\w+")
# pytest explains a value in a line such as "+  where 3 = add(1, 2)". The explanations of that
# line's own parts are indented further, so their "where" ends beyond this column.
_WHERE_COLUMNS = 9


def judge_run(run: SuiteRun) -> CheckResult:
    """No test may fail, and one must pass."""
    if run.broken and not run.outcomes:
        return _import_failure(describe_failure(run.errors[min(run.broken)]), len(run.broken))
    if not run.is_complete:
        return _judge_unfinished(run)
    if faults := list_errors(run):
        return build_result(faults, run, len(run.outcomes.keys() | faults.keys()))
    if not run.tests_that("passed"):
        feedback = "No test ran: none was collected, or all were skipped."
        return CheckResult(passed=False, feedback=feedback, distance=_DISTANCE_NOT_TESTED)
    if any(run.values_of("finished")):  # A plugin can fail the run, as when coverage is too low.
        output = click.unstyle(run.result.stderr).strip()[-500:]
        return CheckResult(False, f"No test failed, but pytest did: {output}", distance=0)
    return DetailedResult(True, distance=0, details={"failures": {}, "tests": len(run.outcomes)})


def _judge_unfinished(run: SuiteRun) -> CheckResult:
    result = run.result
    if result.limit:
        feedback = f"The code was stopped {_describe_progress(run)}: {result.limit}."
        return CheckResult(passed=False, feedback=feedback, distance=_DISTANCE_STOPPED)
    if not run.events and "while loading conftest" in result.stderr:
        return _import_failure(clip_middle(result.output, 600), files=1)
    if not run.events and result.code == _EXIT_USAGE and "ERROR: " in result.stderr:
        feedback = f"pytest cannot start: {clip_middle(result.stderr.strip(), 600)}"
        return CheckResult(passed=False, feedback=feedback, distance=_DISTANCE_NOT_TESTED)
    feedback = f"The code ended the process {_describe_progress(run)}. It must not exit."
    return CheckResult(passed=False, feedback=feedback, distance=_DISTANCE_NOT_TESTED)


def _describe_progress(run: SuiteRun) -> str:
    """Say where an unfinished run had got to, as in "during test_sum, with n=3"."""
    last = next((event for event in reversed(run.events) if "started" in event), None)
    if last is None:
        return "while it was imported"
    case = f", with {last['case']}" if last["case"] else ""
    return f"during {last['started']}{case}"


def _import_failure(reason: str, files: int) -> CheckResult:
    feedback = f"The code cannot be imported. {reason}"
    return DetailedResult(False, feedback, distance=1 + files, details={"import_failed": True})


def list_errors(run: SuiteRun) -> dict[str, str]:
    return {name: describe_failure(details) for name, details in run.errors.items()}


def list_unproven(tests: list[str], run: SuiteRun) -> dict[str, str]:
    """Those of the tests that did not pass in the run, each with the reason."""
    cases_before = Counter(map(function_of, tests))
    cases_now = Counter(map(function_of, run.tests_that("passed")))
    faults = {}
    for test in tests:
        file = test.partition("::")[0]
        name = test if test in run.errors else file
        if name in run.errors and run.outcomes.get(test) != "passed":
            faults[name] = describe_failure(run.errors[name])
        elif test not in run.outcomes:
            # A case's name holds its values, which a right change may correct.
            if cases_now[function_of(test)] < cases_before[function_of(test)]:
                faults[test] = "It is gone. It must run and pass."
        elif run.outcomes[test] != "passed":
            faults[test] = "It is skipped, or expected to fail. It must run and pass."
    return faults


def function_of(test: str) -> str:
    return test.partition("[")[0]


def build_result(
    faults: dict[str, str], run: SuiteRun, total: int, headline: str = ""
) -> CheckResult:
    total = max(total, len(faults))
    symptoms = {name: describe_symptom(details) for name, details in run.errors.items()}
    failures = {name: symptoms.get(name, fault) for name, fault in faults.items()}
    details = Details(failures=failures, tests=total)
    if faults.keys() & run.broken:
        details["import_failed"] = True
    return DetailedResult(
        passed=False,
        feedback=summarise_failures(faults, total, headline),
        # A file that cannot be imported is worse than any number of tests that run and fail.
        distance=len(faults) / total + len(faults.keys() & run.broken),
        details=details,
    )


def summarise_failures(failures: dict[str, str], total: int, headline: str = "") -> str:
    """Say which tests failed, and how. `failures` is keyed by test name."""
    headline = headline or f"{len(failures)} of {total} tests failed"
    files = {name.partition("::")[0] for name in failures}
    # Said once, their one file leaves more room for how they fail.
    if len(files) == 1 and all(".py::" in name for name in failures):
        headline = f"{headline} in {files.pop()}"
        failures = {name.partition("::")[2]: how for name, how in failures.items()}
    return format_failures(headline, [Failure(*failure) for failure in failures.items()])


def describe_symptom(details: Event) -> str:
    """Say how a test failed, leaving out what differs between runs or between drafts.

    Two drafts that fail a test in the same way therefore get the same text.
    """
    error = _ADDRESS.sub("", str(details.get("error", "It failed.")))
    lines = [line.strip() for line in error.removeprefix("AssertionError: ").splitlines()]
    where_lines = [line for line in lines if "where" in line[:_WHERE_COLUMNS]]
    explanations = [line[1:].strip() for line in where_lines]  # Each starts with a "+".
    symptom = " ".join(lines[:1] + explanations)
    if details.get("statement"):
        symptom = f"`{details['statement']}` gave: {symptom}"
    return clip(symptom, 450)


def describe_failure(details: Event) -> str:
    """Tell the writer how a test failed: its case, the symptom and the line that raised."""
    description = describe_symptom(details)
    if details.get("case"):
        description = f"with {details['case']}, {description}"
    if details.get("line"):
        cause = f", after {details['cause']}" if details.get("cause") else ""
        description += f" (raised at `{details['line']}`{cause})"
    return description
