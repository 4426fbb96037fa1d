"""The claims of the user's original that a draft no longer has word for word, and what it has instead."""

from typing import NamedTuple

from rapidfuzz import fuzz, process, utils
from rapidfuzz.distance import Levenshtein

from reflection_graph.findings import Finding, finding
from reflection_graph.judge.claims import Claim

MOST_SHOWN = 6  # of the draft's claims, for one of the original
UNSURE_OF_SURVIVAL = "The judge cannot tell whether the draft still says this."


class Rewording(NamedTuple):
    old: Claim
    passage: str  # the claims of the draft that may still say it
    new: Claim | None  # the one that has taken its place, if any has

    def judgement(self, *, passed: bool, message: str = "") -> Finding:
        """Its text is the original's. Its place and its evidence are the draft's."""
        return finding(
            "keeps-meaning",
            "claim",
            "pass" if passed else "fault",
            message,
            text=self.old.text,
            span=[self.new.start, self.new.end] if self.new else None,
            evidence=self.new.text if self.new else "",
        )


def find_rewordings(old_claims: list[Claim], new_claims: list[Claim]) -> list[Rewording]:
    old_texts = [claim.text for claim in old_claims]
    new_texts = [claim.text for claim in new_claims]
    kept = set(new_texts)
    unchanged = set(old_texts)
    rewordings = []
    for old_run, new_run in _changed_runs(old_texts, new_texts):
        gone = [claim for claim in old_claims[old_run] if claim.text not in kept]
        added = [claim for claim in new_claims[new_run] if claim.text not in unchanged]
        replaced = {old for new in added for old in _most_like(new, gone, 1)}
        for old in gone:
            nearest = _most_like(old, added, MOST_SHOWN)
            # It may also have moved, or be said elsewhere already.
            shown = {*nearest, *_most_like(old, new_claims, 1)}
            passage = " ".join(claim.text for claim in sorted(shown, key=lambda x: x.start))
            new = nearest[0] if old in replaced else None
            rewordings.append(Rewording(old, passage, new))
    return rewordings


def _changed_runs(old_texts: list[str], new_texts: list[str]) -> list[tuple[slice, slice]]:
    """The stretches between the claims that both have, in the old text and in the new."""
    runs = []
    old_start = 0
    new_start = 0
    for block in Levenshtein.opcodes(old_texts, new_texts).as_matching_blocks():
        runs.append((slice(old_start, block.a), slice(new_start, block.b)))
        old_start = block.a + block.size
        new_start = block.b + block.size
    return runs


def _most_like(claim: Claim, others: list[Claim], count: int) -> list[Claim]:
    texts = [other.text for other in others]
    matches = process.extract(
        claim.text, texts, scorer=fuzz.ratio, processor=utils.default_process, limit=count
    )
    return [others[index] for _, _, index in matches]


def as_criterion(old_text: str) -> str:
    """That a claim survives, for a judge that sees the whole draft."""
    return (
        'The draft still has each fact, instruction, condition and "not" of this part of the '
        f'original, if it has any, with who does what and when: "{old_text}"'
    )
