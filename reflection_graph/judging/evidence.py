"""Find the passages of the sources that are nearest to a claim, by the words that they share."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from reflection_graph import text

PASSAGE_PIECES = 70  # words and marks; a longer sentence is cut
PICKED = 5  # passages for one claim, each with its neighbours
COMMON = 100  # a word in more passages says little, so only its first are scored
_CAMEL = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})")
_BREAK = regex.compile(r"\n(?![ \t]*+\p{Ll})")


def _stem(term: str) -> str:
    return term if term.isdigit() else term[:5].rstrip("s")


def stems(passage: str) -> set[str]:
    """Its words, cut short so that the forms of one word are alike."""
    return set(map(_stem, text.terms(f"{passage} {_CAMEL.sub(' ', passage)}")))


def _keys(passage: str) -> set[str]:
    return stems(passage) | set(map(" ".join, pairwise(map(_stem, text.terms(passage)))))


def _passages(source: str) -> Iterator[str]:
    for line in _BREAK.split(source):
        for sentence in text.sentences(line):
            pieces = text.pieces(" ".join(sentence.split()).lstrip("-*•#> "))
            for start in range(0, len(pieces), PASSAGE_PIECES):
                yield text.clip("".join(pieces[start : start + PASSAGE_PIECES]).strip(), 1000)


class Evidence:
    def __init__(self, sources: Sequence[str]) -> None:
        self.passages = [passage for source in sources for passage in _passages(source)]
        self._holding: dict[str, list[int]] = defaultdict(list)
        for place, passage in enumerate(self.passages):
            for key in _keys(passage):
                self._holding[key].append(place)

    def _ranked(self, claim: str) -> list[int]:
        """A rare word counts for more than a common one, and two words in a row count again."""
        scores: dict[int, float] = defaultdict(float)
        for key in sorted(_keys(claim) & self._holding.keys()):
            for place in self._holding[key][:COMMON]:
                scores[place] += math.log(1 + len(self.passages) / len(self._holding[key]))
        return sorted(scores, key=lambda place: (-scores[place], place))

    def nearest(self, claim: str) -> str:
        return next((self.passages[place] for place in self._ranked(claim)), "")

    def picked(self, claims: Sequence[str]) -> str:
        """What stands in for sources that are too long to be read whole."""
        best = {place for claim in claims for place in self._ranked(claim)[:PICKED]}
        around = {place + step for place in best for step in (-1, 0, 1)}
        kept = [place for place in sorted(around) if 0 <= place < len(self.passages)]
        gaps = ("" if place - 1 in around else "[…]\n" for place in kept)
        return "\n".join(gap + self.passages[place] for gap, place in zip(gaps, kept, strict=True))
