"""Lists the files of a project that may be copied into the sandbox."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from reflection_graph.documents.io import git
from reflection_graph.documents.io.files import resolve_path
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.errors import SetupError
from reflection_graph.sandbox import vale
from reflection_graph.sandbox.generated import find_generated_files

# This matches the start of a tool's settings file, such as ".eslintrc.json". Any other hidden
# file may hold a secret.
_TOOL_SETTINGS = lazy_pattern(
    r"\.(?:pytest|coveragerc|ruff|mypy|flake8|pylintrc|editorconfig|gitignore|gitkeep|babelrc|swcrc"
    r"|eslint|prettier|mocharc|nycrc|c8rc|markdownlint|codespellrc|vale|rspec|rubocop|python-version)"
)
Suffixes = tuple[str, ...] | None


class UncopyableProjectError(SetupError):
    """The project is too large to copy, or git does not list its files."""


def list_files(root: Path, suffixes: Suffixes = None) -> Iterator[Path]:
    """Yield the files under `root`, except installed packages, hidden files and what git ignores.

    The hidden settings files of well-known tools are included, and so are submodules' files and
    Vale's styles. No file comes twice. With `suffixes`, a file that has another is left out.
    """
    listed = set()
    resolve_folder = cache(resolve_path)
    for path in _list_visible_files(root, suffixes):
        styles = vale.list_styles(path, root) if path.name in vale.SETTINGS_FILES else []
        for file in (path, *styles):
            # git still lists the files of a folder that has since become a link. To copy them
            # would be to read and write wherever it leads.
            is_behind_link = resolve_folder(file.parent) != file.parent
            if file not in listed and not is_behind_link:
                listed.add(file)
                yield file


def list_generated_files(root: Path) -> Iterator[Path]:
    """Yield the files under `root` that git ignores but a build wrote, such as `_version.py`."""
    for ignored in _list_with_git(root, "--others", "--ignored", "--directory"):
        with suppress(OSError):  # What cannot be read here could not be copied either.
            for file in find_generated_files(root / ignored):
                is_hidden = may_hold_secret(file.relative_to(root))
                if not is_hidden and resolve_path(file) == file:
                    yield file


def find_environments(folder: Path) -> list[Path]:
    """Find the virtual environments, and then conda's, that lie directly in `folder`."""
    signs = [*sorted(folder.glob("*/pyvenv.cfg")), *sorted(folder.glob("*/conda-meta"))]
    return [sign.parent for sign in signs]


def is_tool_settings(name: str) -> bool:
    """Tell whether a file of this name, such as "ruff.toml" or ".flake8", configures a tool."""
    visible_names = ("ruff.toml", "mypy.ini", *vale.SETTINGS_FILES)
    return name in visible_names or bool(_TOOL_SETTINGS.match(name))


def _list_visible_files(root: Path, suffixes: Suffixes) -> Iterator[Path]:
    for relative_path in _list_with_git(root, "--cached", "--others"):
        if suffixes and relative_path.suffix not in ("", *suffixes):  # a submodule has none
            continue
        if may_hold_secret(relative_path) or "node_modules" in relative_path.parts:
            continue
        path = root / relative_path
        if path.is_symlink() or path.is_file():
            yield path
        elif (path / ".git").exists():
            # git lists a submodule as one folder.
            yield from _list_visible_files(path, suffixes)


def may_hold_secret(relative_path: Path) -> bool:
    hidden_parts = [part for part in relative_path.parts if part.startswith(".")]
    return any(not _TOOL_SETTINGS.match(part) for part in hidden_parts)


def _list_with_git(root: Path, *selection: str) -> list[Path]:
    """List what these options of `git ls-files` select under `root`, as relative paths."""
    excluded = ["node_modules/", "__pycache__/", ".*/"]
    excluded += [f"/{environment.name}/" for environment in find_environments(root)]
    try:
        return git.list_files(root, *selection, *(f"--exclude={pattern}" for pattern in excluded))
    except git.GitError as error:
        raise UncopyableProjectError(str(error)) from None
