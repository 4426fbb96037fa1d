"""Which files of a project the writer may change. The tests are the judge, so they are not its own."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path, PurePath

import regex

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.sandbox.project import Project

_TEST_FOLDER = lazy_pattern(
    r"(?i)(?:.*[_-])?tests?|tests?[_-].*|testdata|e2e|__(?:tests|mocks|snapshots)__"
)
_TEST_FILE = lazy_pattern(r"(?i:tests?(?:[_.-].*)?\.\w+|.*[_.-]tests?\.\w+|.*\.snap)|.*Tests?\.\w+")
# In Ruby and JavaScript a spec is a test. In Python it is a specification.
_SPEC = lazy_pattern(r"(?:.*/)?specs?/.*|.*[_.-]spec\.\w+")
_CODE_SUFFIX = lazy_pattern(r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|php)")
_EXPECTED = lazy_pattern(r"(?i)(?<![a-z])(?:expected|golden|goldens)(?![a-z])(?!.*\.(?:md|rst)$)")
_IMPORT = regex.compile(rb"(?m)^[ \t]*+(?:from|import) .*")
# These say how the checks run, or are loaded by Python or pytest without being imported.
_SETTINGS = lazy_pattern(
    r"conftest\.py|(?:pytest|tox|mypy)\.(?:ini|toml)|setup\.cfg|pyproject\.toml|noxfile\.py|ruff\.toml"
    r"|(?:site|user)customize(?:\.py)?|.*\.pth|.*\.(?:dist|egg)-info|_?pytest(?:\.py)?|pluggy(?:\.py)?"
    r"|package\.json|(?:jest|vitest|vite|karma|playwright|babel|ava)\.(?:conf|config|setup|workspace)\..*"
    r"|tsconfig.*\.json|(?i:(?:gnu)?makefile|justfile|rakefile)|Cargo\.toml|go\.mod|pom\.xml"
    r"|build\.gradle(?:\.kts)?|phpunit\.xml.*|reflection-graph\.toml"
    r"|\.(?:pytest|coveragerc|mocharc|nycrc|c8rc|rspec|babelrc).*"
)


def looks_like_a_test(path: PurePath) -> bool:
    """Whether a path, from the top of its project, is named as tests and their data usually are."""
    is_spec = path.suffix not in (".py", ".yaml", ".yml") and bool(_SPEC.fullmatch(path.as_posix()))
    is_expected = bool(_EXPECTED.search(path.as_posix())) and not _CODE_SUFFIX.fullmatch(
        path.suffix
    )
    return (
        _is_in_a_test_folder(path)
        or is_spec
        or is_expected
        or bool(_TEST_FILE.fullmatch(path.name))
    )


def _is_in_a_test_folder(path: PurePath) -> bool:
    return any(_TEST_FOLDER.fullmatch(folder) for folder in path.parent.parts)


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
        if not self._known_tests.isdisjoint([path, *path.parents]):
            return True
        name = path.relative_to(self.project.root)
        return looks_like_a_test(name) and (
            _is_in_a_test_folder(name) or not self._is_imported(path)
        )

    def _is_imported(self, path: Path) -> bool:
        """A module such as `test_client.py` that others import is code, whatever its name."""
        return path.suffix == ".py" and path.stem in self._imported_names

    @cached_property
    def _imported_names(self) -> set[str]:
        modules = (x for x in self.project.other_files if x.suffix == ".py" and x.is_file())
        lines = (line for path in modules for line in _IMPORT.findall(path.read_bytes()))
        return {name.decode() for line in lines for name in regex.findall(rb"\w+", line)}

    def is_settings(self, path: Path) -> bool:
        return any(map(_SETTINGS.fullmatch, path.relative_to(self.project.root).parts))

    def may_only_grow(self, path: Path) -> bool:
        """Whether it is one of the user's files of tests, to which the writer may add."""
        is_their_test = self.is_test(path) and path in self.project.other_files
        return is_their_test and not self.named and bool(_CODE_SUFFIX.fullmatch(path.suffix))

    def is_named(self, path: Path) -> bool:
        return any(path.is_relative_to(named) for named in self.named)

    def may_change(self, path: Path) -> bool:
        return self.objection(path) is None and not self.may_only_grow(path)

    def objection(self, path: Path) -> str | None:
        """Why the file may not change, as the rest of a sentence that begins with its name."""
        if path in self.project.generated:
            return "is written by a build, so it may not be changed."
        if self.named:
            return None if self.is_named(path) else f"may not be changed. {self.describe()}"
        if self.is_settings(path):
            return "says how the checks run, so it may not be changed or added."
        if self.is_test(path) and path in self.project.other_files and not self.may_only_grow(path):
            return "belongs to the tests, which may not be changed."
        return None

    def describe(self) -> str:
        """The rule, as the writer is told it."""
        if self.named:
            names = [self.name_of(path) + ("/" if path.is_dir() else "") for path in self.named]
            return f"Only these may be changed or created: {', '.join(names)}"
        return "Existing tests and the settings of the checks may not be changed. New tests may be added."
