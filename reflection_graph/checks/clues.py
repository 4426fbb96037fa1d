"""What failing checks show of where the fault lies."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Protocol

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.sandbox.project import Project
from reflection_graph.sandbox.result import clip_middle

_MAX_MENTIONS = 200
_OUTPUT_CHARS = 20_000  # that are searched
# "src/cart.js", with the line in "src/cart.js:12" or in 'File "cart.py", line 12'.
_MENTION = lazy_pattern(r'(?P<path>[\w./@-]*\w\.\w++)(?:(?::|\(|", line )(?P<line>\d{1,7}))?')


@dataclass
class Clues:
    output: str = ""  # of the failures
    tests: dict[str, str] = field(default_factory=dict)  # each failing test's name, by its source
    places: list[tuple[Path, int]] = field(default_factory=list)  # lines, or 0; the likeliest first
    suspicion: dict[Path, dict[int, float]] = field(default_factory=dict)  # of lines, from 0 to 1

    def extend(self, other: "Clues") -> None:
        self.output += other.output
        self.tests |= other.tests
        self.places += other.places
        for path, scores in other.suspicion.items():
            self.suspicion[path] = self.suspicion.get(path, {}) | scores

    def add_coverage(
        self, root: Path, coverage: Mapping[str, Mapping[str, list[int]]], failing_tests: int
    ) -> None:
        """Score each line by how much more the failing tests run it than the passing ones (Ochiai)."""
        for file, counts in coverage.items():
            self.suspicion[root / file] = {
                int(line): failing / math.sqrt(failing_tests * (failing + passing))
                for line, (failing, passing) in counts.items()
            }


class ClueSource(Protocol):
    def clues_of(self, draft: str) -> Clues:
        """What the last run on this draft has shown."""

    def find_clues(self) -> Clues:
        """All that can be found out about the project as it stands."""


class OutputClues:
    """The clues in what a program has printed when it failed."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self.outputs: dict[str, str] = {}  # by draft

    def clues_of(self, draft: str) -> Clues:
        return read_output(clip_middle(self.outputs.get(draft, ""), _OUTPUT_CHARS), self._project)

    def find_clues(self) -> Clues:
        return self.clues_of("")


def read_output(output: str, project: Project) -> Clues:
    """The clues in what any program has printed: the files that it names."""
    files_by_name: dict[str, list[Path]] = {}
    for path in sorted(project.other_files):
        files_by_name.setdefault(path.name, []).append(path)
    places: dict[tuple[Path, int], None] = {}
    for mention in _MENTION.finditer(output):
        named = PurePath(mention["path"])
        candidates = files_by_name.get(named.name, [])
        if candidates and len(places) < _MAX_MENTIONS and "node_modules" not in named.parts:
            # The path may begin in a temporary copy or in a subfolder, so only its end counts.
            path = max(candidates, key=lambda path: _count_common_ending(path, named))
            places[path, int(mention["line"] or 0)] = None
    return Clues(output, places=list(places))


def _count_common_ending(one: PurePath, other: PurePath) -> int:
    pairs = list(zip(reversed(one.parts), reversed(other.parts), strict=False))
    return next((index for index, (left, right) in enumerate(pairs) if left != right), len(pairs))
