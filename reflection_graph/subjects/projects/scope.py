"""Which files of a project the writer may change. The tests are the judge, so they are not its own."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath

import regex

from reflection_graph.documents.io.files import resolve_path
from reflection_graph.sandbox.listing import is_ignored
from reflection_graph.sandbox.project import Project
from reflection_graph.subjects.edits.protocol import EditError

_TEST_FOLDER = regex.compile(
    r"(?i)(?:.*[_-])?tests?|tests?[_-].*|testdata|e2e|__(?:tests|mocks|snapshots)__"
)
_TEST_FILE = regex.compile(
    r"(?i:tests?(?:[_.-].*)?\.\w+|.*[_.-]tests?\.\w+|.*\.snap)|.*Tests?\.\w+"
)
# In Ruby and JavaScript a spec is a test. In Python it is a specification.
_SPEC = regex.compile(r"(?:.*/)?specs?/.*|.*[_.-]spec\.\w+")
_CODE_SUFFIX = regex.compile(r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|php|sh)")
# These say how the checks run, or are loaded by Python or pytest without being imported.
_SETTINGS = regex.compile(
    r"conftest\.py|(?:pytest|tox|mypy)\.(?:ini|toml)|setup\.cfg|pyproject\.toml|noxfile\.py|ruff\.toml"
    r"|(?:site|user)customize(?:\.py)?|.*\.pth|.*\.(?:dist|egg)-info|_?pytest(?:\.py)?|pluggy(?:\.py)?"
    r"|package\.json|(?:jest|vitest|vite|karma|playwright|babel|ava)\.(?:conf|config|setup|workspace)\..*"
    r"|tsconfig.*\.json|(?i:(?:gnu)?makefile|justfile|rakefile)|Cargo\.toml|go\.mod|pom\.xml"
    r"|build\.gradle(?:\.kts)?|phpunit\.xml.*"
)
_MAX_PATH_CHARS = 500
_MAX_NAME_BYTES = 240


def looks_like_a_test(path: PurePath) -> bool:
    """Whether a path, from the top of its project, is named as tests and their data usually are."""
    in_test_folder = any(_TEST_FOLDER.fullmatch(folder) for folder in path.parent.parts)
    is_spec = path.suffix not in (".py", ".yaml", ".yml") and bool(_SPEC.fullmatch(path.as_posix()))
    return in_test_folder or is_spec or bool(_TEST_FILE.fullmatch(path.name))


class Scope:
    """`named` are the files and folders that the user gave. With none, it is the whole project."""

    def __init__(self, project: Project, named: Sequence[Path]) -> None:
        self.project = project
        self.named = named
        self.suffixes = {path.suffix for path in project.other_files} - {""}
        self._known_tests: set[Path] = set()  # files and folders, beside those that look the part

    def add_tests(self, paths: Iterable[Path]) -> None:
        self._known_tests.update(paths)

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.project.root).as_posix()

    def is_test(self, path: Path) -> bool:
        is_known = not self._known_tests.isdisjoint([path, *path.parents])
        return is_known or looks_like_a_test(path.relative_to(self.project.root))

    def is_test_code(self, path: Path) -> bool:
        return bool(_CODE_SUFFIX.fullmatch(path.suffix)) and self.is_test(path)

    def without_new_tests(self, contents: dict[Path, bytes]) -> dict[Path, bytes]:
        """The change as the user's tests meet it. A new test could patch the code for them."""
        return {x: y for x, y in contents.items() if self.named or not self.is_test_code(x)}

    def may_change(self, path: Path) -> bool:
        return self._objection(path) is None

    def require_changeable(self, path: Path) -> None:
        if objection := self._objection(path):
            raise EditError(f"{self.name_of(path)} {objection}")

    def _objection(self, path: Path) -> str | None:
        if self.named:
            is_named = any(path.is_relative_to(named) for named in self.named)
            return None if is_named else f"may not be changed. {self.describe()}"
        if any(map(_SETTINGS.fullmatch, path.relative_to(self.project.root).parts)):
            return "says how the checks run, so it may not be changed or added."
        if self.is_test(path) and path in self.project.other_files:
            return "belongs to the tests, which may not be changed. A new test goes in a new file."
        return None

    def describe(self) -> str:
        """The rule, as the writer is told it."""
        if self.named:
            names = [self.name_of(path) + ("/" if path.is_dir() else "") for path in self.named]
            return f"Only these may be changed or created: {', '.join(names)}"
        return "Existing tests and the settings of the checks may not be changed. New test files may be added."

    def locate(self, name: str) -> Path:
        """The path that the writer means. It is a file of the project's copy, or none exists there."""
        relative = PurePath(name.replace("\\", "/"))
        is_too_long = any(len(os.fsencode(part)) > _MAX_NAME_BYTES for part in relative.parts)
        if len(name) > _MAX_PATH_CHARS or is_too_long or not name.isprintable() or not name:
            raise EditError("A file's name is too long, or has characters that it may not have.")
        root = self.project.root
        candidates = [
            Path(os.path.normpath(x / relative)) for x in (root, self.project.working_folder)
        ]
        # It starts at the top, unless only the working folder has such a file, or the folder for it.
        path = max(candidates, key=lambda x: (x in self.project.other_files, x.parent.is_dir()))
        if not path.is_relative_to(root) or path == root:
            raise EditError(f"{name} lies outside the project.")
        if resolve_path(path) != path:
            raise EditError(f"{name} leads through a symbolic link.")
        if any(part.startswith(".") for part in path.relative_to(root).parts):
            raise EditError(f"{name} is hidden.")
        is_installed = self.project.is_installed(path) or "node_modules" in path.parts
        is_new = path not in self.project.other_files
        is_left_out = is_new and (path.exists() or is_ignored(root, path))
        if is_installed or is_left_out or any(folder.is_file() for folder in path.parents):
            raise EditError(
                f"{name} is no file of the project's own: it is installed, or git ignores it."
            )
        return path
