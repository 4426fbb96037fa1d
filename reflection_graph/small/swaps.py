"""A rewording that only swaps a refused phrase for other words, which a small judge can be asked about.

Shown both sentences whole, it doubts that "several" says all that "a number of" does.
"""

from itertools import groupby
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from reflection_graph.documents.markup import Span
from reflection_graph.documents.markup.document import overlaps

MOST_WORDS = 6  # on either side of a swap
# A word, or any sign but a comma, which may go with the phrase that it sets off.
_TOKEN = regex.compile(r"\w+(?:['’]\w+)?|[^\w\s,]")
# After one of these, a phrase is what is denied or compared, as in "not simply" and "more easily".
_BINDS_THE_NEXT = regex.compile(
    r"(?ri)(?:\b(?:not|never|cannot|more|less|most|as)|n['’]t)\s+(?:be\s+)?"
)


class Swap(NamedTuple):
    old: str
    new: str
    only_drops: bool  # words of the phrase are gone, and nothing else has changed
    is_bound: bool  # the word before it depends on it


def find_swaps(old: str, new: str, phrases: list[Span]) -> list[Swap]:
    """The changes, if each is a short one at one of these places of `old`. Otherwise there are none."""
    before = list(_TOKEN.finditer(old))
    after = list(_TOKEN.finditer(new))
    steps = Indel.opcodes([x[0].lower() for x in before], [x[0].lower() for x in after])
    swaps = []
    for is_equal, group in groupby(steps, key=lambda step: step.tag == "equal"):
        run = list(group)
        if is_equal:
            continue
        removed = before[run[0].src_start : run[-1].src_end]
        added = after[run[0].dest_start : run[-1].dest_end]
        in_phrase = [any(overlaps(x.span(), phrase) for phrase in phrases) for x in removed]
        if not any(in_phrase) or max(len(removed), len(added)) > MOST_WORDS:
            return []
        swaps.append(
            Swap(
                _text_of(removed),
                _text_of(added),
                all(in_phrase) and not added,
                is_bound(old, removed[0].start()),
            )
        )
    return swaps


def is_bound(sentence: str, start: int) -> bool:
    return bool(_BINDS_THE_NEXT.match(sentence, 0, start))


def _text_of(tokens: list[regex.Match[str]]) -> str:
    return tokens[0].string[tokens[0].start() : tokens[-1].end()] if tokens else ""
