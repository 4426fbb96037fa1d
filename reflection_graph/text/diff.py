"""How much, and where, one draft differs from another."""

from collections import Counter
from itertools import pairwise
from typing import Literal

from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

from reflection_graph.text import pieces, sentences, words

EXACT_LIMIT = 10_000  # alignment is quadratic, so longer texts get a coarser method
Span = tuple[Literal["same", "removed", "added"], str]


def change_ratio(old: str, new: str) -> float:
    """The share of words that changed, from 0 to 1."""
    before, after = words(old), words(new)
    if max(len(before), len(after)) <= EXACT_LIMIT:
        return Indel.normalized_distance(before, after)
    kept = (Counter(pairwise(before)) & Counter(pairwise(after))).total()
    return 1 - 2 * kept / (len(before) + len(after))


def word_diff(old: str, new: str) -> list[Span]:
    """Spans that give `old` without the added ones, and `new` without the removed ones."""
    before, after = pieces(old), pieces(new)
    head = Prefix.similarity(before, after)
    tail = Postfix.similarity(before[head:], after[head:])
    middle = before[head : len(before) - tail], after[head : len(after) - tail]
    if max(map(len, middle)) > EXACT_LIMIT:
        middle = _lines(middle[0]), _lines(middle[1])
    spans: list[Span] = [("same", "".join(before[:head]))]
    spans += _align(*middle)
    spans.append(("same", "".join(before[len(before) - tail :])))
    return [span for span in spans if span[1]]


def _lines(parts: list[str]) -> list[str]:
    lines = "".join(parts).splitlines(keepends=True)
    return lines if len(lines) <= 5 * EXACT_LIMIT else ["".join(lines)]


def _align(before: list[str], after: list[str]) -> list[Span]:
    spans: list[Span] = []
    changing = False
    for step in Levenshtein.opcodes(before, after):
        old = "".join(before[step.src_start : step.src_end])
        new = "".join(after[step.dest_start : step.dest_end])
        if step.tag == "equal":
            spans.append(("same", old))
        elif changing:
            spans[-2:] = [("removed", spans[-2][1] + old), ("added", spans[-1][1] + new)]
        else:
            spans += [("removed", old), ("added", new)]
        changing = step.tag != "equal"
    return spans


def changed_sentences(old: str, new: str) -> tuple[str, str]:
    """What differs, as it was and as it is. Where one is only dropped, its neighbour is shown too."""
    before, after = sentences(old), sentences(new)
    was, now = list[str](), list[str]()
    for step in Levenshtein.opcodes(before, after):
        if step.tag != "equal":
            beside = 1 if step.tag == "delete" else 0
            was += before[max(0, step.src_start - beside) : step.src_end]
            now += after[max(0, step.dest_start - beside) : step.dest_end]
    return "\n".join(was), "\n".join(now)
