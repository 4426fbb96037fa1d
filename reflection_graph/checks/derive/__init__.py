"""Turn what a task asks of its whole answer into text checks. None can be a trusted check.

`material` sets pasted text aside, `demands` finds wordings that could be checks, and `scope` says
what each is about. Those that it cannot place bind only if the model confirms them, in `asking`.
"""

from collections.abc import Sequence
from typing import NamedTuple

from reflection_graph.checks.derive import layout, material, scope
from reflection_graph.checks.derive.answer import Answer
from reflection_graph.checks.derive.conflicts import consistent
from reflection_graph.checks.derive.demands import demands
from reflection_graph.checks.derive.place import Place

MOST_CHECKS = 100
MOST_SENTENCES = 200


class Reading(NamedTuple):
    """`certain` and `doubtful` lead from a spec to the task's words that it came from."""

    instruction: str
    certain: dict[str, str]
    doubtful: dict[str, str]


def read(task: str, explicit: Sequence[str] = ()) -> Reading:
    sentences = material.own_sentences(task)[:MOST_SENTENCES]
    instruction = "\n".join(sentence.text for sentence in sentences)
    answer = Answer.of(instruction)
    certain: dict[str, str] = {}
    doubtful: dict[str, str] = {}
    previous = ""
    for sentence, may_be_pasted in sentences:
        found = [*demands(sentence), *layout.demands(sentence, instruction, task)]
        for demand in sorted(found, key=lambda demand: demand.start):
            about = scope.about(Place.of(demand, found, sentence, previous, answer))
            if about != "other" and len(certain) + len(doubtful) < MOST_CHECKS:
                kept = certain if about == "whole" and not may_be_pasted else doubtful
                kept.setdefault(demand.spec, sentence[demand.start : demand.end])
        previous = sentence
    certain = consistent(certain, explicit)
    return Reading(instruction, certain, consistent(doubtful, [*explicit, *certain]))


def derive(task: str, explicit: Sequence[str] = ()) -> list[str]:
    """The checks that an English task certainly asks for, by rule and with no model call."""
    return list(read(task, explicit).certain)
