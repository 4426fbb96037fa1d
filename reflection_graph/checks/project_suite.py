"""The check `pytest=` for a file in a project, run with the project's own settings and Python."""

import logging
import os
from pathlib import Path

import regex

from reflection_graph.checks.base import Check
from reflection_graph.checks.diagnostics import get_content
from reflection_graph.checks.probes import (
    JUNK_PROBE,
    NONE_PROBE,
    RAISING_PROBE,
    UnrelatedTestsError,
    ended_alike,
)
from reflection_graph.checks.pytest_events import (
    build_pytest_command,
    has_tests,
    judge_test_run,
    list_errors,
    parse_events,
    require_runnable_tests,
)
from reflection_graph.checks.surroundings import describe_surroundings, find_mentioned_tests
from reflection_graph.documents.text import clip
from reflection_graph.errors import SetupError
from reflection_graph.prompts import joined
from reflection_graph.sandbox.obstacles import GENERAL_ADVICE, find_obstacle
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.result import ProcessResult, clip_middle
from reflection_graph.sandbox.scratch import Sandbox

logger = logging.getLogger("reflection_graph")

_MAX_FAILING_TESTS_SHOWN = 3
_MAX_CHARS_PER_TEST = 800
_MAX_ERRORS_EXAMINED = 50
_CRASH_LINE = regex.compile(r"(?m)^INTERNALERROR>.*")


def build_project_check(spec: str, tests: str, sandbox: Sandbox) -> Check:
    """Build a check that runs `tests` in a copy of the project around `sandbox.file`.

    The tests are first tried on a probe and on the original file. Raises SetupError if they
    cannot run, and UnrelatedTestsError if the file makes no difference to them.
    """
    sandbox.require()
    project = Project(sandbox)
    path, separator, test_name = tests.partition("::")
    tests_path = locate_tests(sandbox.folder / path, project)
    target = f"./{os.path.relpath(tests_path, project.working_folder)}{separator}{test_name}"
    options = [] if is_whole_suite(tests_path, project) else ["--part-of-suite"]
    argv = build_pytest_command(project.draft_path, target, options, python=str(project.python))

    probe = RAISING_PROBE if project.file.suffix == ".py" else JUNK_PROBE
    on_probe = project.run(argv, probe)
    on_original = project.run(argv, project.read_original() or JUNK_PROBE)
    _report_obstacles(tests, project, on_probe, on_original)
    _require_tests_run(tests, project, on_probe, on_original)
    _require_dependence(tests, project, argv, on_probe, on_original)

    return Check(
        spec,
        lambda check_input: judge_test_run(project.run(argv, get_content(check_input))),
        kind="code",
        hints=_write_hints(tests_path, project, on_probe, on_original),
        runs_tests=True,
        find_secrets=project.find_secrets,
    )


def locate_tests(path: Path, project: Project) -> Path:
    """Resolve the path of the tests, and raise SetupError if the project's copy would lack them."""
    tests_path = path.resolve()
    if not tests_path.is_relative_to(project.root):
        raise SetupError(f"{path} lies outside {project.root}. Run from a folder that holds both.")
    has_other_files = any(file.is_relative_to(tests_path) for file in project.other_files)
    if not has_other_files and project.file.is_file() and project.file.is_relative_to(tests_path):
        raise UnrelatedTestsError(
            f"{project.draft_path} cannot be its own test. Name the file that it tests, or change "
            "both as one with `fix --together`."
        )
    if not has_other_files:
        raise SetupError(
            f"{path} is not in the copy of the project: it is hidden, or git ignores it."
        )
    return tests_path


def is_whole_suite(tests_path: Path, project: Project) -> bool:
    """Tell whether the path is a folder that holds all the test files of the project."""
    test_files = [
        file for file in project.other_files if file.match("test_*.py") or file.match("*_test.py")
    ]
    return tests_path.is_dir() and all(file.is_relative_to(tests_path) for file in test_files)


def _report_obstacles(
    tests: str, project: Project, on_probe: ProcessResult, on_original: ProcessResult
) -> None:
    """Raise SetupError if the sandbox fails a test whatever the file holds.

    If the error goes away with the probe, a draft may be able to avoid it, so it is only a warning.
    """
    probe_errors = list_errors(on_probe)
    warnings = []
    for name, error in list(list_errors(on_original).items())[:_MAX_ERRORS_EXAMINED]:
        obstacle = find_obstacle(error, project)
        if not obstacle:
            continue
        message = f"{name} fails with {clip_middle(error.strip(), 300)}\n{obstacle}"
        if find_obstacle(probe_errors.get(name, ""), project) == obstacle:
            raise SetupError(f"{tests} cannot pass here: {message}")
        warnings.append(message)
    if warnings:
        logger.warning("%s may not be able to pass here: %s", tests, warnings[0])
    if on_original.limit:
        logger.warning(
            "%s was stopped on the file as it is: %s. If the file is not the cause, name fewer "
            "tests, or allow more time with --check-timeout.",
            tests,
            on_original.limit,
        )


def _require_tests_run(
    tests: str, project: Project, on_probe: ProcessResult, on_original: ProcessResult
) -> None:
    """Raise SetupError if pytest is missing, finds no test, or breaks whatever the file holds."""
    if "No module named 'pytest'" in on_probe.stderr:
        raise SetupError(
            f"The check needs pytest. Install it: {project.python} -m pip install pytest"
        )
    fix = f"Install it for {project.python}, or check that git does not ignore it."
    try:
        require_runnable_tests(on_original, tests, fix)
    except SetupError:
        # The original file may be the cause. The tests are at fault only if the probe breaks too.
        require_runnable_tests(on_probe, tests, fix)
    events = parse_events(on_probe)
    if events and not has_tests(events):
        raise SetupError(f"{tests} holds no test. Check the path.")
    if _skips_every_test(on_original) and _skips_every_test(on_probe):
        raise SetupError(f"Every test of {tests} is skipped. {GENERAL_ADVICE}")
    if not events and (ended_alike(on_probe, on_original) or _crashed_alike(on_probe, on_original)):
        reason = on_probe.limit or clip_middle(on_probe.output, 400)
        raise SetupError(f"{tests} cannot run: {reason}\n{GENERAL_ADVICE}")


def _crashed_alike(first: ProcessResult, second: ProcessResult) -> bool:
    """Tell whether pytest itself, or a plugin, ended both runs with the same error."""
    first_crash = _CRASH_LINE.findall(first.stderr)
    return bool(first_crash) and first_crash == _CRASH_LINE.findall(second.stderr)


def _skips_every_test(result: ProcessResult) -> bool:
    events = parse_events(result)
    outcomes = {event["outcome"] for event in events if "outcome" in event}
    return outcomes == {"skipped"}


def _require_dependence(
    tests: str,
    project: Project,
    argv: list[str],
    on_probe: ProcessResult,
    on_original: ProcessResult,
) -> None:
    """Raise UnrelatedTestsError if the tests pass the probes, or treat one like the original."""
    if judge_test_run(on_probe).passed and judge_test_run(project.run(argv, NONE_PROBE)).passed:
        outcome = "pass"
        advice = ""
    elif ended_alike(on_probe, on_original):
        outcome = "fail in the same way"
        advice = f"\n{clip(judge_test_run(on_original).feedback, 400)}\n{GENERAL_ADVICE}"
    else:
        return
    raise UnrelatedTestsError(
        f"The tests {tests} do not depend on {project.draft_path}: they {outcome} when it is "
        f"emptied. Name tests that use this file, and not another copy of it.{advice}"
    )


def _write_hints(
    tests_path: Path, project: Project, on_probe: ProcessResult, on_original: ProcessResult
) -> str:
    """Show the writer the file's imports, and its failing tests or else whole test files."""
    if project.sandbox.in_place:
        failing_tests = _format_failing_tests(on_original)
        if failing_tests:
            return joined(describe_surroundings(project), failing_tests)
    test_files = _find_relevant_test_files(tests_path, project, [on_original, on_probe])
    return describe_surroundings(project, test_files)


def _format_failing_tests(result: ProcessResult) -> str:
    """Show the source of the first tests that failed, or return "" if none did.

    A parametrised test is shown once, under a comment that gives the first case that it failed.
    """
    case_by_source: dict[str, str] = {}
    for event in parse_events(result):
        if event.get("source"):
            case_by_source.setdefault(event["source"].strip(), event["case"])

    snippets = []
    for source, case in list(case_by_source.items())[:_MAX_FAILING_TESTS_SHOWN]:
        comment = f"# with {case}\n" if case else ""
        snippets.append(comment + clip(source, _MAX_CHARS_PER_TEST))
    code = joined(*snippets)
    if not code:
        return ""
    return f"These tests fail, and must pass:\n```python\n{code}\n```"


def _find_relevant_test_files(
    tests_path: Path, project: Project, results: list[ProcessResult]
) -> list[Path]:
    """Return the named test file or, for a folder, those that had errors in `results`."""
    if tests_path.is_file():
        return [tests_path]
    locations = []
    for result in results:
        for event in parse_events(result):
            if "broken" in event or "error" in event:
                locations.append(event.get("file") or event["test"])
    return find_mentioned_tests(" ".join(locations), project)
