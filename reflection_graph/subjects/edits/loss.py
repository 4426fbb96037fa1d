"""The loss rule: nothing of the user's goes unless a finding points at it, or the task asks for it.

It is judged on the diff, so it needs no list of the ways in which a model drops text. Text may
always be added. What else a revision may do is given as `Permissions`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, TypeVar

from rapidfuzz.distance import Indel

from reflection_graph.documents import text
from reflection_graph.documents.markup import Document, Span
from reflection_graph.documents.markup.document import Spans
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.subjects.edits.units import Unit, split_units

KEPT_SHARE = 0.5  # of its words; with so many still there, a unit was reworded
LEAST_SIZE = 1 / 3  # of the old text; what is shorter does not stand in its place
LEAST_OF_ROOM = 1 / 5  # a limit on length does not ask for less of what it allows
_WORD = lazy_pattern(rf"[{text.UNSPACED}]|[^\W{text.UNSPACED}]+")
T = TypeVar("T")


@dataclass(frozen=True)
class Permissions:
    """What a revision may do to the old text, beside adding to it. The places are in that text."""

    # Here a unit may change or go, with any code and link targets in it.
    free: Sequence[Span] = ()
    # Here too, but a sentence keeps its code and link targets.
    flagged: Sequence[Span] = ()
    # Here a unit may be reworded, though not removed.
    rewordable: Sequence[Span] = ()
    # Here a sentence may be reworded, but keeps its code, link targets and names.
    to_reword: Sequence[Span] = ()
    # These stay to the letter, whatever else is allowed.
    protected: Sequence[Span] = ()
    # The share of the text that is over a limit on length. If there is any, any sentence may go.
    excess: float = 0.0


class Loss(NamedTuple):
    """A part of the old text that is gone or changed without leave."""

    old: str
    new: str = ""  # what stands in its place
    is_prose: bool = False
    passage: str = ""  # all that `new` takes the place of, if that is more than `old`


class Hunk(NamedTuple):
    """A run of old units that are not in the revision, and the run of new ones between the same neighbours."""

    old: list[Unit]
    new: list[Unit]


def find_losses(
    old: Document, new: Document, permissions: Permissions, *, is_prose: bool
) -> list[Loss]:
    """All that the revision `new` has lost of `old`. `is_prose` says that the file is no code or data."""
    old_units = split_units(old, is_prose=is_prose)
    new_units = split_units(new, is_prose=is_prose)
    comparison = _Comparison(old_units, new_units, permissions, is_prose=is_prose)
    losses = []
    for hunk in comparison.hunks:
        if lost := comparison.find_lost(hunk):
            instead = _source_of(hunk.new, new)
            all_prose = all(unit.kind == "sentence" and not unit.literals for unit in lost)
            passage = _source_of(hunk.old, old)
            losses.append(Loss(_source_of(lost, old), instead, all_prose, passage))
    if losses:
        return losses
    is_overcut = _is_overcut(old_units, new_units, permissions.excess)
    if is_overcut or comparison.is_another_text(old.source, new.source):
        return [Loss(old.source, new.source, is_prose)]
    return []


def _is_overcut(old: list[Unit], new: list[Unit], excess: float) -> bool:
    """Whether far less is left than the limit on length has room for."""
    room = sum(len(unit.text) for unit in old) * (1 - excess)
    return excess > 0 and sum(len(unit.text) for unit in new) < LEAST_OF_ROOM * room


def _source_of(units: list[Unit], document: Document) -> str:
    return document.source[units[0].span[0] : units[-1].span[1]] if units else ""


class _Comparison:
    def __init__(
        self, old: list[Unit], new: list[Unit], permissions: Permissions, *, is_prose: bool
    ) -> None:
        self._old = old
        self._is_prose = is_prose
        self._prose_may_go = permissions.excess > 0
        self._free = Spans(permissions.free)
        self._pointed_at = Spans([*permissions.free, *permissions.flagged])
        self._rewordable = Spans(permissions.rewordable)
        self._to_reword = Spans(permissions.to_reword)
        self._protected = Spans(permissions.protected)
        self.hunks = list(find_hunks(old, new))
        changed = {unit for hunk in self.hunks for unit in hunk.old}
        added = [unit for hunk in self.hunks for unit in hunk.new]
        # Each of these can account for one old unit, or literal, that is missing from its place.
        self._added = Counter(unit.key for unit in added)
        self._added_literals = Counter(literal for unit in added for literal, _ in unit.literals)
        self._kept_though_free = Counter(
            unit.key for unit in old if unit not in changed and self._may_go(unit)
        )

    def _may_go(self, unit: Unit) -> bool:
        if unit.kind != "sentence" and self._protected.touch(unit.span):
            return False
        return self._pointed_at.touch(unit.span) or (self._prose_may_go and unit.kind == "sentence")

    def find_lost(self, hunk: Hunk) -> list[Unit]:
        """The hunk's old units that are lost, in their order."""
        new_prose = " " + " ".join(unit.text for unit in hunk.new if unit.kind == "sentence") + " "
        here = [unit for unit in hunk.old if not self._is_elsewhere(unit)]
        missing = {unit for unit in here if not _is_within(unit, new_prose)}
        lost = {unit for unit in missing if not self._may_go(unit) and not self._may_reword(unit)}
        for unit in _without_counterpart(here, hunk.new):
            if unit in missing and not self._may_go(unit):
                lost.add(unit)
        lost.update(self._find_stripped_of_literals(hunk))
        new_names = {name for unit in hunk.new for name, _ in unit.names}
        lost.update(unit for unit in missing if hunk.new and self._loses_a_name(unit, new_names))
        return [unit for unit in hunk.old if unit in lost]

    def _loses_a_name(self, unit: Unit, new_names: set[str]) -> bool:
        """Whether a rewording has changed a path, a flag or the like that no finding points at."""
        if self._prose_may_go or self._rewordable.touch(unit.span):
            return False
        return any(
            name not in new_names and not self._has_finding(span) for name, span in unit.names
        )

    def _has_finding(self, span: Span) -> bool:
        return self._pointed_at.touch(span) or self._to_reword.touch(span)

    def _may_reword(self, unit: Unit) -> bool:
        if unit.kind != "sentence" and self._protected.touch(unit.span):
            return False
        return self._rewordable.touch(unit.span) or self._to_reword.touch(unit.span)

    def _is_elsewhere(self, unit: Unit) -> bool:
        """Whether the diff only missed it, as it has moved or has a twin."""
        may_move = not self._is_prose or self._rewordable.touch(unit.span)
        if may_move and _take(self._added, unit.key):
            return True
        return not self._may_go(unit) and _take(self._kept_though_free, unit.key)

    def _find_stripped_of_literals(self, hunk: Hunk) -> Iterator[Unit]:
        """The sentences that have lost code or a link target. If they may be reworded, another will do."""
        old_literals = Counter(literal for unit in hunk.old for literal, _ in unit.literals)
        new_literals = Counter(literal for unit in hunk.new for literal, _ in unit.literals)
        substitutes = (new_literals - old_literals).total()
        for unit in hunk.old:
            for literal, span in unit.literals:
                if _take(self._added_literals, literal):
                    continue
                if self._protected.touch(span):
                    yield unit
                elif self._free.touch(span):
                    continue
                elif substitutes and self._rewordable.touch(span):
                    substitutes -= 1
                else:
                    yield unit

    def is_another_text(self, old: str, new: str) -> bool:
        """Whether a file in which every unit has a finding kept hardly any of its other words."""
        is_all_changed = sum(len(hunk.old) for hunk in self.hunks) == len(self._old)
        if not is_all_changed or self._prose_may_go or self._rewordable.touch((0, len(old))):
            return False
        sound = [x[0] for x in _WORD.finditer(old) if not self._has_finding(x.span())]
        kept = Counter(map(text.folded, sound)) & Counter(_WORD.findall(text.folded(new)))
        return len(sound) > 1 and kept.total() < LEAST_SIZE * len(sound)


def _is_within(unit: Unit, new_prose: str) -> bool:
    """Whether a sentence is still there whole, though it now runs on from its neighbour or into it."""
    is_whole_sentence = unit.kind == "sentence" and unit.text[-1] in ".!?:"
    return is_whole_sentence and f" {unit.text} " in new_prose


def _take(counter: Counter[T], key: T) -> bool:
    """Use up one of the key's count, if any is left."""
    if counter[key] <= 0:
        return False
    counter[key] -= 1
    return True


def find_hunks(old: list[Unit], new: list[Unit]) -> Iterator[Hunk]:
    numbers: dict[tuple[str, str], int] = {}
    old_keys = [numbers.setdefault(unit.key, len(numbers)) for unit in old]
    new_keys = [numbers.setdefault(unit.key, len(numbers)) for unit in new]
    steps = Indel.opcodes(old_keys, new_keys)
    for is_equal, run in groupby(steps, key=lambda step: step.tag == "equal"):
        if not is_equal:
            changes = list(run)
            old_run = old[changes[0].src_start : changes[-1].src_end]
            yield Hunk(old_run, new[changes[0].dest_start : changes[-1].dest_end])


def _words(unit: Unit) -> list[str]:
    """The unit's words; or its signs, if it has no word."""
    return _WORD.findall(text.folded(unit.text)) or list("".join(unit.text.split()))


def _without_counterpart(old: list[Unit], new: list[Unit]) -> list[Unit]:
    """The old units that have nothing in their place among the new ones.

    A unit was reworded if most of its words are still there, and each new word serves only one. The
    others, as in a translation, need as many unrelated new units to stand in for them.
    """
    old_has_remarks = any(unit.is_remark for unit in old)
    candidates = [unit for unit in new if old_has_remarks or not unit.is_remark]
    unused = Counter(word for unit in candidates for word in _words(unit))
    words_of = {unit: Counter(_words(unit)) for unit in old}

    def share_left(unit: Unit) -> float:
        kept = sum(min(count, unused[word]) for word, count in words_of[unit].items())
        return kept / max(1, words_of[unit].total())

    unmatched = []
    matched = 0
    for unit in sorted(old, key=share_left, reverse=True):
        if share_left(unit) >= KEPT_SHARE:
            for word, count in words_of[unit].items():
                unused[word] = max(0, unused[word] - count)
            matched += 1
        else:
            unmatched.append(unit)
    spare_units = len(candidates) - matched
    spare_size = sum(len(word) * count for word, count in unused.items())
    lost_size = sum(len(word) for unit in unmatched for word in _words(unit))
    are_replaced = len(unmatched) <= spare_units and spare_size >= LEAST_SIZE * lost_size
    return [] if are_replaced else unmatched
