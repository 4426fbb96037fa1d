"""Finds the project around a file: its root, its Python and its installed packages.

Several functions take `ancestors`. These are the folders from the file up to the project's root,
followed by any others from the working folder up to the root. A nested project keeps its
settings and packages in one of them.
"""

import os
import sys
from pathlib import Path

from reflection_graph.errors import SetupError
from reflection_graph.sandbox.listing import find_environments, is_tool_settings
from reflection_graph.sandbox.visibility import PYTHON, contains_home

# A folder with one of these files is the top of a project.
_MARKER_FILES = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
    "package.json",
    "go.mod",
    "Cargo.toml",
    "pom.xml",
    "Gemfile",
]


class NoProjectError(SetupError):
    """The file lies in no project, so a check that runs without one misses no settings."""


def find_root(file: Path, current_folder: Path) -> Path:
    """Find the root of the project that holds `file`. It is never the home folder, or above it.

    The root is the git repository, if there is one. Otherwise it is the nearest folder with a
    marker file, or else the file's own folder; but if the current folder contains that one, the
    current folder is the root.
    """
    candidates = [folder for folder in file.parents if not contains_home(folder)]
    if not candidates:
        raise NoProjectError(
            f"{file} lies in no project. Move it and its tests to a folder of their own."
        )
    for folder in candidates:
        if (folder / ".git").exists():
            return folder
    marked_folders = (folder for folder in candidates if has_marker_file(folder))
    nearest = next(marked_folders, candidates[0])
    if current_folder in candidates and nearest.is_relative_to(current_folder):
        return current_folder
    return nearest


def list_ancestors(file: Path, working_folder: Path, root: Path) -> list[Path]:
    """List the folders from `file` up to `root`, and then from `working_folder` up, each once."""
    folders = dict.fromkeys([*file.parents, working_folder, *working_folder.parents])
    return [folder for folder in folders if folder.is_relative_to(root)]


def has_sign_of_project(ancestors: list[Path]) -> bool:
    """Tell a project from a mere folder of files: it has a repository, a marker file or settings."""
    for folder in ancestors:
        if (folder / ".git").exists() or has_marker_file(folder):
            return True
        if any(is_tool_settings(entry.name) for entry in folder.iterdir() if entry.is_file()):
            return True
    return False


def find_python(ancestors: list[Path]) -> Path:
    """Find the Python of the nearest environment, else of the active one, else our own."""
    environments = []
    for folder in ancestors:
        environments += find_environments(folder)
    environments += _find_active_environments()
    for environment in environments:
        python = environment / "bin/python"
        if python.exists():
            return python
    return Path(PYTHON)


def _find_active_environments() -> list[Path]:
    """List the active virtual environment and conda environment, in the order of PATH."""
    names = ["VIRTUAL_ENV", "CONDA_PREFIX"]
    active = {name: Path(os.environ[name]) for name in names if os.environ.get(name)}
    # conda activates `base` in every shell, so that alone does not make it the project's.
    is_in_base = "CONDA_PREFIX" in active and os.environ.get("CONDA_DEFAULT_ENV") == "base"
    if is_in_base and not (active["CONDA_PREFIX"] / "bin/pytest").exists():
        del active["CONDA_PREFIX"]
    search_path = [Path(folder) for folder in os.get_exec_path()]

    def position(environment: Path) -> int:
        programs = environment / "bin"
        return search_path.index(programs) if programs in search_path else len(search_path)

    return sorted(active.values(), key=position)


def find_package_folders(root: Path, ancestors: list[Path], python: Path) -> list[Path]:
    """Find the virtual environments in use and the `node_modules` that lie inside the project."""
    environments = {Path(sys.prefix).resolve(), python.parents[1]}
    folders = [environment for environment in environments if environment.is_relative_to(root)]
    for ancestor in ancestors:
        node_modules = ancestor / "node_modules"
        if node_modules.is_dir():
            folders.append(node_modules)
    return folders


def find_import_roots(root: Path, working_folder: Path, ancestors: list[Path]) -> list[Path]:
    """Find the folders that the project's Python modules are imported from, nearest first."""
    import_roots = []
    for ancestor in ancestors:
        is_project_top = ancestor in (root, working_folder) or has_marker_file(ancestor)
        if not is_project_top:
            continue
        for folder in (ancestor / "src", ancestor):
            if folder.is_dir() and not _is_python_package(folder):
                import_roots.append(folder)
    return import_roots


def has_marker_file(folder: Path) -> bool:
    return any((folder / name).exists() for name in _MARKER_FILES)


def _is_python_package(folder: Path) -> bool:
    return (folder / "__init__.py").exists()
