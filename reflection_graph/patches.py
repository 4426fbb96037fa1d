"""Work missing phrases into one sentence. Shown a whole draft, a small model only copies it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from reflection_graph import text

MOST_PHRASES = 2
MOST_USES = 4
LEAST_WORDS = 4  # of a sentence that is to take in a phrase
# A sentence is never taken across these, so the list, JSON or HTML around it stays as it is.
BOUNDS = '\n"<>|'
_RUN = regex.compile(f"[^{BOUNDS}]+")
_MARKER = regex.compile(r"\A(?:[-*+•#]+|\d+[.)]) +")


class Patch(NamedTuple):
    sentence: str
    uses: tuple[str, ...]  # each phrase, as often as it is lacking

    @property
    def instruction(self) -> str:
        wanted = (f'"{x}"' + f" {n} times" * (n > 1) for x, n in Counter(self.uses).items())
        return f"Must contain: {' and '.join(wanted)}\nSentence: {self.sentence}"

    def opening(self, again: bool) -> str:
        """The old first words, which keep the model from answering the task anew; or the phrase."""
        if again:
            return self.uses[0][0].upper() + self.uses[0][1:]
        return "".join(text.pieces(self.sentence)[:2]).rstrip()

    def enough_of(self, reply: str) -> str | None:
        """Of a reply that ran on until it was cut off, the whole sentences that do the job."""
        sentences = text.sentences(reply)
        heads = (" ".join(sentences[:n]) for n in range(1, len(sentences)))
        return next((head for head in heads if not lacking(head, Counter(self.uses).items())), None)

    def applied(self, draft: str, reply: str) -> str:
        return draft.replace(self.sentence, _MARKER.sub("", reply.strip()) or self.sentence, 1)


def lacking(draft: str, needs: Iterable[tuple[str, int]]) -> dict[str, int]:
    plain = text.folded(draft)
    gaps = {x: times - len(text.phrase_pattern(x).findall(plain)) for x, times in needs}
    return {phrase: gap for phrase, gap in gaps.items() if gap > 0}


def plan(draft: str, needs: Sequence[tuple[str, int]]) -> Patch | None:
    """The phrases that are lacking, for the longest sentence that holds none of them."""
    gaps = lacking(draft, needs)
    if not 0 < len(gaps) <= MOST_PHRASES or sum(gaps.values()) > MOST_USES:
        return None
    patterns = [text.phrase_pattern(phrase) for phrase, _ in needs]
    sentences = [
        sentence
        for run in _RUN.findall(draft)
        for sentence in text.sentences(_MARKER.sub("", run.lstrip()))
        if len(text.words(sentence)) >= LEAST_WORDS
        and not any(pattern.search(text.folded(sentence)) for pattern in patterns)
    ]
    return Patch(max(sentences, key=len), tuple(Counter(gaps).elements())) if sentences else None
