"""The files of a project that a draft may change. Tests, linters and commands all run in one."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from reflection_graph.checks.base import Check, CheckInput, CheckResult
from reflection_graph.checks.diagnostics import get_content
from reflection_graph.checks.scope import Scope
from reflection_graph.sandbox.discovery import NoProjectError
from reflection_graph.sandbox.listing import Suffixes
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.result import ProcessResult
from reflection_graph.sandbox.scratch import Sandbox, declare_utf8

Contents = Mapping[Path, bytes]  # of the files that differ from the user's
Files = Mapping[Path, CheckInput]


class Workspace(ABC):
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.project = scope.project
        self._results: dict[object, ProcessResult] = {}

    @abstractmethod
    def contents(self, subject: CheckInput) -> Contents:
        """What the draft would write."""

    @abstractmethod
    def files(self, subject: CheckInput) -> Files:
        """Each text file that the user has named or the draft changes, as a draft of its own."""

    @abstractmethod
    def sum_up(self, files: Files, results: Mapping[Path, CheckResult]) -> CheckResult:
        """The verdict on the draft, from those on its files."""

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
            self._results[key] = project.run(argv, contents, stdin, outside_files)
        return self._results[key]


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

    def sum_up(self, files: Files, results: Mapping[Path, CheckResult]) -> CheckResult:
        return results[self.project.file]
