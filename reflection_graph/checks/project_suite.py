"""`pytest=` for a file in a project: its own tests, settings and Python."""

import os
from pathlib import Path

from reflection_graph.checks import pytest_events, surroundings
from reflection_graph.checks.base import Check
from reflection_graph.checks.probes import HOLLOW, JUNK, NOTHING, Unrelated, alike, ends
from reflection_graph.checks.pytest_events import events_of, found_tests, require_sound, verdict_of
from reflection_graph.errors import SetupError
from reflection_graph.prompts import joined
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.sandbox.supervision import ProcessResult
from reflection_graph.text import clip


def in_project(spec: str, value: str, sandbox: Sandbox) -> Check:
    sandbox.require()
    project, (path, colons, node) = Project(sandbox), value.partition("::")
    tests = Path(path).resolve()
    if not tests.is_relative_to(project.root):
        raise SetupError(f"{path} lies outside {project.root}. Run from a folder that holds both.")
    if tests == project.file:
        raise Unrelated(f"{path} cannot be its own test. Name the file that it tests.")
    if not any(file.is_relative_to(tests) for file in project.others):
        raise SetupError(
            f"{path} is not in the copy of the project: it is hidden, or git ignores it."
        )
    target = f"./{os.path.relpath(tests, project.folder)}{colons}{node}"
    argv = pytest_events.command(project.name, target, python=str(project.python))

    wrong = project.run(argv, HOLLOW if project.file.suffix == ".py" else JUNK)
    today = project.run(argv, project.current() or JUNK)
    _require_running(value, project, wrong, today)
    passes = verdict_of(wrong).passed and verdict_of(project.run(argv, NOTHING)).passed
    if passes or alike(wrong, today):
        raise Unrelated(
            f"The tests {value} do not depend on {project.name}: they "
            f"{'pass' if passes else 'fail in the same way'} when it is emptied. "
            "Name tests that use this file, and not another copy of it."
        )
    failing = _failing(today) if sandbox.in_place else ""
    files = [] if failing else _files(tests, project, [today, wrong])
    hints = joined(surroundings.of(project, files), failing)
    return Check(
        spec,
        lambda subject: verdict_of(project.run(argv, subject.draft)),
        kind="code",
        hints=hints,
        runs_tests=True,
    )


def _require_running(
    tests: str, project: Project, wrong: ProcessResult, today: ProcessResult
) -> None:
    """A fault is the tests' own if it shows whatever the file holds."""
    if "No module named 'pytest'" in wrong.stderr:
        raise SetupError(
            f"The check needs pytest. Install it: {project.python} -m pip install pytest"
        )
    fix = f"Install it for {project.python}, or check that git does not ignore it."
    try:
        require_sound(today, tests, fix)
    except SetupError:
        require_sound(wrong, tests, fix)
    events = events_of(wrong)
    if events and not found_tests(events):
        raise SetupError(f"{tests} holds no test. Check the path.")
    if not events and alike(wrong, today):
        raise SetupError(f"{tests} cannot run: {wrong.limit or ends(wrong.output, 400)}")


def _failing(ran: ProcessResult) -> str:
    """The first tests that fail, each with one of its cases."""
    cases: dict[str, str] = {}
    for event in events_of(ran):
        if source := event.get("source"):
            cases.setdefault(source.strip(), f"# with {event['case']}\n" if event["case"] else "")
    shown = joined(*(case + clip(source, 800) for source, case in list(cases.items())[:3]))
    return shown and f"These tests fail, and must pass:\n```python\n{shown}\n```"


def _files(tests: Path, project: Project, runs: list[ProcessResult]) -> list[Path]:
    """Of a folder, the test files that the draft makes a difference to."""
    if tests.is_file():
        return [tests]
    events = [e for ran in runs for e in events_of(ran) if "broken" in e or "error" in e]
    return surroundings.named_in(" ".join(e.get("file") or e["test"] for e in events), project)
