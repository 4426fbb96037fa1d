"""Writes the feedback on failing tests: all their names, and then as many messages as fit."""

from collections.abc import Sequence
from typing import NamedTuple

from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text import clip
from reflection_graph.views import MAX_FEEDBACK_CHARS

_MAX_NAME_CHARS = 120
# A message says too little in less room than this, so the later ones are left out instead.
_MIN_MESSAGE_CHARS = 250
_MAX_COUNT_CHARS = len("; and 1000000 more")
# This matches the file and the groups before a test's own name, as in "test_cart.py::TestCart::".
_NAME_PREFIX = lazy_pattern(r"^[^\[]*(?:::| [>›] )")


class Failure(NamedTuple):
    name: str
    message: str


def format_failures(headline: str, failures: Sequence[Failure], rest: str = "") -> str:
    """Write feedback that fits the size limit. `rest` is other output, which comes last.

    `headline` is a sentence without its full stop, such as "2 of 9 tests failed".
    """
    if len(failures) > 1:
        room_for_names = MAX_FEEDBACK_CHARS - _MIN_MESSAGE_CHARS - len(headline)
        names = _list_names([failure.name for failure in failures], room_for_names)
        opening = f"{headline}: {names}"
    else:
        opening = f"{headline}."

    entries = [
        f"{clip(failure.name, _MAX_NAME_CHARS)}: {failure.message}"
        for failure in failures
        if failure.message
    ]
    if len(failures) == 1 and not entries:
        entries.append(failures[0].name)
    if rest:
        entries.append(rest)
    return "\n".join([opening, *_fit(entries, MAX_FEEDBACK_CHARS - len(opening))])


def _list_names(names: list[str], room: int) -> str:
    """Join the names. If they are too many, their prefixes go first, and then the last names."""
    if len("; ".join(names)) > room:
        names = [_NAME_PREFIX.sub("", name) for name in names]
    listed: list[str] = []
    room -= _MAX_COUNT_CHARS
    for name in names:
        shown = clip(name, _MAX_NAME_CHARS)
        room -= len(f"; {shown}")
        if room < 0:
            listed.append(f"and {len(names) - len(listed)} more")
            break
        listed.append(shown)
    return "; ".join(listed)


def _fit(entries: list[str], room: int) -> list[str]:
    """Keep the first entries, and cut the longest of them, so that they fit as lines in `room`."""
    kept = []
    needed = 0
    for entry in entries:
        needed += min(len(entry) + 1, _MIN_MESSAGE_CHARS)
        if needed > room:
            break
        kept.append(entry)

    # What a short entry leaves of its share goes to the longer ones.
    shortest_first = sorted(range(len(kept)), key=lambda index: len(kept[index]))
    for done, index in enumerate(shortest_first):
        share = room // (len(kept) - done)
        kept[index] = clip(kept[index], share - 1)
        room -= len(kept[index]) + 1
    return kept
