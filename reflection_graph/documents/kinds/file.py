"""Find the new text of a file in a reply. The file may hold fences of its own, or be indented."""

from rapidfuzz.distance import Indel

from reflection_graph.documents.kinds.replies import Draft, build_draft
from reflection_graph.documents.patterns import lazy_pattern

# All that lies between the reply's first line of a fence and its last.
_OUTERMOST_FENCE = lazy_pattern(
    r"(?ms)^(?:`{3,}+|~{3,}+)[^\n`]*+\n(?P<body>.*)\n(?:`{3,}+|~{3,}+)[ \t]*+$"
)


def choose_reading(reply: str, usual: Draft, old: str) -> Draft:
    """Of the ways to read the reply, the one whose lines are most like the file's `old` text.

    `usual` is how the task's kind reads it. A wrong choice loses lines, which the loss rule refuses.
    """
    readings = [usual, Draft(reply.strip("\n").rstrip())]
    if fenced := _OUTERMOST_FENCE.search(reply):
        unwrapped = build_draft(reply, fenced["body"].strip("\n").rstrip())
        is_wrapped = not unwrapped.removed and not old.startswith(("```", "~~~"))
        if is_wrapped and unwrapped.text.strip():
            readings = [unwrapped, usual]
        else:
            readings.insert(1, unwrapped)
    old_lines = old.splitlines()
    return max(
        readings, key=lambda draft: Indel.normalized_similarity(draft.text.splitlines(), old_lines)
    )
