"""Before any model call: could a change to the project's code make its tests pass here at all?"""

import logging

from reflection_graph.checks.pytest_events import has_tests
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.obstacles import GENERAL_ADVICE, find_obstacle
from reflection_graph.sandbox.result import clip_middle
from reflection_graph.subjects.projects.files import ProjectFiles
from reflection_graph.subjects.projects.runs import SuiteRun

logger = logging.getLogger("reflection_graph")
_MAX_ERRORS_EXAMINED = 50


def require_runnable(tests: str, run: SuiteRun, files: ProjectFiles) -> None:
    """Raise SetupError if no change to the project's code could make the tests pass here."""
    project = files.project
    stderr = run.result.stderr
    if "No module named 'pytest'" in stderr:
        raise SetupError(
            f"The check needs pytest. Install it: {project.python} -m pip install pytest"
        )
    errors = {name: str(details.get("error", "")) for name, details in run.errors.items()}
    if not has_tests(run.events):
        errors["pytest"] = stderr
    for name, error in list(errors.items())[:_MAX_ERRORS_EXAMINED]:
        if obstacle := find_obstacle(error, project):
            error = clip_middle(error.strip(), 300)
            raise SetupError(f"{tests} cannot pass here: {name} fails with {error}\n{obstacle}")
    for details in run.errors.values():
        _require_installed(tests, details.get("missing") or "", files)
    if run.result.limit:
        logger.warning(
            "%s was stopped on the project as it is: %s. If its code is not the cause, name fewer "
            "tests, or allow more time with --check-timeout.",
            tests,
            run.result.limit,
        )
    elif not has_tests(run.events) and "while loading conftest" not in stderr:
        if run.values_of("collected") and "ERROR: " not in stderr:
            raise SetupError(f"{tests} holds no test. Check the path.")
        raise SetupError(
            f"{tests} cannot run: {clip_middle(stderr.strip(), 400)}\n{GENERAL_ADVICE}"
        )
    elif set(run.outcomes.values()) == {"skipped"} and not run.errors:
        raise SetupError(f"Every test of {tests} is skipped. {GENERAL_ADVICE}")


def _require_installed(tests: str, module: str, files: ProjectFiles) -> None:
    """A missing package must not be written anew. A module of the project's own may be, or its import mended."""
    package = module.partition(".")[0]
    project = files.project
    own_names = {part for x in project.other_files for part in x.relative_to(project.root).parts}
    if not module or own_names & {package, f"{package}.py"}:
        return
    places = [root / name for root in project.import_roots for name in (package, f"{package}.py")]
    if not (files.scope.named and any(map(files.scope.may_change, places))):
        raise SetupError(
            f"{tests} cannot run: there is no module {package}. Install it for {project.python}. "
            "If it is to be written, name its file with --together."
        )
