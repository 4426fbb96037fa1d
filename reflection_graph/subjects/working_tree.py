"""Somebody else's change: the working tree of a repository, beside its base."""

import copy
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import cast

from reflection_graph.checks import CheckSpec, build_checks
from reflection_graph.checks.base import (
    PASS,
    Check,
    CheckInput,
    CheckResult,
    DetailedResult,
    DraftFile,
    fault_distance,
)
from reflection_graph.checks.changes.change import Source, as_text
from reflection_graph.checks.scope import Scope
from reflection_graph.checks.workspace import Contents, Files, OnBase, Results, Workspace
from reflection_graph.documents import markup
from reflection_graph.documents.io.files import SAVE_OR_NAME, read_text
from reflection_graph.documents.io.history import Base, on_disk
from reflection_graph.documents.io.patches import format_patch
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.privacy import files as privacy
from reflection_graph.documents.text import find_line_starts
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.listing import may_hold_secret
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.subjects.base import Subject
from reflection_graph.subjects.projects.draft import choose_anchor

MOST_NOTES_LISTED = 8
SHARED_CORES = 2  # a run has so many times its limit, as others go on beside it
LEAST_SHARED = 0.5  # of its lines, for a new file to be an old one that has moved
_NUMBER = lazy_pattern(r"\d+")  # a message may name another line, which may have moved


class Changed(Subject):
    """The draft is the patch of a change that is finished."""

    has_files_to_keep = True
    is_patch = True


class WorkingTree(Workspace):
    """Checks read the changed files for which `is_read` holds. Tests always meet the whole change."""

    def __init__(
        self,
        base: Base,
        changed: Sequence[Path],
        specs: Sequence[CheckSpec],
        sandbox: Sandbox,
        task: str = "",
        encoding: str | None = None,
    ) -> None:
        sandbox = replace(sandbox, seconds=SHARED_CORES * sandbox.seconds)
        project = Project(
            replace(sandbox, file=choose_anchor([], specs, sandbox.folder.resolve()), in_place=True)
        )
        if project.root != base.root:
            raise SetupError(f"The tests lie outside {base.root}. Run this in their repository.")
        super().__init__(Scope(project, []), task)
        self.is_read: Callable[[Path], bool] = lambda path: True
        self._sandbox = sandbox
        self._encoding = encoding
        self._old = base.read(changed)
        self._new = {path: on_disk(path) for path in changed}
        in_copy = [path for path in changed if self._is_in_the_copy(path)]
        self.finished_change: Contents = {path: self._new[path] for path in in_copy}
        project.other_files.update(in_copy)

    def _is_in_the_copy(self, path: Path) -> bool:
        if self._new[path] is not None:
            return path in self.project.other_files
        return self._old[path] is not None and not may_hold_secret(
            path.relative_to(self.project.root)
        )

    def contents(self, subject: CheckInput) -> Contents:
        return self.finished_change

    def in_base(self, path: Path) -> bytes | None:
        return self._old[path] if path in self._old else super().in_base(path)

    def over_the_disk(self, contents: Contents) -> Contents:
        wanted = {**{path: self._old[path] for path in self.finished_change}, **contents}
        return {x: y for x, y in wanted.items() if x not in self._new or y != self._new[x]}

    @cached_property
    def sources(self) -> dict[Path, Source]:
        """The changed files of text."""
        sources = {}
        for path, new in self._new.items():
            is_document = path.suffix.lower() in markup.DOCUMENT_SUFFIXES
            if is_document and new and not path.is_symlink():
                text = read_text(path, self._encoding, SAVE_OR_NAME)
            else:
                text = "" if path.is_symlink() else as_text(new)
            old = as_text(self._old[path]) or self._before_its_move(text)
            sources[path] = Source(path, self.scope.name_of(path), old, text)
        return sources

    def _before_its_move(self, text: str) -> str:
        """The text of the deleted file that a new one is most like, or ""."""
        lines = set(text.split("\n")) - {""}
        shared = {old: len(lines & its_lines) for old, its_lines in self._deleted.items()}
        nearest = max(shared, key=shared.__getitem__, default="")
        return nearest if shared.get(nearest, 0) > LEAST_SHARED * len(lines) else ""

    @cached_property
    def _deleted(self) -> dict[str, set[str]]:
        texts = (as_text(self._old[path]) for path, new in self._new.items() if new is None)
        return {text: set(text.split("\n")) for text in texts}

    def files(self, subject: CheckInput) -> Files:
        return {
            path: subject._replace(draft=source.new, file=DraftFile(path))
            for path, source in self.sources.items()
            if source.new and self.is_read(path)
        }

    def sum_up(self, files: Files, results: Results, on_base: OnBase = dict) -> CheckResult:
        before = cache(on_base)
        own = {x: _caused_by(self.sources[x], result, before) for x, result in results.items()}
        return super().sum_up(files, own)

    def build(self, specs: Sequence[CheckSpec], is_read: Callable[[Path], bool]) -> list[Check]:
        """The checks, for those changed files."""
        part = copy.copy(self)
        part.is_read = is_read
        return list(map(part._on_the_change, build_checks(specs, self._sandbox, part)))

    def _on_the_change(self, check: Check) -> Check:
        """A check of text reads each file. A function of the user's gets the patch."""
        if check.needs_judge:
            raise SetupError(f"The check {check.name} is for whole files. Leave out --since.")
        if check.clues or not check.spec:
            return check

        def judge(file: CheckInput, source: Source) -> CheckResult:
            is_document = source.path.suffix.lower() in markup.DOCUMENT_SUFFIXES
            is_for_prose = check.is_about_wording or check.flags_sentences
            if not is_document and (is_for_prose or self.scope.is_settings(source.path)):
                return PASS
            result = cast(CheckResult, check.run(file))
            if result.passed or result.spans:
                return result
            # A fault of the whole file is the change's own only if the file did not have it before.
            if not source.old:
                return result if is_document or check.trusted or check.parse else PASS
            before = cast(CheckResult, check.run(file._replace(draft=source.old)))
            return result if before.passed else PASS

        def run(subject: CheckInput) -> CheckResult:
            files = self.files(subject)
            return self.sum_up(
                files, {x: judge(file, self.sources[x]) for x, file in files.items()}
            )

        return replace(check, run=run, quick=False, needs_only_draft=False, fix=None, parse=None)

    @cached_property
    def patch(self) -> str:
        """The change as a critic may read it. Of keys and data it has only the names."""
        parts = []
        for path, source in self.sources.items():
            name = path.relative_to(self.project.root)
            is_shown = privacy.is_source(name) or self.scope.is_settings(path)
            old = None if self._old[path] is None else source.old
            new = None if self._new[path] is None else source.new
            if is_shown and not may_hold_secret(name) and not path.is_symlink():
                parts.append(format_patch(path, old, new, "utf-8", one_of_many=True))
            else:
                parts.append(f"{source.name} has changed too, and is not shown.\n")
        return "".join(parts) or "Only line ends or permissions have changed."


def _notes_of(result: CheckResult) -> Sequence[str]:
    return getattr(result, "notes", ()) or [result.feedback] * len(result.spans)


def _caused_by(source: Source, result: CheckResult, before: OnBase) -> CheckResult:
    """The faults on changed lines, and any elsewhere that a linter did not find before."""
    if result.passed:
        return result
    if not result.spans:  # it is a fault of the whole file
        return replace(result, spans=[(0, 0)])
    touched = source.touched
    starts = find_line_starts(source.new)

    @cache
    def said_before() -> set[str]:
        return {_NUMBER.sub("", note) for note in _notes_of(before()[source.path])}

    def is_caused(span: markup.Span, note: str) -> bool:
        first, last = (bisect_right(starts, offset) for offset in span)
        if touched.intersection(range(first, last + 1)):
            return True
        return source.path in before() and _NUMBER.sub("", note) not in said_before()

    places = [x for x in zip(result.spans, _notes_of(result), strict=True) if is_caused(*x)]
    if not places:
        return PASS
    kept = [note for _, note in places]
    feedback = " ".join(list(dict.fromkeys(kept))[:MOST_NOTES_LISTED])
    spans = [span for span, _ in places]
    return DetailedResult(False, feedback, fault_distance(len(places)), spans=spans, notes=kept)
