"""Measure how much one draft differs from another, and find where."""

from collections import Counter
from itertools import pairwise
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

from reflection_graph.documents.text import pieces, sentences, words

# Alignment takes quadratic time, so texts beyond these sizes get a coarser method.
MAX_ALIGNED_WORDS = 10_000
MAX_ALIGNED_LINES = 50_000


class DiffPart(NamedTuple):
    """A stretch of text in a diff, and what became of it."""

    change: Literal["same", "removed", "added"]
    text: str


class ChangedSentences(NamedTuple):
    """The sentences that differ between two drafts, one on each line."""

    old: str
    new: str


def change_ratio(old: str, new: str) -> float:
    """Return the share of words that changed, from 0 to 1."""
    old_words = words(old)
    new_words = words(new)
    if max(len(old_words), len(new_words)) <= MAX_ALIGNED_WORDS:
        return Indel.normalized_distance(old_words, new_words)
    # The pairs of neighbouring words that both texts have give an estimate of the words kept.
    shared_pairs = Counter(pairwise(old_words)) & Counter(pairwise(new_words))
    return 1 - 2 * shared_pairs.total() / (len(old_words) + len(new_words))


def word_diff(old: str, new: str) -> list[DiffPart]:
    """Compare two texts word by word, or line by line if a very long stretch differs.

    The parts give `old` when the added ones are left out, and `new` when the removed ones are.
    """
    old_pieces = pieces(old)
    new_pieces = pieces(new)
    prefix_length = Prefix.similarity(old_pieces, new_pieces)
    suffix_length = Postfix.similarity(old_pieces[prefix_length:], new_pieces[prefix_length:])
    old_suffix_start = len(old_pieces) - suffix_length
    new_suffix_start = len(new_pieces) - suffix_length

    old_middle = old_pieces[prefix_length:old_suffix_start]
    new_middle = new_pieces[prefix_length:new_suffix_start]
    if max(len(old_middle), len(new_middle)) > MAX_ALIGNED_WORDS:
        old_middle = _regroup_as_lines(old_middle)
        new_middle = _regroup_as_lines(new_middle)

    parts = [
        DiffPart("same", "".join(old_pieces[:prefix_length])),
        *_align(old_middle, new_middle),
        DiffPart("same", "".join(old_pieces[old_suffix_start:])),
    ]
    return [part for part in parts if part.text]


def _regroup_as_lines(text_pieces: list[str]) -> list[str]:
    """Join the pieces into lines, or into one string if even the lines are too many to align."""
    text = "".join(text_pieces)
    lines = text.splitlines(keepends=True)
    return lines if len(lines) <= MAX_ALIGNED_LINES else [text]


def _align(old_pieces: list[str], new_pieces: list[str]) -> list[DiffPart]:
    """Diff two lists. Each run of edits becomes a removed and an added part, which may be empty."""
    parts: list[DiffPart] = []
    for edit in Levenshtein.opcodes(old_pieces, new_pieces):
        old_text = "".join(old_pieces[edit.src_start : edit.src_end])
        new_text = "".join(new_pieces[edit.dest_start : edit.dest_end])
        if edit.tag == "equal":
            parts.append(DiffPart("same", old_text))
            continue
        follows_an_edit = bool(parts) and parts[-1].change == "added"
        if follows_an_edit:
            earlier_added = parts.pop()
            earlier_removed = parts.pop()
            old_text = earlier_removed.text + old_text
            new_text = earlier_added.text + new_text
        parts.append(DiffPart("removed", old_text))
        parts.append(DiffPart("added", new_text))
    return parts


def changed_sentences(old: str, new: str) -> ChangedSentences:
    """Return the sentences that differ, as they were and as they are.

    Where a sentence was only deleted, the one before it is included on both sides, so that the
    new side has something to show.
    """
    old_sentences = sentences(old)
    new_sentences = sentences(new)
    old_changed: list[str] = []
    new_changed: list[str] = []
    for edit in Levenshtein.opcodes(old_sentences, new_sentences):
        if edit.tag == "equal":
            continue
        context = 1 if edit.tag == "delete" else 0
        old_changed += old_sentences[max(0, edit.src_start - context) : edit.src_end]
        new_changed += new_sentences[max(0, edit.dest_start - context) : edit.dest_end]
    return ChangedSentences("\n".join(old_changed), "\n".join(new_changed))


def line_diff(old: str, new: str) -> str:
    """Return the lines that differ, marked - and +, with an unchanged line on each side."""
    old_lines = old.splitlines()
    new_lines = new.splitlines()
    steps = Indel.opcodes(old_lines, new_lines)
    lines = []
    for step in steps:
        if step.tag == "delete":
            lines += [f"-{line}" for line in old_lines[step.src_start : step.src_end]]
        elif step.tag == "insert":
            lines += [f"+{line}" for line in new_lines[step.dest_start : step.dest_end]]
        else:
            same = [f" {line}" for line in old_lines[step.src_start : step.src_end]]
            lines += same if len(same) < 4 else [same[0], "…", same[-1]]
    return "\n".join(lines)
