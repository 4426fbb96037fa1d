"""Of a reworded sentence, take only the change that removes the unwanted words.

Told to drop one word, a small model often drops or swaps others too, such as an "only" or a "NEW:".
"""

from itertools import groupby
from typing import NamedTuple

import regex
from rapidfuzz.distance import Indel

from reflection_graph.documents.markup import Span
from reflection_graph.documents.markup.document import overlaps
from reflection_graph.documents.markup.editing import replace_spans
from reflection_graph.documents.patterns import lazy_pattern

_TOKEN = lazy_pattern(r"\w+|\S")
_ARTICLES = {"a", "an"}  # they follow the word after them
Token = regex.Match[str]


class _Change(NamedTuple):
    removed: list[Token]
    added: list[Token]
    # Both of these take in the token after the change, which may have gained a capital.
    old_span: Span
    new_span: Span


def narrow(old: str, new: str, unwanted: list[str]) -> str:
    """The old sentence with only the changes at the unwanted phrases.

    If those do not stand on their own, as when the sentence was recast, the new one is returned whole.
    """
    places = [
        match.span()
        for phrase in unwanted
        for match in regex.finditer(rf"(?i)(?<!\w){regex.escape(phrase)}(?!\w)", old)
    ]

    def is_unwanted(token: Token) -> bool:
        return any(overlaps(token.span(), place) for place in places)

    changes = _find_changes(old, new)
    needed = [change for change in changes if any(map(is_unwanted, change.removed))]
    others = [change for change in changes if change not in needed]
    removed = [token for change in needed for token in change.removed]
    reaches_all = all(any(overlaps(x.span(), place) for x in removed) for place in places)
    takes_neighbours = bool(_words([x for x in removed if not is_unwanted(x)]) - _ARTICLES)
    added_here = _words([token for change in needed for token in change.added])
    removed_elsewhere = _words([token for change in others for token in change.removed])
    if not needed or not reaches_all or takes_neighbours or added_here & removed_elsewhere:
        return new
    return replace_spans(old, {x.old_span: new[slice(*x.new_span)] for x in needed})


def _words(tokens: list[Token]) -> set[str]:
    return {token[0].casefold() for token in tokens if token[0].isalnum()}


def _find_changes(old: str, new: str) -> list[_Change]:
    old_tokens = list(_TOKEN.finditer(old))
    new_tokens = list(_TOKEN.finditer(new))
    steps = Indel.opcodes(
        [token[0].casefold() for token in old_tokens], [token[0].casefold() for token in new_tokens]
    )
    changes = []
    for is_equal, group in groupby(steps, key=lambda step: step.tag == "equal"):
        run = list(group)
        in_old = slice(run[0].src_start, run[-1].src_end)
        in_new = slice(run[0].dest_start, run[-1].dest_end)
        if not is_equal:
            spans = _around(old_tokens, in_old), _around(new_tokens, in_new)
            changes.append(_Change(old_tokens[in_old], new_tokens[in_new], *spans))
    return changes


def _around(tokens: list[Token], part: slice) -> Span:
    """From the end of the token before the part to the end of the token after it."""
    start = tokens[part.start - 1].end() if part.start else 0
    up_to_the_next = tokens[: part.stop + 1]
    return start, up_to_the_next[-1].end() if up_to_the_next else 0
