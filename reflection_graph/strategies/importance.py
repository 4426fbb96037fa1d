"""Which sentences a text can best do without. No model is asked."""

from collections import Counter
from collections.abc import Sequence

import regex

from reflection_graph import text
from reflection_graph.judging.claims import Claim
from reflection_graph.judging.evidence import stems

ASKED_FOR, FIGURE, TOPIC = (
    2.0,
    2.0,
    1.0,
)  # what a word adds by being in the task, a number, recurrent
FIRST, AFTER_HEADING, IN_PARAGRAPH = 3.0, 2.0, 1.25  # how much more such a first sentence counts
_LEANS_BACK = regex.compile(
    r"(?i)(?:it|its|this|these|that|those|they|their|he|his|she|her|but|however|instead|so|such"
    r"|otherwise|therefore|then|also|another|as a result|for example|on the other hand)\b"
)


def leans_back(sentence: str) -> bool:
    return bool(_LEANS_BACK.match(sentence))


def least_first(draft: str, stated: Sequence[Claim], task: str) -> list[Claim]:
    """By what each says for its length. None goes before a sentence that leans on it."""
    asked, own = stems(task), [stems(claim.text) for claim in stated]
    spread = Counter(stem for found in own for stem in found)
    worth, seen, end = list[float](), set[str](), 0
    for claim, found in zip(stated, own, strict=True):
        news = sum(
            (0.25 if stem in seen else 1)
            * (
                1
                + ASKED_FOR * (stem in asked)
                + FIGURE * stem.isdigit()
                + TOPIC * (spread[stem] > 1)
            )
            for stem in found
        )
        before = draft[end : claim.start]
        lead = AFTER_HEADING if text.terms(regex.sub(r"\d", "", before)) else 1
        lead = max(
            lead, IN_PARAGRAPH if regex.search(r"\n\s*\n", before) else 1, FIRST * (not seen)
        )
        worth.append(lead * news / (len(text.words(claim.text)) + 4))
        seen, end = seen | found, claim.end
    for place in reversed(range(1, len(stated))):
        if leans_back(stated[place].text):
            worth[place - 1] = max(worth[place - 1], worth[place])
    return [stated[place] for place in sorted(range(len(stated)), key=lambda i: (worth[i], -i))]
