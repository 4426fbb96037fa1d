"""Turn what a task demands of its whole answer into text checks.

A derived check is never a trusted check. The work has four steps:

1. `material` separates the user's instruction from the text that is pasted into the task.
2. `demands` and `layout` find wordings that could be checks, such as "under 50 words".
3. `scope` decides whether each applies to the whole answer or to something else. Where it cannot
   tell, the check applies only if the model confirms it, in `asking`.
4. `conflicts` drops the checks that contradict one another.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from reflection_graph.checks.derive.answer import find_expected_answer
from reflection_graph.checks.derive.conflicts import drop_conflicts
from reflection_graph.checks.derive.context import DemandContext
from reflection_graph.checks.derive.demands import find_demands
from reflection_graph.checks.derive.layout import find_layout_demands
from reflection_graph.checks.derive.material import Sentence, find_instruction
from reflection_graph.checks.derive.scope import decide_scope

MAX_CHECKS = 100
MAX_SENTENCES = 200


class DerivedChecks(NamedTuple):
    """What the rules found in a task.

    `certain` and `doubtful` map the spec of a check to the task's words that it came from, such as
    `{"max-words=49": "under 50 words"}`. A doubtful check needs the model's confirmation.
    """

    instruction: str  # the task without its pasted material, one sentence on each line
    certain: dict[str, str]
    doubtful: dict[str, str]


class _Candidate(NamedTuple):
    """A check that the task asks for, or may ask for."""

    spec: str
    wording: str  # the task's words that it came from
    is_certain: bool


def derive(task: str, explicit: Sequence[str] = ()) -> list[str]:
    """Return the checks that an English task certainly asks for, with no model call."""
    return list(find_checks(task, explicit).certain)


def find_checks(task: str, explicit: Sequence[str] = ()) -> DerivedChecks:
    """Find the certain and the doubtful checks of an English task, with no model call.

    `explicit` holds the specs that the user gave. No derived check repeats or contradicts them.
    """
    sentences = find_instruction(task)[:MAX_SENTENCES]
    instruction = "\n".join(sentence.text for sentence in sentences)

    certain: dict[str, str] = {}
    doubtful: dict[str, str] = {}
    for candidate in _find_candidates(sentences, instruction, task):
        if len(certain) + len(doubtful) >= MAX_CHECKS:
            break
        checks = certain if candidate.is_certain else doubtful
        checks.setdefault(candidate.spec, candidate.wording)

    certain = drop_conflicts(certain, explicit)
    doubtful = drop_conflicts(doubtful, [*explicit, *certain])
    return DerivedChecks(instruction, certain, doubtful)


def _find_candidates(
    sentences: list[Sentence], instruction: str, task: str
) -> Iterator[_Candidate]:
    """Yield each demand that may apply to the whole answer, in the order of the task."""
    answer = find_expected_answer(instruction)
    previous_sentence = ""
    for sentence in sentences:
        demands = find_demands(sentence.text)
        demands += find_layout_demands(sentence.text, instruction, task)
        for demand in sorted(demands, key=lambda demand: demand.start):
            context = DemandContext.build(demand, demands, sentence.text, previous_sentence, answer)
            scope = decide_scope(context)
            if scope == "other":
                continue
            yield _Candidate(
                demand.spec,
                wording=sentence.text[demand.start : demand.end],
                is_certain=scope == "whole" and not sentence.may_be_pasted,
            )
        previous_sentence = sentence.text
