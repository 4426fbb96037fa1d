"""What is asked before the first draft."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class LoopPrompts:
    derive: str = (
        "List the explicit, countable demands that the task makes of its answer. Do not answer it. "
        'Reply in JSON: {"checks": ["max-words=100"]}, or an empty list. Use only: max-words=N, '
        "min-words=N, max-chars=N, sentences=N, max-sentences=N, paragraphs=N, bullets=N, "
        "include=TEXT, exclude=TEXT, start=TEXT, end=TEXT."
    )
    confirm: str = (
        "Do not do the task. Say what each phrase from it applies to, in JSON, as in "
        '{"1": "one part"}. Choose from:\n'
        '"one part": one piece of the answer, and the task also asks for something else\n'
        '"each item": every one of several items\n'
        '"topic": something that the answer talks about\n'
        '"given text": a text that the user already has\n'
        '"whole answer": all that you are asked to write'
    )
    assess: str = (
        "Do not answer yet. Reply in JSON. Under `missing`, name the fact that the question needs "
        "and the sources lack. Under `queries`, list one or two keyword searches for it, with the "
        "full name of the person or thing. Under `conflicts`, list facts on which the sources "
        "disagree, if any. Set `enough` to true only if nothing is missing."
    )
