"""Work a missing phrase into one sentence. Shown a whole draft, a small model only copies it."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from reflection_graph import text

MOST_PHRASES = 2  # each takes a round of its own
MOST_USES = 4
LEAST_WORDS = 4  # of a sentence that is to take in a phrase
# A sentence is never taken across these, so the list, JSON or HTML around it stays as it is.
BOUNDS = '\n"<>|'
_RUN = regex.compile(f"[^{BOUNDS}]+")
_MARKER = regex.compile(r"\A(?:[-*+•#]+|\d+[.)]) +")


class Patch(NamedTuple):
    sentence: str
    phrase: str
    uses: int

    @property
    def instruction(self) -> str:
        times = f" {self.uses} times" if self.uses > 1 else ""
        return f'Must contain: "{self.phrase}"{times}\nSentence: {self.sentence}'

    def applied(self, draft: str, reply: str) -> str:
        return draft.replace(self.sentence, _MARKER.sub("", reply.strip()) or self.sentence, 1)


def plan(draft: str, needs: Sequence[tuple[str, int]]) -> Patch | None:
    """The first phrase that is lacking, for the longest sentence that holds none of them."""
    patterns, plain = (
        {phrase: text.phrase_pattern(phrase) for phrase, _ in needs},
        text.folded(draft),
    )
    gaps = [(phrase, times - len(patterns[phrase].findall(plain))) for phrase, times in needs]
    gaps = [(phrase, uses) for phrase, uses in gaps if uses > 0]
    if not 0 < len(gaps) <= MOST_PHRASES or gaps[0][1] > MOST_USES:
        return None
    sentences = [
        sentence
        for run in _RUN.findall(draft)
        for sentence in text.sentences(_MARKER.sub("", run.lstrip()))
        if len(text.words(sentence)) >= LEAST_WORDS
        and not any(pattern.search(text.folded(sentence)) for pattern in patterns.values())
    ]
    return Patch(max(sentences, key=len), *gaps[0]) if sentences else None
