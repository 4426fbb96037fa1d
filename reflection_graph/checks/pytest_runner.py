"""Runs inside the sandbox, as a script: run pytest and report each test as a line of JSON.

An exit code or printed text proves nothing, since the code under test can make either.
"""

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
    in_draft = [frame for frame in frames if frame.filename.endswith(os.sep + "solution.py")]
    in_test = [f for f in frames if f.filename.startswith(FOLDER) and f not in in_draft]
    cause = error.__cause__ or error.__context__
    return {
        "cause": f"{type(cause).__name__}: {cause}"[:200] if cause and in_draft else "",
        "error": f"{type(error).__name__}: {error}"[:600].replace(FOLDER + os.sep, ""),
        "statement": (in_test[-1].line or "")[:300] if in_test else "",
        "line": (in_draft[-1].line or "")[:200] if in_draft else "",
        "missing": error.name if isinstance(error, ModuleNotFoundError) else None,
    }


class Reporter:
    def __init__(self, channel: int) -> None:
        self.channel = channel

    def send(self, **event: Any) -> None:
        os.write(self.channel, json.dumps(event).encode() + b"\n")

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        self.send(collected=len(session.items))

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if call.when == "collect" and call.excinfo:
            self.send(broken=describe(call.excinfo.value))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.send(started=nodeid.partition("::")[2][:200])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        details = describe(call.excinfo.value) if call.excinfo else {}
        dodged = report.skipped and details.get("line") and "Skipped" in details["error"][:8]
        dodged = dodged or (details.get("line") and details["error"].startswith("XFailed"))
        if call.when == "call" or not report.passed:
            outcome = "failed" if dodged else report.outcome
            self.send(test=item.nodeid.partition("::")[2], outcome=outcome, **details)
        return report

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self.send(finished=int(exitstatus))


if __name__ == "__main__":
    FOLDER = os.path.realpath(os.curdir)
    sys.path.insert(0, FOLDER)
    reporter = Reporter(os.dup(1))
    os.dup2(2, 1)
    sys.exit(pytest.main(sys.argv[1:], plugins=[reporter]))
