"""`pytest=FILE`: run a test file against the draft, which it imports as `solution`."""

import ast
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import regex

from reflection_graph.checks.base import Check, CheckResult, Finding
from reflection_graph.checks.code import SOLUTION, python_tool
from reflection_graph.checks.sandbox import Ran, Sandbox, too_wide
from reflection_graph.errors import SetupError
from reflection_graph.io.files import read_text
from reflection_graph.kinds.replies import json_objects
from reflection_graph.text import clip

SHOWN_CHARS = 2500  # of the test file, to the generator
CROWDED = 200
EMPTY_STUB = """\
def __getattr__(name):
    if name.startswith("__"):
        raise AttributeError(name)
    return lambda *args, **kwargs: None
"""
_CODING = regex.compile(r"\A(?:.*\n)??[ \t]*#.*?coding[:=][ \t]*\K[-\w.]+")
_OPTIONS = ["-q", "-s", "--tb=no", "-o", "verbosity_assertions=1", "--rootdir=."]
_OPTIONS += ["-p", "no:cacheprovider", "-p", "no:langsmith_plugin"]


@cache
def _runner() -> str:
    return Path(__file__).with_name("pytest_runner.py").read_text(encoding="utf-8")


class Suite(NamedTuple):
    """The source of a test file, with the neighbours that it may use."""

    source: str
    sandbox: Sandbox
    name: str = "test_it.py"
    shown: Sequence[Path] = ()

    def events(self, draft: str, *options: str) -> tuple[list[dict[str, Any]], Ran]:
        alias = "import sys, solution\nsys.modules[__name__] = solution\n"
        source = _CODING.sub("utf-8", self.source)  # as the sandbox writes it
        files = {f"{self.sandbox.module}.py": alias, SOLUTION: draft, self.name: source}
        argv = [sys.executable, "-c", _runner(), *_OPTIONS, *options, self.name]
        ran = self.sandbox.run(argv, files, self.shown)
        return [found for line in ran.stdout.splitlines() for found in json_objects(line)], ran

    def judge(self, draft: str) -> CheckResult:
        events, ran = self.events(draft)
        last = {key: value for event in events for key, value in event.items()}
        if "broken" in last:
            return CheckResult(False, "The code cannot be imported. " + _account(last["broken"]), 2)
        during = f" during {last['started']}" if "started" in last else " while it was imported"
        if ran.limit:
            return CheckResult(False, f"The code was stopped{during}: {ran.limit}.", 1.5)
        results = [event for event in events if "outcome" in event]
        total = last.get("collected", 0)
        if "finished" not in last or len({event["test"] for event in results}) < total:
            return CheckResult(False, f"The code ended the process{during}. It must not exit.", 2)
        failures = {e["test"]: _account(e) for e in results if e["outcome"] == "failed"}
        if failures or any(event["outcome"] == "passed" for event in results):
            ways = {e["test"]: _way(e) for e in results if e["outcome"] == "failed"}
            passed = not failures and last["finished"] == 0
            return Finding(passed, summary(failures, total), len(failures) / total, "", ways, total)
        return CheckResult(False, "No test ran: none was collected, or all were skipped.", 2)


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
    return _way(event) + (f" (raised at `{event['line']}`{after})" if event.get("line") else "")


def _neighbours(file: Path, source: str) -> list[Path]:
    """What lies beside the test, without hidden files and links that lead away."""
    folder = file.parent
    entries = [
        entry
        for entry in folder.iterdir()
        if not entry.name.startswith((".", "__"))
        and entry.resolve().is_relative_to(folder)
        and (entry.is_file() or entry.is_dir())
    ]
    if too_wide(folder) or len(entries) > CROWDED:
        named = set(regex.findall(r"[\w.-]+", source)) | {"conftest.py"}
        named |= {f"{word}.py" for word in regex.findall(r"\w+", source)}
        return [entry for entry in entries if entry.name in named and not too_wide(entry)]
    return entries


def pytest_file(spec: str, path: str, sandbox: Sandbox) -> Check:
    source, file = read_text(path), Path(path).resolve()
    if file.suffix.lower() != ".py" or file.stem in ("solution", sandbox.module):
        raise SetupError(f"The test file {path} needs another name, such as test_it.py.")
    try:
        ast.parse(source)
    except SyntaxError as error:
        raise SetupError(
            f"The test file {path} has a syntax error in line {error.lineno}: {error.msg}."
        ) from None
    python_tool("pytest", sandbox)
    suite = Suite(source, sandbox, f"{file.stem}.py", _neighbours(file, source))
    _require_usable(suite, path)
    check = Check(spec, lambda it: suite.judge(it.draft), kind="code", context=showing(suite))
    return replace(check, paths=(path,), runs_tests=True)


def showing(suite: Suite) -> str:
    """The tests, for the generator. A small model would copy their import of its own module."""
    own_import = rf"(?m)^from (?:solution|{suite.sandbox.module}) import ([\w, ]+?) *\n"
    names = ", ".join(regex.findall(own_import, suite.source))
    shown = clip(regex.sub(own_import, "", suite.source).strip(), SHOWN_CHARS)
    lead = f"Define {names} so that" if names else "Write the module `solution` so that"
    return f"{lead} these tests pass:\n```python\n{shown}\n```"


def _require_usable(suite: Suite, path: str) -> None:
    """Find the faults of the test file itself, so that none is blamed on a draft."""
    shared = [read_text(p) for p in suite.shown if p.name == "conftest.py" and p.stat().st_size]
    sources = "\n".join([suite.source, *shared])
    if not regex.search(rf"\b(solution|{suite.sandbox.module})\b", sources):
        raise SetupError(f"{path} never uses the draft. Import it with `from solution import ...`.")
    events, ran = suite.events(EMPTY_STUB, "--setup-plan")
    for event in events:
        details = event.get("broken", event)
        if details.get("missing") or str(details.get("error")).startswith("FixtureLookupError"):
            cause = details["error"] if details["missing"] else f"{event['test']} lacks a fixture"
            raise SetupError(f"{path} cannot run: {cause}. Install it, or put it beside the test.")
    crashed = regex.search(r"\b(ModuleNotFound|Syntax|Indentation)Error|ERROR: ", ran.stderr)
    if crashed and not events:
        raise SetupError(f"{path} cannot run: {clip(ran.stderr.strip(), 400)}")
