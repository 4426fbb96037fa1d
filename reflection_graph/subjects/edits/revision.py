"""A change to one of the user's files, and what the faults of its old text allow it to lose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from reflection_graph.checks.base import Check
from reflection_graph.documents import markup
from reflection_graph.documents.markup import Document, Span
from reflection_graph.subjects.edits.loss import Loss, Permissions, Spans, find_losses
from reflection_graph.subjects.edits.python import PythonFile
from reflection_graph.subjects.edits.syntax import PYTHON_SUFFIXES


@dataclass(frozen=True, kw_only=True)
class Revision:
    name: str  # of the file, if it is one of several
    path: Path
    original: str  # as the user has it
    old: str
    new: str
    is_prose: bool
    is_edit: bool  # it was made by edits, which quote all that they change
    # What is wrong with the old text.
    failed: Sequence[tuple[Check, Sequence[Span]]]
    refused: Sequence[Span] = ()  # the places to which the judge objects
    excess: float = 0.0  # the share of it that is over a limit on length
    demands: Sequence[str] = ()  # the task, and faults with no place: they may call for any change
    others: Sequence[tuple[str, str]] = ()  # the old and new texts of the files that change with it

    @property
    def shortens_prose(self) -> bool:
        return self.is_prose and self.excess > 0

    @property
    def fails_tests(self) -> bool:
        return any(check.runs_tests or check.any_language for check, _ in self.failed)

    @property
    def may_cut(self) -> bool:
        """It takes a parser to tell what is prose."""
        return self.is_prose and self._parse(self.old).format is not markup.PLAIN

    @cached_property
    def losses(self) -> list[Loss]:
        permissions = self._permissions()
        if self.is_edit and not self.shortens_prose:  # to shorten is never to take code or markup
            permissions = replace(permissions, free=[(0, len(self.old))])
        gone = []
        if self.path.suffix.lower() in PYTHON_SUFFIXES:
            old = PythonFile(self.old)
            new = PythonFile(self.new)
            pointed_at = Spans([*permissions.free, *permissions.flagged])
            for name in old.definitions.keys() - new.definitions.keys():
                if not pointed_at.touch(old.header_of(name)):
                    gone.append(old.lines_of(old.definitions[name]))
            permissions = self._widen_for_python(permissions, old, new)
        losses = find_losses(
            self._parse(self.old), self._parse(self.new), permissions, is_prose=self.is_prose
        )
        losses = [loss for loss in losses if not self._has_moved(loss.old)]
        return losses or [Loss(self.old[start:end].rstrip()) for start, end in sorted(gone)]

    def _has_moved(self, part: str) -> bool:
        return any(new.count(part) > old.count(part) for old, new in self.others)

    def _parse(self, text: str) -> Document:
        return markup.parse(text, markup.format_of(self.path))

    def _permissions(self) -> Permissions:
        document = self._parse(self.old)
        free = list(self.refused)
        flagged: list[Span] = []
        protected: list[Span] = []
        for check, spans in self.failed:
            if not check.needs_only_draft:
                free += spans
                continue
            for span in spans:
                is_protected = not check.flags_sentences and document.is_protected(span)
                (protected if is_protected else flagged).append(span)
        everywhere = [(0, len(self.old))] if self.demands else []
        return Permissions(
            free, flagged, everywhere, protected, self.excess if self.may_cut else 0.0
        )

    def _widen_for_python(
        self, permissions: Permissions, old: PythonFile, new: PythonFile
    ) -> Permissions:
        """A linter's line stands for its statement, and may need its function reworded too.

        Failing tests do not say where the fault is, so the body of any function may be rewritten.
        """
        places = [span for check, spans in self.failed if check.trusted for span in spans]
        free = [*permissions.free, *old.statements_at(places)]
        if any(
            check.runs_tests or (check.any_language and not spans) for check, spans in self.failed
        ):
            free += old.bodies_that_stay(new)
        rewordable = [*permissions.rewordable, *old.functions_at(places)]
        return replace(permissions, free=free, rewordable=rewordable)
