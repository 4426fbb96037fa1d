"""One run of pytest in the copy of a project, and what became of each test."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from reflection_graph.checks.pytest_events import (
    Event,
    build_pytest_command,
    list_final_reports,
    parse_events,
)
from reflection_graph.documents.io.activity import doing
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.result import ProcessResult


class SuiteRun:
    """What the events of a run say.

    Attributes:
        outcomes: "passed", "failed" or "skipped", by the test's full name.
        errors: The details of each failure, by the name of its test or of a file that was not imported.
        broken: The test files that could not be imported.
    """

    def __init__(self, result: ProcessResult) -> None:
        self.result = result
        self.events = parse_events(result)
        self.outcomes: dict[str, str] = {}
        self.errors: dict[str, Event] = {
            x["file"]: x["broken"] for x in self.events if "broken" in x
        }
        self.broken = set(self.errors)
        for report in list_final_reports(self.events):
            if self.outcomes.get(report["test"]) != "failed":  # a teardown may fail after a pass
                self.outcomes[report["test"]] = report["outcome"]
            if report["outcome"] == "failed":
                self.errors.setdefault(report["test"], report)

    @property
    def is_complete(self) -> bool:
        """Whether pytest came to its end, with an outcome for each test that it found."""
        collected = self.values_of("collected")
        has_all = bool(collected) and len(self.outcomes) >= collected[-1]
        return has_all and bool(self.values_of("finished")) and not self.result.limit

    def tests_that(self, outcome: str) -> list[str]:
        return [test for test, own in self.outcomes.items() if own == outcome]

    def values_of(self, key: str) -> list[Any]:
        return [event[key] for event in self.events if key in event]


def run_pytest(
    project: Project,
    contents: Mapping[Path, bytes],
    targets: Sequence[str],
    *,
    is_whole_suite: bool = False,
    only: Sequence[str] | None = None,
    passed: Sequence[str] = (),
    failing: Sequence[str] = (),
    seconds: float = 0.0,
) -> SuiteRun:
    """Run the targets with these files changed. The last four arguments are keys of `pytest_plan`'s."""
    options = ["--continue-on-collection-errors", *targets]
    if not is_whole_suite:
        options.insert(0, "--part-of-suite")
    argv = build_pytest_command("", "", options, python=str(project.python))
    root = os.path.relpath(project.root, project.working_folder)
    plan = {"root": root, "only": only, "passed": passed, "failing": failing, "seconds": seconds}
    stdin = json.dumps({"source": _read_plugin_source(), "plan": plan}).encode()
    with doing("running all tests" if is_whole_suite else "running tests"):
        return SuiteRun(project.run_with(argv, contents, stdin))


def as_target(path: Path, project: Project) -> str:
    return f"./{os.path.relpath(path, project.working_folder)}"


@cache
def _read_plugin_source() -> str:
    return Path(__file__).with_name("pytest_plan.py").read_text(encoding="utf-8")
