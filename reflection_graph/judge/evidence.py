"""Find the passages of the sources that are nearest to a claim, by the words that they share."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from reflection_graph.documents import text
from reflection_graph.documents.patterns import lazy_pattern
from reflection_graph.documents.text.wrapping import unwrapped_lines

PASSAGE_PIECES = 70  # words and marks; a longer sentence is cut
PASSAGES_A_CLAIM = 5  # in an excerpt, each with its neighbours
CANDIDATES = 30  # for covering a claim
ONCE_COVERED = 0.25  # of its weight is left to a word that a chosen passage has
COMMON = 100  # a word in more passages says little, so only the first of those are scored
_CAMEL_CASE_HUMP = lazy_pattern(r"(?<=\p{Ll})(?=\p{Lu})")


def _stem(term: str) -> str:
    return term if term.isdigit() else term[:5].rstrip("s")


def stems(passage: str) -> set[str]:
    """The passage's words, cut short so that the forms of one word are alike."""
    # A long text repeats most of its words, and each need be read only once.
    distinct = " ".join(set(passage.split()))
    return set(map(_stem, text.terms(distinct))) | _stems_between_humps(distinct)


def _stems_between_humps(passage: str) -> set[str]:
    """The passage's stems with "camelCase" read as two words. Empty if it has no such word."""
    with_humps_split, humps = _CAMEL_CASE_HUMP.subn(" ", passage)
    return set(map(_stem, text.terms(with_humps_split))) if humps else set()


def _index_keys(passage: str) -> set[str]:
    """The passage's stems, and each pair of them that stand side by side."""
    in_order = list(map(_stem, text.terms(passage)))
    return {*in_order, *_stems_between_humps(passage), *map(" ".join, pairwise(in_order))}


def _split_passages(source: str) -> Iterator[str]:
    for line in unwrapped_lines(source):
        for sentence in text.sentences(line):
            pieces = text.pieces(" ".join(sentence.split()).lstrip("-*•#> "))
            for start in range(0, len(pieces), PASSAGE_PIECES):
                yield text.clip("".join(pieces[start : start + PASSAGE_PIECES]).strip(), 1000)


class Evidence:
    """An index of the sentences of some sources."""

    def __init__(self, sources: Sequence[str]) -> None:
        self.passages = [passage for source in sources for passage in _split_passages(source)]
        self._passages_with: dict[str, list[int]] = defaultdict(list)
        for index, passage in enumerate(self.passages):
            for key in _index_keys(passage):
                self._passages_with[key].append(index)

    def _rank(self, claim: str) -> list[int]:
        """The indexes of the passages that share a key with the claim, the nearest first."""
        scores: dict[int, float] = defaultdict(float)
        for key in sorted(_index_keys(claim) & self._passages_with.keys()):
            indexes = self._passages_with[key]
            rarity = self._rarity(key)
            for index in indexes[:COMMON]:
                scores[index] += rarity
        return sorted(scores, key=lambda index: (-scores[index], index))

    def _rarity(self, key: str) -> float:
        return math.log(1 + len(self.passages) / len(self._passages_with[key]))

    def covering(self, claim: str, words: int) -> str:
        """The passages that together have most of the claim, in their order and within so many words."""
        weights = {x: self._rarity(x) for x in _index_keys(claim) if x in self._passages_with}
        nearest = self._rank(claim)[:CANDIDATES]
        keys = {
            index: sorted(_index_keys(self.passages[index]) & weights.keys()) for index in nearest
        }
        chosen: list[int] = []
        while keys and words > 0:
            best = max(keys, key=lambda index: sum(weights[key] for key in keys[index]))
            covered = keys.pop(best)
            length = len(self.passages[best].split())
            if length <= words or not chosen:
                chosen.append(best)
                words -= length
                weights.update({key: weights[key] * ONCE_COVERED for key in covered})
        passages = (self.passages[index] for index in sorted(chosen))
        return " ".join(x if x.endswith((".", "!", "?")) else f"{x}." for x in passages)

    def nearest(self, claim: str) -> str:
        """The best passage, or "" if none shares a word with the claim."""
        ranked = self._rank(claim)
        return self.passages[ranked[0]] if ranked else ""

    def select(self, topic: str, count: int) -> list[str]:
        indexes = dict.fromkeys([*self._rank(topic), *range(len(self.passages))])
        return [self.passages[index] for index in sorted(islice(indexes, count))]

    def excerpts(self, claims: Sequence[str]) -> str:
        """The passages that bear on the claims, in their order, with […] for each gap."""
        wanted: set[int] = set()
        for claim in claims:
            for index in self._rank(claim)[:PASSAGES_A_CLAIM]:
                wanted |= {index - 1, index, index + 1}
        lines = []
        for index in sorted(wanted):
            if not 0 <= index < len(self.passages):
                continue
            if index - 1 not in wanted:
                lines.append("[…]")
            lines.append(self.passages[index])
        return "\n".join(lines)
