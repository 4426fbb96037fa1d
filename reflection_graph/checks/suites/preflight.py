"""Before any model call: could a change to the project's code make its tests pass here at all?"""

import logging

from reflection_graph.checks.probes import (
    JUNK_PROBE,
    NONE_PROBE,
    RAISING_PROBE,
    UnrelatedTestsError,
    ended_alike,
)
from reflection_graph.checks.scope import Scope
from reflection_graph.checks.suites.named import NamedTests
from reflection_graph.checks.suites.outcomes import judge_run
from reflection_graph.checks.suites.runs import SuiteRun
from reflection_graph.checks.workspace import Contents
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.obstacles import GENERAL_ADVICE, find_obstacle
from reflection_graph.sandbox.result import clip_middle

logger = logging.getLogger("reflection_graph")
_MAX_ERRORS_EXAMINED = 50
# This matches a sign in stderr that pytest could not start, as in "ERROR: file not found".
_STARTUP_ERROR = lazy_pattern(r"\b(ModuleNotFound|Syntax|Indentation)Error|ERROR: ")


def require_runnable(tests: str, run: SuiteRun, scope: Scope) -> None:
    """Raise SetupError if no change to the project's code could make the tests pass here."""
    project = scope.project
    stderr = run.result.stderr
    if "No module named 'pytest'" in stderr:
        raise SetupError(
            f"The check needs pytest. Install it: {project.python} -m pip install pytest"
        )
    errors = {name: str(details.get("error", "")) for name, details in run.errors.items()}
    if not run.has_tests:
        errors["pytest"] = stderr
    for name, error in list(errors.items())[:_MAX_ERRORS_EXAMINED]:
        if obstacle := find_obstacle(error, project):
            error = clip_middle(error.strip(), 300)
            raise SetupError(f"{tests} cannot pass here: {name} fails with {error}\n{obstacle}")
    for details in run.errors.values():
        _require_installed(tests, details.get("missing") or "", scope)
    if run.result.limit:
        logger.warning(
            "%s was stopped on the code as it is: %s. If that is not the cause, name fewer "
            "tests, or allow more time with --check-timeout.",
            tests,
            run.result.limit,
        )
    elif not run.has_tests and "while loading conftest" not in stderr:
        if run.values_of("collected") and "ERROR: " not in stderr:
            raise SetupError(f"{tests} holds no test. Check the path.")
        raise SetupError(
            f"{tests} cannot run: {clip_middle(stderr.strip(), 400)}\n{GENERAL_ADVICE}"
        )
    elif set(run.outcomes.values()) == {"skipped"} and not run.errors:
        raise SetupError(f"Every test of {tests} is skipped. {GENERAL_ADVICE}")


def require_judgeable(named: NamedTests, contents: Contents) -> None:
    """Raise SetupError if the tests cannot run here either with a finished change or without it."""
    after = named.run(contents)
    if after.result.limit and named.before.result.limit:
        raise SetupError(
            f"{named.name} was stopped, with the change and without it: {after.result.limit}. "
            "Name fewer tests, or allow more time with --check-timeout."
        )
    if not (judge_run(after).passed or judge_run(named.before).passed):
        require_runnable(named.name, named.before, named.workspace.scope)


def _require_installed(tests: str, module: str, scope: Scope) -> None:
    """A missing package must not be written anew. A module of the project's own may be, or its import mended."""
    package = module.partition(".")[0]
    project = scope.project
    own_names = {part for x in project.other_files for part in x.relative_to(project.root).parts}
    if not module or own_names & {package, f"{package}.py"}:
        return
    places = [root / name for root in project.import_roots for name in (package, f"{package}.py")]
    if not (scope.named and any(map(scope.may_change, places))):
        raise SetupError(
            f"{tests} cannot run: there is no module {package}. Install it for {project.python}. "
            "If it is to be written, name its file with --together."
        )


def require_sound_tests(run: SuiteRun, tests: str, fix: str) -> None:
    """Raise SetupError if a run on a probe shows a fault in the tests, so that no draft is blamed for it.

    `fix` is the advice to give if a module or a fixture is missing.
    """
    for name, details in run.errors.items():
        error = details.get("error", "")
        if details.get("missing"):
            raise SetupError(f"{tests} cannot run: {error}. {fix}")
        if error.startswith("FixtureLookupError"):
            raise SetupError(f"{tests} cannot run: {name} lacks a fixture. {fix}")
        if error.startswith(("SyntaxError", "IndentationError")):
            raise SetupError(f"{tests} cannot run: {error}. Correct that first.")
    if _STARTUP_ERROR.search(run.result.stderr) and not run.has_tests:
        raise SetupError(f"{tests} cannot run: {clip_middle(run.result.stderr.strip(), 400)}")


def try_on_probes(named: NamedTests) -> SuiteRun:
    """Where one file is the draft, a probe in its place shows what depends on it. Return that run."""
    project = named.workspace.project
    probe = RAISING_PROBE if project.file.suffix == ".py" else JUNK_PROBE
    on_probe = named.run({project.file: probe.encode()})
    try:
        _require_ready(named, named.before)
    except SetupError as error:
        _require_ready(named, on_probe)
        if find_obstacle(str(error), project):  # A draft may be able to avoid it.
            logger.warning("%s", str(error).replace("cannot pass", "may not be able to pass", 1))
    _require_dependence(named, on_probe)
    return on_probe


def _require_ready(named: NamedTests, run: SuiteRun) -> None:
    scope = named.workspace.scope
    require_runnable(named.name, run, scope)
    fix = f"Install it for {scope.project.python}, or check that git does not ignore it."
    require_sound_tests(run, named.name, fix)


def _require_dependence(named: NamedTests, on_probe: SuiteRun) -> None:
    """Raise UnrelatedTestsError if the tests pass the probes, or treat one like the original."""
    project = named.workspace.project
    as_none = {project.file: NONE_PROBE.encode()}
    if judge_run(on_probe).passed and judge_run(named.run(as_none)).passed:
        outcome = "pass"
        advice = ""
    elif ended_alike(on_probe.result, named.before.result):
        outcome = "fail in the same way"
        advice = f"\n{clip(judge_run(named.before).feedback, 400)}\n{GENERAL_ADVICE}"
    else:
        return
    raise UnrelatedTestsError(
        f"The tests {named.name} do not depend on {project.draft_path}: they {outcome} when it is "
        f"emptied. Name tests that use this file, and not another copy of it.{advice}"
    )
