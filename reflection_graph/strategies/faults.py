"""The faults of a round that have a place in its draft."""

from typing import NamedTuple

from reflection_graph import policy
from reflection_graph.judging.judge import AGREES, THE_TASK
from reflection_graph.kinds.places import Span
from reflection_graph.state import Judgement, Round
from reflection_graph.text import clip


class Fault(NamedTuple):
    problem: str  # its name among the round's problems
    span: Span
    note: str  # for the writer
    claim: Judgement | None = None


def placed(round_: Round) -> list[Fault]:
    found = [
        Fault(check["name"], (place["span"][0], place["span"][1]), place["feedback"])
        for check in policy.failed(round_)
        for place in check.get("places", [])
    ]
    for doubt in round_.get("judgements", []):
        if doubt["passed"] or doubt.get("slight") or not doubt["span"] or doubt["text"] == THE_TASK:
            continue
        span = doubt["span"][0], doubt["span"][1]
        if doubt["about"] == "criterion":
            found.append(Fault(doubt["text"], span, f"Not met: {doubt['text']}. {doubt['note']}"))
        else:
            name = "grounded" if doubt["by"] == "grounded" else AGREES
            found.append(Fault(name, span, _on_claim(doubt), doubt))
    problems = policy.problems(round_)
    return [fault for fault in found if fault.problem in problems]


def _on_claim(doubt: Judgement) -> str:
    fault = "It is not supported." if doubt["by"] == "grounded" else "It disagrees with the source."
    says = f'The source says: "{clip(doubt["evidence"], 400)}"' if doubt["evidence"] else ""
    return " ".join(filter(None, [fault, doubt["note"], says]))
