"""The faults of a round that have a place in its draft."""

from reflection_graph import policy
from reflection_graph.judging.judgements import problem_name
from reflection_graph.state import Fault, Judgement, Round
from reflection_graph.text import clip


def placed_faults(round_: Round) -> list[Fault]:
    """The places that the checks found, and the claims and quotations that the judge refused."""
    faults = []
    for check in policy.failed_checks(round_):
        for place in check.get("places", []):
            if place.get("protected"):
                continue
            faults.append(
                Fault(
                    problem=check["name"],
                    span=place["span"],
                    feedback=place["feedback"],
                    claim=None,
                )
            )
    for judgement in policy.refusals(round_):
        # A missed task is a fault of the whole text, wherever the critic's quotation lies.
        if judgement["span"] and not judgement.get("is_task"):
            faults.append(_from_judgement(judgement, judgement["span"]))
    problems = policy.problems(round_)
    return [fault for fault in faults if fault["problem"] in problems]


def _from_judgement(judgement: Judgement, span: list[int]) -> Fault:
    problem = problem_name(judgement)
    if judgement["about"] == "criterion":
        feedback = f"Not met: {judgement['text']}. {judgement['note']}"
        return Fault(problem=problem, span=span, feedback=feedback, claim=None)
    if judgement["by"] == "keeps-meaning":
        feedback = f'It must say all that this says: "{clip(judgement["text"], 400)}"'
        return Fault(problem=problem, span=span, feedback=feedback, claim=None)
    is_unsupported = judgement["by"] == "grounded"
    sentences = ["It is not supported." if is_unsupported else "It disagrees with the source."]
    if judgement["note"]:
        sentences.append(judgement["note"])
    if judgement["evidence"]:
        sentences.append(f'The source says: "{clip(judgement["evidence"], 400)}"')
    return Fault(problem=problem, span=span, feedback=" ".join(sentences), claim=judgement)
