"""Recognises errors that the sandbox caused, and names the way out of each."""

import os
from contextlib import suppress
from pathlib import Path

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.sandbox.environment import PASSED_VARIABLES_SETTING
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.visibility import SHOWN_PATHS_SETTING

GENERAL_ADVICE = (
    "If this works in your shell, the sandbox may withhold something: name variables in "
    f"{PASSED_VARIABLES_SETTING} and files in {SHOWN_PATHS_SETTING}. Only --sandbox none has a network."
)

_NETWORK_ERROR = lazy_pattern(
    r"(?i)network is unreachable|failure in name resolution|name or service not known"
    r"|could not resolve host|connection refused|connect call failed|dns error"
    r"|\b(?:ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED)\b"
)
_MISSING_FILE_ERROR = lazy_pattern(r"(?i)no such file|not ?found|not exist|cannot find|ENOENT")
_MISSING_VARIABLE_ERROR = lazy_pattern(
    r"(?i)KeyError|environ|variable|not set|unset|undefined|missing|required"
)
_MISSING_MODULE = lazy_pattern(r"No module named '([\w.]+)'")
_VARIABLE_NAME = lazy_pattern(r"\b[A-Z][A-Z0-9_]{2,}\b")
_PATH = lazy_pattern(r"[\w.@+/-]{2,300}")
_MAX_PATHS_TRIED = 200


def find_obstacle(error: str, project: Project) -> str | None:
    """Say how the sandbox seems to have caused this error, and what to do. None if it did not."""
    if variable := _find_withheld_variable(error, project):
        return (
            f"The sandbox withholds the variable {variable}. If model-written code may read it, "
            f"set {PASSED_VARIABLES_SETTING}={variable}."
        )
    if path := _find_withheld_path(error, project):
        shown = os.path.relpath(path)
        return (
            f"The copy of the project lacks {shown}, as it is hidden or git ignores it. "
            f"If model-written code may read it, set {SHOWN_PATHS_SETTING}={shown}."
        )
    if project.sandbox.mode == "none":
        return None
    if _NETWORK_ERROR.search(error):
        return (
            "The sandbox has no network, and cannot reach this machine's servers. Install what is "
            "needed beforehand, name tests that need none, or pass --sandbox none."
        )
    if "read-only file system" in error.lower():
        return (
            "In the sandbox only /tmp and the copy of the project can be written, and not its "
            "installed packages. Write there, or pass --sandbox none."
        )
    return None


def _find_withheld_variable(error: str, project: Project) -> str | None:
    withheld = os.environ.keys() - project.variable_names
    for line in filter(_MISSING_VARIABLE_ERROR.search, error.splitlines()):
        for name in _VARIABLE_NAME.findall(line):
            if name in withheld:
                return str(name)
    return None


def _find_withheld_path(error: str, project: Project) -> Path | None:
    """Find a file of the project that the error misses, and that the copy does lack."""
    candidates = []
    if "not a git repository" in error:
        candidates.append(project.root / ".git")
    for module in _MISSING_MODULE.findall(error):
        file_name = module.replace(".", "/") + ".py"
        candidates += [folder / file_name for folder in project.import_roots]
    for line in filter(_MISSING_FILE_ERROR.search, error.splitlines()):
        words = [word for word in _PATH.findall(line) if "." in word or "/" in word]
        candidates += [project.working_folder / word for word in words]

    for candidate in candidates[:_MAX_PATHS_TRIED]:
        path = Path(os.path.normpath(candidate))
        with suppress(OSError):  # A word may be too long for a file's name.
            if path.is_relative_to(project.root) and path.exists() and not project.shows(path):
                return path
    return None
