"""As much of a project's code as fits a prompt, the likeliest parts first, and an outline of the rest."""

from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from reflection_graph.documents.text import clip, whole_lines
from reflection_graph.prompts import joined, quoted
from reflection_graph.subjects.projects.parts import Part, import_lines

AROUND_A_CHANGE = 8  # lines
CHARS_AN_EXCERPT = 70  # for its heading and its tags
SMALL_GAP = 4  # lines; it costs less to show them than to begin another excerpt
OUTLINE_LINE_CHARS = 300


class Excerpts:
    """A choice of lines from files. Parts have their places in the `originals`, and `texts` are shown."""

    def __init__(self, originals: Mapping[Path, str], texts: Mapping[Path, str], room: int) -> None:
        self._originals = originals
        self._texts = texts
        self._room = room
        self._lines: dict[Path, list[str]] = {}
        self._new_indexes: dict[Path, list[int]] = {}
        self.chosen: dict[Path, set[int]] = {}

    def _lines_of(self, path: Path) -> list[str]:
        if path not in self._lines:
            self._lines[path] = whole_lines(self._texts[path])
        return self._lines[path]

    def add(self, path: Path, indexes: Sequence[int] | set[int]) -> bool:
        """Choose these lines if they fit, and say whether they did."""
        lines = self._lines_of(path)
        new = {index for index in indexes if 0 <= index < len(lines)} - self.chosen.get(path, set())
        cost = sum(len(lines[index]) for index in new) + (CHARS_AN_EXCERPT if new else 0)
        if cost > self._room:
            return False
        self._room -= cost
        self.chosen.setdefault(path, set()).update(new)
        return True

    def add_file(self, path: Path) -> bool:
        return self.add(path, range(len(self._lines_of(path))))

    def add_changes(self, path: Path) -> None:
        """Choose the lines in and around what the draft has changed."""
        old_lines = whole_lines(self._originals.get(path, ""))
        for step in Levenshtein.opcodes(old_lines, self._lines_of(path)):
            if step.tag != "equal":
                self.add(
                    path, range(step.dest_start - AROUND_A_CHANGE, step.dest_end + AROUND_A_CHANGE)
                )

    def add_part(self, part: Part) -> bool:
        """Choose a part, with the first line of its class and the imports of its file."""
        if self._room < CHARS_AN_EXCERPT:
            return False
        path = part.path
        indexes = set(
            range(self._moved(path, part.lines.start), self._moved(path, part.lines.stop))
        )
        if part.class_line is not None:
            indexes.add(self._moved(path, part.class_line))
        is_new_file = path not in self.chosen
        if not self.add(path, indexes):
            return False
        if is_new_file:
            self.add(path, import_lines(path, self._texts[path]))
        return True

    def _moved(self, path: Path, index: int) -> int:
        """Where a line of the original now stands."""
        if self._texts[path] is self._originals[path]:
            return index
        if path not in self._new_indexes:
            moved = []
            for step in Levenshtein.opcodes(
                whole_lines(self._originals[path]), self._lines_of(path)
            ):
                offsets = range(step.src_end - step.src_start)
                moved += [min(step.dest_start + offset, step.dest_end) for offset in offsets]
            self._new_indexes[path] = [*moved, len(self._lines_of(path))]
        return self._new_indexes[path][min(index, len(self._new_indexes[path]) - 1)]

    def format(self, root: Path) -> str:
        """The chosen lines, in the order of their files' names, so that a cache can keep much of it."""
        excerpts = []
        for path in sorted(self.chosen):
            lines = self._lines_of(path)
            name = path.relative_to(root).as_posix()
            for run in _join_runs(self.chosen[path], len(lines)) or [range(0)]:
                place = "" if len(run) == len(lines) else f", lines {run.start + 1} to {run.stop}"
                code = "".join(lines[run.start : run.stop]).removesuffix("\n")
                excerpts.append(f"{name}{place}:\n{quoted('code', code)}")
        return joined(*excerpts)

    def outline(self, ranked: Sequence[Part], others: Sequence[Path], root: Path, room: int) -> str:
        """A line for each file that is not shown whole, with the names that it defines."""
        names: dict[Path, list[str]] = {}
        for part in ranked:
            is_shown = self._moved(part.path, part.lines.start) in self.chosen.get(part.path, ())
            if not is_shown:
                names.setdefault(part.path, []).extend(part.names)
        paths = [
            *names,
            *(path for path in others if path not in names and path not in self.chosen),
        ]
        lines = []
        for index, path in enumerate(paths):
            defined = ", ".join(dict.fromkeys(names.get(path, ())))
            name = path.relative_to(root).as_posix()
            line = clip(f"{name}: {defined}" if defined else name, OUTLINE_LINE_CHARS)
            room -= len(line) + 1
            if room < 0:
                lines.append(f"… and {len(paths) - index:,} more files")
                break
            lines.append(line)
        return "\n".join(lines)


def _join_runs(indexes: set[int], count: int) -> list[range]:
    """The indexes as runs of lines. Small gaps are closed, also at either end of the file."""
    filled = set(indexes)
    edges = [-1, *sorted(indexes), count]
    for before, after in pairwise(edges):
        if indexes and after - before <= SMALL_GAP + 1:
            filled.update(range(before + 1, after))
    runs = []
    for _, pairs in groupby(enumerate(sorted(filled)), key=lambda pair: pair[1] - pair[0]):
        run = [index for _, index in pairs]
        runs.append(range(run[0], run[-1] + 1))
    return runs
