"""What is drafted. The loop sees a draft as a text, and asks its subject for anything more."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from reflection_graph.checks.base import DraftFile
from reflection_graph.documents import markup
from reflection_graph.documents.kinds import Draft
from reflection_graph.documents.kinds.file import choose_reading
from reflection_graph.documents.markup import integrity
from reflection_graph.documents.markup.links import BrokenLink
from reflection_graph.subjects.edits.protocol import Edit, EditError, apply_edits, require_one_file


class FileChange(NamedTuple):
    """How two drafts differ in one of the user's files."""

    name: str  # as findings have it; empty if the draft is that file's text
    path: Path
    is_prose: bool
    original: str  # as the user has it
    old: str
    new: str


class Subject:
    """A text that is written anew. It may be meant for a `file`."""

    has_files_to_keep = False  # the user's own, of which a revision may lose nothing
    is_patch = False  # the draft is a patch, so an empty one is the project as it stands

    def __init__(self, file: DraftFile | None = None) -> None:
        self.file = file
        self.format = markup.format_of(file.path if file else None)

    def edit(self, draft: str, edits: Sequence[Edit]) -> str:
        """The draft with these edits. Raise EditError if any does not apply, or is not allowed."""
        if self.file:
            require_one_file(edits, self.file.path)
        edited = apply_edits(draft, edits).lstrip("\r\n").rstrip()
        if not edited:
            raise EditError("They leave nothing of the text.")
        return edited

    def read(self, reply: str, draft: Draft, old: str) -> Draft:
        """The new text in a reply that revises `old`, where `draft` is how it would usually be read."""
        return draft

    def tidy(self, new: str, old: str) -> str:
        return new

    def changes(self, original: str, old: str, new: str) -> list[FileChange]:
        """What the draft `new` changes of the draft `old`. `original` is the user's own."""
        return []

    def find_broken_link(self, draft: str) -> str | None:
        """Say which link to a heading cannot follow what the draft has done to that."""
        return None


class File(Subject):
    """The user's file, which is changed in place."""

    has_files_to_keep = True

    def __init__(self, file: DraftFile, *, is_prose: bool) -> None:
        super().__init__(file)
        self._follow = file.follow_links
        self._path = file.path
        self._is_prose = is_prose

    def read(self, reply: str, draft: Draft, old: str) -> Draft:
        return choose_reading(reply, draft, old) if reply.strip() else draft

    def tidy(self, new: str, old: str) -> str:
        return integrity.tidy(new, markup.parse(old, self.format))

    def changes(self, original: str, old: str, new: str) -> list[FileChange]:
        return [FileChange("", self._path, self._is_prose, original, old, new)]

    def find_broken_link(self, draft: str) -> str | None:
        try:
            if self._follow:
                self._follow(draft)
        except BrokenLink as error:
            return must_stay(error)
        return None


def must_stay(error: BrokenLink) -> str:
    return f"A heading must stay as it is: {error}."
