"""The files of a project that a draft may change. Tests, linters and commands all run in one."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path
from typing import Any, TypeVar

from reflection_graph.checks.base import PASS, Check, CheckInput, CheckResult, DetailedResult
from reflection_graph.checks.diagnostics import get_content
from reflection_graph.checks.scope import Scope
from reflection_graph.documents.io.cores import count_usable_cores
from reflection_graph.sandbox.discovery import NoProjectError
from reflection_graph.sandbox.listing import Suffixes
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.result import ProcessResult
from reflection_graph.sandbox.scratch import Sandbox, declare_utf8

Contents = Mapping[
    Path, bytes | None
]  # of the files that differ from the base; None if one is gone
Files = Mapping[Path, CheckInput]


Results = Mapping[Path, CheckResult]
OnBase = Callable[[], Results]
T = TypeVar("T")
MOST_LINES_LISTED = 20


class Workspace(ABC):
    """Its base is the project as it stands, unless a subclass says otherwise."""

    finished_change: Contents | None = None  # somebody else's, if that is the only draft

    def __init__(self, scope: Scope, task: str = "") -> None:
        self.task = task  # the user's own, if they gave one
        self.scope = scope
        self.project = scope.project
        self._results: dict[object, ProcessResult] = {}

    @abstractmethod
    def contents(self, subject: CheckInput) -> Contents:
        """What the draft would write."""

    @abstractmethod
    def files(self, subject: CheckInput) -> Files:
        """Each text file that the user has named or the draft changes, as a draft of its own."""

    def in_base(self, path: Path) -> bytes | None:
        return path.read_bytes() if path.is_file() else None

    def over_the_disk(self, contents: Contents) -> Contents:
        """What makes a copy of the project into the base with these contents."""
        return contents

    def is_judge(self, path: Path) -> bool:
        """Whether the file is a test, or says how the tests run."""
        return self.scope.is_test(path) or self.scope.is_settings(path)

    def sum_up(self, files: Files, results: Results, on_base: OnBase = dict) -> CheckResult:
        """The verdict on the draft, from those on its files. `on_base` may give theirs as they were."""
        failures = {path: result for path, result in results.items() if not result.passed}
        if not failures:
            return PASS
        lines = []
        for path, failure in failures.items():
            text = files[path].draft
            numbers = [text.count("\n", 0, x) + 1 for x, _ in failure.spans[:MOST_LINES_LISTED]]
            place = "".join(f", line {number}" for number in dict.fromkeys(numbers))
            lines.append(f"{self.scope.name_of(path)}{place}: {failure.feedback}")
        distance = sum(failure.distance for failure in failures.values())
        by_file = {self.scope.name_of(path): failure for path, failure in failures.items()}
        return DetailedResult(False, "\n".join(lines), distance, by_file=by_file)

    @property
    def first_file(self) -> Path:
        """One that the user has named, to try a command on."""
        return min(filter(self.scope.is_named, self.project.other_files), default=self.project.file)

    def check(self, spec: str, run: Callable[[CheckInput], CheckResult], **fields: Any) -> Check:
        return Check(spec, run, kind="code", find_secrets=self.project.find_secrets, **fields)

    def argument_for(self, path: Path) -> str:
        """The path from where programs run, in a form that they cannot take for an option."""
        relative = os.path.relpath(path, self.project.working_folder)
        return f"./{relative}" if relative.startswith("-") else relative

    def run(
        self,
        argv: list[str],
        contents: Contents,
        stdin: bytes = b"",
        outside_files: Sequence[Path] = (),
        time_limits: int = 1,
    ) -> ProcessResult:
        """Run a program in a copy of the project. None runs twice on the same files."""
        key = tuple(argv), frozenset(contents.items()), stdin, time_limits
        if key not in self._results:
            project = self.project.with_time_limit(time_limits * self.project.sandbox.seconds)
            self._results[key] = project.run(
                argv, self.over_the_disk(contents), stdin, outside_files
            )
        return self._results[key]

    def side_by_side(self, *runs: Callable[[], T]) -> list[T]:
        """Make these runs on the cores that there are. Only a sandbox keeps them apart."""
        is_alone = self.project.sandbox.mode == "none" or count_usable_cores() == 1
        with ThreadPoolExecutor(1 if is_alone else len(runs)) as pool:
            futures = [pool.submit(copy_context().run, run) for run in runs]
            return [future.result() for future in futures]


class OneFile(Workspace):
    """The draft is the text of `sandbox.file`, which need not exist yet."""

    def __init__(self, sandbox: Sandbox, suffixes: Suffixes = None) -> None:
        project = Project(sandbox, suffixes)
        super().__init__(Scope(project, [project.file]))
        self.original = project.file.read_bytes() if project.file.is_file() else None

    @classmethod
    def find(cls, sandbox: Sandbox, suffixes: Suffixes = None) -> "OneFile | None":
        """That of a file which is fixed in place, or None if it lies in no project.

        A project that cannot be copied is an error, since a check would miss its settings.
        """
        try:
            return cls(sandbox, suffixes) if sandbox.in_place else None
        except NoProjectError:
            return None

    def contents(self, subject: CheckInput) -> Contents:
        file = self.project.file
        content = get_content(subject)
        if isinstance(content, str):
            source = declare_utf8(content) if file.suffix == ".py" else content
            content = source.encode(errors="replace")
        return {} if content == self.original else {file: content}

    def files(self, subject: CheckInput) -> Files:
        return {self.project.file: subject}

    def is_judge(self, path: Path) -> bool:
        return path != self.project.file and super().is_judge(path)

    def sum_up(self, files: Files, results: Results, on_base: OnBase = dict) -> CheckResult:
        return results[self.project.file]
