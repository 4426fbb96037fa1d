"""How pytest is started, and what its reports say of a draft."""

from functools import cache
from pathlib import Path
from typing import Any

import regex

from reflection_graph.checks.base import CheckResult, DetailedResult
from reflection_graph.checks.probes import ends
from reflection_graph.errors import SetupError
from reflection_graph.kinds.replies import json_objects
from reflection_graph.sandbox.bubblewrap import PYTHON
from reflection_graph.sandbox.supervision import ProcessResult
from reflection_graph.text import clip

Event = dict[str, Any]
_OPTIONS = ["-q", "-s", "--tb=no", "--maxfail=0", "-p", "no:langsmith_plugin"]


@cache
def _runner() -> str:
    return Path(__file__).with_name("pytest_runner.py").read_text(encoding="utf-8")


def command(draft: str, *arguments: str, python: str = PYTHON) -> list[str]:
    """`draft` is the name of its file. The last argument names the tests."""
    # Within a package, a module such as types.py would hide Python's own.
    start = "import sys; sys.path.remove(''); exec(sys.argv.pop(1))"
    return [python, "-c", start, _runner(), draft, *_OPTIONS, *arguments]


def events_of(ran: ProcessResult) -> list[Event]:
    return [found for line in ran.stdout.splitlines() for found in json_objects(line)]


def found_tests(events: list[Event]) -> bool:
    """Also those that could not be imported."""
    return any(event.get("collected") or "broken" in event for event in events)


def _not_importable(reason: str) -> CheckResult:
    return DetailedResult(False, f"The code cannot be imported. {reason}", 2, import_failed=True)


def verdict_of(ran: ProcessResult) -> CheckResult:
    events = events_of(ran)
    last = {key: value for event in events for key, value in event.items()}
    if "broken" in last:
        return _not_importable(_account(last["broken"]))
    during = " while it was imported"
    if "started" in last:
        during = f" during {last['started']}" + (f", with {last['case']}" if last["case"] else "")
    if ran.limit:
        return CheckResult(False, f"The code was stopped{during}: {ran.limit}.", 1.5)
    results = [event for event in events if "outcome" in event]
    total = last.get("collected", 0)
    if not events and "while loading conftest" in ran.stderr:
        return _not_importable(ends(ran.output, 600))
    if "finished" not in last or len({event["test"] for event in results}) < total:
        return CheckResult(False, f"The code ended the process{during}. It must not exit.", 2)
    failures = {e["test"]: _account(e) for e in results if e["outcome"] == "failed"}
    if not (failures or any(event["outcome"] == "passed" for event in results)):
        return CheckResult(False, "No test ran: none was collected, or all were skipped.", 2)
    if last["finished"] and not failures:  # as when coverage is too low
        return CheckResult(False, f"No test failed, but pytest did: {ran.stderr.strip()[-500:]}", 0)
    ways = {e["test"]: _way(e) for e in results if e["outcome"] == "failed"}
    return DetailedResult(
        not failures, summary(failures, total), len(failures) / total, "", ways, total
    )


def require_sound(ran: ProcessResult, path: str, fix: str) -> None:
    """Find the faults of the tests themselves, so that none is blamed on a draft."""
    events = events_of(ran)
    for event in events:
        details = event.get("broken", event)
        if details.get("missing") or str(details.get("error")).startswith("FixtureLookupError"):
            cause = details["error"] if details["missing"] else f"{event['test']} lacks a fixture"
            raise SetupError(f"{path} cannot run: {cause}. {fix}")
        if regex.match("(Syntax|Indentation)Error", details.get("error", "")):
            raise SetupError(f"{path} cannot run: {details['error']}. Correct that first.")
    crashed = regex.search(r"\b(ModuleNotFound|Syntax|Indentation)Error|ERROR: ", ran.stderr)
    if crashed and not found_tests(events):
        raise SetupError(f"{path} cannot run: {ends(ran.stderr.strip(), 400)}")


def summary(failures: dict[str, str], total: int) -> str:
    shown = [f"{clip(test, 100)}: {account}" for test, account in list(failures.items())[:3]]
    return "\n".join([f"{len(failures)} of {total} tests failed.", *shown])


def _way(event: dict[str, Any]) -> str:
    """How a test failed, without what differs between runs or between solutions."""
    error = regex.sub(r" at 0x\w+", "", str(event.get("error", "It failed.")))
    lines = [line.strip() for line in error.removeprefix("AssertionError: ").splitlines()]
    error = " ".join(lines[:1] + [line[1:].strip() for line in lines if "where" in line[:9]])
    statement = event.get("statement")
    return clip(f"`{statement}` gave: {error}" if statement else error, 450)


def _account(event: dict[str, Any]) -> str:
    after = f", after {event['cause']}" if event.get("cause") else ""
    raised = f" (raised at `{event['line']}`{after})" if event.get("line") else ""
    return (f"with {event['case']}, " if event.get("case") else "") + _way(event) + raised
