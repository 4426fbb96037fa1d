"""Our side of `pytest_runner.py`: the command that starts it, and what its events say of a draft.

That script's docstring lists the events and their keys.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import click
import regex

from reflection_graph.checks.base import CheckResult, DetailedResult
from reflection_graph.checks.failures import Failure, format_failures
from reflection_graph.documents.kinds.replies import find_json_objects
from reflection_graph.documents.text import clip
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.result import ProcessResult, clip_middle
from reflection_graph.sandbox.visibility import PYTHON

Event = dict[str, Any]

_PYTEST_OPTIONS = ["-q", "-s", "--tb=no", "--maxfail=0", "-p", "no:langsmith_plugin"]
# This runs the script that is its first argument. It first takes the working folder off the import
# path: if that folder is a package, a module in it such as types.py would hide Python's own.
_BOOTSTRAP = "import sys; sys.path.remove(''); exec(sys.argv.pop(1))"

# A draft's distance from passing is the share of tests that it fails, so at most 1. A draft that
# does not get through the tests ranks behind all of those.
_DISTANCE_STOPPED = 1.5
_DISTANCE_NOT_TESTED = 2

# This matches a sign in stderr that pytest could not start, as in "ERROR: file not found".
_STARTUP_ERROR = regex.compile(r"\b(ModuleNotFound|Syntax|Indentation)Error|ERROR: ")
# This matches the address in "<Cart object at 0x7f3a>".
_ADDRESS = regex.compile(r" at 0x\w+")
# pytest explains a value in a line such as "+  where 3 = add(1, 2)". The explanations of that
# line's own parts are indented further, so their "where" ends beyond this column.
_WHERE_COLUMNS = 9


def build_pytest_command(
    draft_path: str, target: str, options: Sequence[str] = (), python: str = PYTHON
) -> list[str]:
    """Build the command that runs the tests at `target` and reports them as events."""
    runner = [python, "-c", _BOOTSTRAP, _read_runner_source()]
    targets = [target] if target else []
    return [*runner, draft_path, *_PYTEST_OPTIONS, *options, *targets]


@cache
def _read_runner_source() -> str:
    return Path(__file__).with_name("pytest_runner.py").read_text(encoding="utf-8")


def parse_events(result: ProcessResult) -> list[Event]:
    """Parse the events that the runner printed, in their order."""
    events: list[Event] = []
    for line in result.stdout.splitlines():
        events.extend(find_json_objects(line))
    return events


def has_tests(events: list[Event]) -> bool:
    """Tell whether pytest found any tests. A test file that could not be imported counts."""
    return any(event.get("collected") or "broken" in event for event in events)


def judge_test_run(result: ProcessResult) -> CheckResult:
    """Turn a run of the tests into a verdict on the draft."""
    events = parse_events(result)
    latest: Event = {}  # This holds the last value that was reported for each key.
    for event in events:
        latest.update(event)

    if "broken" in latest:
        return _build_import_failure(describe_failure(latest["broken"]))
    if result.limit:
        feedback = f"The code was stopped {_describe_progress(latest)}: {result.limit}."
        return CheckResult(passed=False, feedback=feedback, distance=_DISTANCE_STOPPED)
    if not events and "while loading conftest" in result.stderr:
        return _build_import_failure(clip_middle(result.output, 600))

    reports = list_final_reports(events)
    total = latest.get("collected", 0)
    reported_tests = {report["test"] for report in reports}
    if "finished" not in latest or len(reported_tests) < total:
        feedback = f"The code ended the process {_describe_progress(latest)}. It must not exit."
        return CheckResult(passed=False, feedback=feedback, distance=_DISTANCE_NOT_TESTED)
    return _judge_finished_run(reports, total, exit_status=latest["finished"], stderr=result.stderr)


def list_final_reports(events: list[Event]) -> list[Event]:
    """List the outcomes of each test's last attempt. A plugin may run a failed test again."""
    reports_by_test: dict[str, list[Event]] = {}
    is_new_attempt = False
    for event in events:
        if "started" in event:
            is_new_attempt = True
        elif "outcome" in event:
            if is_new_attempt:
                reports_by_test.pop(event["test"], None)
            reports_by_test.setdefault(event["test"], []).append(event)
            is_new_attempt = False
    return [report for reports in reports_by_test.values() for report in reports]


def list_errors(result: ProcessResult) -> dict[str, str]:
    """Return the error of each test, or test file, that failed. It is keyed by that one's name."""
    events = parse_events(result)
    errors = {event["file"]: event["broken"]["error"] for event in events if "broken" in event}
    for report in list_final_reports(events):
        if report["outcome"] == "failed":
            errors[report["test"]] = report.get("error", "")
    if not has_tests(events):
        errors["pytest"] = result.stderr
    return errors


def _judge_finished_run(
    reports: list[Event], total: int, exit_status: int, stderr: str
) -> CheckResult:
    """Give the verdict on a run in which each of the `total` tests reported an outcome."""
    failed = {report["test"]: report for report in reports if report["outcome"] == "failed"}
    any_passed = any(report["outcome"] == "passed" for report in reports)
    if not failed and not any_passed:
        feedback = "No test ran: none was collected, or all were skipped."
        return CheckResult(passed=False, feedback=feedback, distance=_DISTANCE_NOT_TESTED)
    if not failed and exit_status != 0:
        # A plugin can fail the run, as when coverage is too low.
        feedback = f"No test failed, but pytest did: {click.unstyle(stderr).strip()[-500:]}"
        return CheckResult(passed=False, feedback=feedback, distance=0)
    descriptions = {test: describe_failure(report) for test, report in failed.items()}
    symptoms = {test: describe_symptom(report) for test, report in failed.items()}
    return DetailedResult(
        passed=not failed,
        feedback=summarise_failures(descriptions, total),
        distance=len(failed) / total,
        details={"failures": symptoms, "tests": total},
    )


def _build_import_failure(reason: str) -> CheckResult:
    return DetailedResult(
        passed=False,
        feedback=f"The code cannot be imported. {reason}",
        distance=_DISTANCE_NOT_TESTED,
        details={"import_failed": True},
    )


def require_runnable_tests(result: ProcessResult, path: str, fix: str) -> None:
    """Raise SetupError if the run shows a fault in the tests, so that no draft is blamed for it.

    `fix` is the advice to give if a module or a fixture is missing.
    """
    events = parse_events(result)
    for event in events:
        details = event.get("broken", event)
        error = details.get("error", "")
        if details.get("missing"):
            raise SetupError(f"{path} cannot run: {error}. {fix}")
        if error.startswith("FixtureLookupError"):
            raise SetupError(f"{path} cannot run: {event['test']} lacks a fixture. {fix}")
        if error.startswith(("SyntaxError", "IndentationError")):
            raise SetupError(f"{path} cannot run: {error}. Correct that first.")
    if _STARTUP_ERROR.search(result.stderr) and not has_tests(events):
        raise SetupError(f"{path} cannot run: {clip_middle(result.stderr.strip(), 400)}")


def summarise_failures(failures: dict[str, str], total: int) -> str:
    """Say which tests failed, and how. `failures` is keyed by test name."""
    headline = f"{len(failures)} of {total} tests failed"
    return format_failures(headline, [Failure(*failure) for failure in failures.items()])


def _describe_progress(latest: Event) -> str:
    """Say where an unfinished run had got to, as in "during test_sum, with n=3"."""
    if "started" not in latest:
        return "while it was imported"
    if latest["case"]:
        return f"during {latest['started']}, with {latest['case']}"
    return f"during {latest['started']}"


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
