"""A change to a project, in two parts: its code, and its tests with their configuration."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from reflection_graph.checks.workspace import Contents, Workspace
from reflection_graph.documents import markup
from reflection_graph.documents.kinds.names import find_definitions
from reflection_graph.documents.limits import MAX_CHARS
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.findings import CHANGE, Finding, Status, finding

_WORD = lazy_pattern(r"\w+")


class Source(NamedTuple):
    """One changed file. A text is empty where the file does not exist."""

    path: Path
    name: str  # from the project's top
    old: str
    new: str

    @property
    def hunks(self) -> list[tuple[range, range]]:
        """The numbers of the old lines and of the new ones in each changed stretch."""
        hunks = []
        old_start = 0
        new_start = 0
        old, new = (text.split("\n") if text else [] for text in (self.old, self.new))
        for block in Indel.opcodes(old, new).as_matching_blocks():
            if (old_start, new_start) != (block.a, block.b):
                hunks.append((range(old_start + 1, block.a + 1), range(new_start + 1, block.b + 1)))
            old_start = block.a + block.size
            new_start = block.b + block.size
        return hunks

    @property
    def touched(self) -> set[int]:
        return {line for _, new in self.hunks for line in new}


class Change:
    def __init__(self, workspace: Workspace, contents: Contents) -> None:
        self.workspace = workspace
        self.contents = contents
        self.tests = {path: x for path, x in contents.items() if workspace.is_judge(path)}
        self.code = {path: x for path, x in contents.items() if path not in self.tests}

    @property
    def versions(self) -> list[Contents]:
        """Those that any verdict needs a run of: the change, the base, and the old tests on the new code."""
        return [self.contents, {}, *([self.code] if self.code and self.tests else [])]

    @property
    def may_be_on_purpose(self) -> bool:
        """A writer that only has to make tests pass has no reason to change what they demand."""
        return bool(self.workspace.task) or self.workspace.finished_change is not None

    def old_text(self, path: Path) -> str:
        return as_text(self.workspace.in_base(path))

    def new_text(self, path: Path) -> str:
        return as_text(self.contents[path]) if path in self.contents else self.old_text(path)

    @cached_property
    def sources(self) -> list[Source]:
        """The changed files of the code, without documents."""
        scope = self.workspace.scope
        return [
            Source(path, scope.name_of(path), self.old_text(path), self.new_text(path))
            for path in sorted(self.code)
            if path.suffix.lower() not in markup.DOCUMENT_SUFFIXES and not scope.is_test(path)
        ]

    @cached_property
    def gone_definitions(self) -> dict[str, Source]:
        """The modules and dotted names that the code had, and has no more."""
        counts: Counter[str] = Counter()
        owners: dict[str, Source] = {}
        for source in self.sources:
            old = [*find_definitions(source.old, source.path)]
            old += [source.path.stem] if self.contents[source.path] is None else []
            counts.update(old)
            counts.subtract(find_definitions(source.new, source.path).keys())
            owners |= dict.fromkeys(old, source)
        return {name: owners[name] for name in +counts}

    def find_gone_name(self, test: str, error: str) -> str | None:
        """A name that the code no longer has, and that this test uses or its error speaks of."""
        defined = {name.rpartition(".")[2] for name in self.gone_definitions}
        in_error = set(regex.findall(r"(?<=['\"`.])\w+(?=['\"`]| is not)", error))
        gone = (defined & set(_WORD.findall(f"{test} {error}"))) | (in_error & self._gone_words)
        return min(gone, default=None)

    @cached_property
    def _gone_words(self) -> set[str]:
        """These include parameters, attributes, and names that a module only passed on."""
        return {
            word
            for source in self.sources
            for word in set(_WORD.findall(source.old)) - set(_WORD.findall(source.new))
            if word.isidentifier()
        }

    def note_gone_names(self) -> list[Finding]:
        """A note on each public name that is gone."""
        gone = self.gone_definitions
        notes = []
        for name, source in gone.items():
            is_private = any(part.startswith("_") for part in name.split("."))
            if is_private or name.rpartition(".")[0] in gone or name in _WORD.findall(source.new):
                continue
            message = f"{name} is gone from {source.name}."
            note = on_test("note", message, source.name, 1)
            notes.append(for_the_task(note, f"The task calls for the removal of {name}"))
        return notes


def as_text(content: bytes | None) -> str:
    """The text of a file, as far as patterns need it. What is no text, or too long, has none."""
    if content is None or b"\0" in content or len(content) > MAX_CHARS:
        return ""
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def on_test(status: Status, message: str, path: str, line: int) -> Finding:
    return finding("", "test", status, message, path=path, line=line)


def for_the_task(note: Finding, criterion: str) -> Finding:
    """The note as one on which the critic decides, if there is a task."""
    return {**note, "text": criterion, "is_question": True}


def question(criterion: str, reason: str, path: str, line: int) -> Finding:
    """A doubt, until a critic finds that the criterion is met."""
    text = f"{criterion} ({path}:{line})"
    return finding(
        CHANGE, "criterion", "doubt", reason, text=text, path=path, line=line, is_question=True
    )
