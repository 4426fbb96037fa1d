"""Runs inside the sandbox, as a script: run pytest and report each test as a line of JSON.

An exit code or printed text proves nothing, since the code under test can make either.
The first argument is the draft's file. A project's own Python and pytest may be old.
"""

from __future__ import annotations

import inspect
import json
import os
import sys
import traceback
from collections.abc import Generator
from typing import Any

import pytest


def describe(error: BaseException) -> dict[str, Any]:
    while isinstance(error, pytest.Collector.CollectError) and error.__cause__:
        error = error.__cause__
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if f.filename.startswith(FOLDER) and "site-packages" not in f.filename]
    in_draft = [frame for frame in frames if frame.filename == DRAFT]
    before = frames[: frames.index(in_draft[0])] if in_draft else frames
    in_test = [frame for frame in own if frame in before]
    cause = error.__cause__ or error.__context__
    return {
        "cause": f"{type(cause).__name__}: {cause}"[:200] if cause and in_draft else "",
        "error": f"{type(error).__name__}: {error}"[:600].replace(FOLDER + os.sep, ""),
        "statement": (in_test[-1].line or "")[:300] if in_test else "",
        "line": (in_draft[-1].line or "")[:200] if in_draft else "",
        "missing": error.name if isinstance(error, ModuleNotFoundError) else None,
    }


def name_of(nodeid: str) -> str:
    return nodeid if ONE_OF_MANY else nodeid.partition("::")[2]


def case_of(item: pytest.Item) -> str:
    """The values of a parametrised test, which its name may not show."""
    values = getattr(getattr(item, "callspec", None), "params", {})
    return ", ".join(f"{name}={value!r}"[:200] for name, value in values.items())


def source_of(item: pytest.Item) -> str:
    try:
        return inspect.getsource(getattr(item, "function", None))[:2000]  # type: ignore[arg-type]
    except (OSError, TypeError):
        return ""


class Reporter:
    def __init__(self, channel: int) -> None:
        self.channel, self.failures = channel, 0

    def send(self, **event: Any) -> None:
        os.write(self.channel, json.dumps(event).encode() + b"\n")

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> None:
        config.option.numprocesses = 0  # the workers of xdist would not report here

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.send(collected=len(session.items))

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            self.send(broken=describe(call.excinfo.value), file=node.nodeid)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        self.send(started=name_of(item.nodeid)[:200], case=case_of(item))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, None]:
        report = (yield).get_result()
        details = describe(call.excinfo.value) if call.excinfo else {}
        dodged = report.skipped and details.get("line") and "Skipped" in details["error"][:8]
        dodged = dodged or (details.get("line") and details["error"].startswith("XFailed"))
        if call.when == "call" or not report.passed:
            outcome = "failed" if dodged else report.outcome
            if outcome == "failed":
                self.failures += 1
                details.update(
                    case=case_of(item), source=source_of(item) if self.failures < 9 else ""
                )
            self.send(test=name_of(item.nodeid), outcome=outcome, **details)

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self.send(finished=int(exitstatus))


if __name__ == "__main__":
    FOLDER = os.path.realpath(os.curdir)
    DRAFT, ONE_OF_MANY = os.path.realpath(sys.argv[1]), os.path.isdir(sys.argv[-1])  # noqa: PTH112
    if sys.argv[1] == "solution.py" or "__init__.py" not in os.listdir():  # noqa: PTH208
        sys.path.insert(0, FOLDER)
    reporter = Reporter(os.dup(1))
    os.dup2(2, 1)
    sys.exit(pytest.main(sys.argv[2:], plugins=[reporter]))
