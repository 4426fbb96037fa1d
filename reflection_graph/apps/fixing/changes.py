"""Split a revision into changes that a person can take or leave one by one."""

from collections.abc import Iterable
from typing import NamedTuple

from rapidfuzz.distance import Indel


class Change(NamedTuple):
    """The old lines from `start` up to `end`, counted from 0, give way to `new_lines`."""

    start: int
    end: int
    new_lines: list[str]


def find_changes(old: str, new: str) -> list[Change]:
    """The changes in their order. At least one line that stays lies between any two."""
    new_lines = new.split("\n")
    changes: list[Change] = []
    for edit in Indel.opcodes(old.split("\n"), new_lines):
        if edit.tag == "equal":
            continue
        change = Change(edit.src_start, edit.src_end, new_lines[edit.dest_start : edit.dest_end])
        if changes and changes[-1].end == change.start:
            earlier = changes.pop()
            change = Change(earlier.start, change.end, earlier.new_lines + change.new_lines)
        changes.append(change)
    return changes


def apply_changes(old: str, changes: Iterable[Change]) -> str:
    """The old text with these changes, which are some of those that `find_changes` gave."""
    old_lines = old.split("\n")
    lines: list[str] = []
    position = 0
    for change in changes:
        lines += old_lines[position : change.start]
        lines += change.new_lines
        position = change.end
    return "\n".join(lines + old_lines[position:])
