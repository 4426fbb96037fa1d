"""A rewording that only swaps a refused phrase for other words, which a small judge can be asked about.

Shown both sentences whole, it doubts that "several" says all that "a number of" does.
"""

from itertools import groupby
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from reflection_graph.documents.markup import Span
from reflection_graph.documents.markup.document import overlaps
from reflection_graph.documents.patterns import lazy_pattern

MOST_WORDS = 6  # on either side of a swap
# A word, or any sign but a comma, which may go with the phrase that it sets off.
_TOKEN = lazy_pattern(r"\w+(?:['’]\w+)?|[^\w\s,]")
# After one of these, a phrase is what is denied or compared, as in "not simply" and "more easily".
_BINDS_THE_NEXT = lazy_pattern(
    r"(?ri)\b(?:more|less|most|as)\s+|(?:\b(?:not|never|cannot)|n['’]t)\s+(?:\w+\s+){0,2}"
)
_A_VERB = lazy_pattern(
    r" (?!(?:an?|the|this|that|these|those|my|your|our|their|its?|\w+ing)\b)[a-z]"
)


class Swap(NamedTuple):
    old: str
    new: str
    only_drops: bool  # the phrase is gone, and nothing else has changed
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
        rest = [x for x in before if x not in removed and _share_a_phrase(x, removed, phrases)]
        if rest and not added and not opens_an_infinitive(_text_of(rest), old[rest[-1].end() :]):
            # What is left of the phrase has taken its place.
            removed = sorted([*removed, *rest], key=lambda token: token.start())
            added = rest
        only_drops = all(in_phrase) and not added
        bound = is_bound(old, removed[0].start())
        swaps.append(Swap(_text_of(removed), _text_of(added), only_drops, bound))
    return swaps


def _share_a_phrase(
    token: regex.Match[str], others: list[regex.Match[str]], phrases: list[Span]
) -> bool:
    own = [phrase for phrase in phrases if overlaps(token.span(), phrase)]
    return any(overlaps(other.span(), phrase) for other in others for phrase in own)


def opens_an_infinitive(words: str, after: str) -> bool:
    """Then their "to" says all that they do, as with "in order to" and "so as to"."""
    return words.lower().split()[-1] == "to" and bool(_A_VERB.match(after))


def is_bound(sentence: str, start: int) -> bool:
    return bool(_BINDS_THE_NEXT.match(sentence, 0, start))


def _text_of(tokens: list[regex.Match[str]]) -> str:
    return tokens[0].string[tokens[0].start() : tokens[-1].end()] if tokens else ""
