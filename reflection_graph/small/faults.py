"""The faults of a round that have a place in its draft."""

from reflection_graph.documents.text import clip
from reflection_graph.findings import Finding, note_on, problem_name
from reflection_graph.state import Round
from reflection_graph.verdict import Verdict


def placed_faults(round_: Round) -> list[Finding]:
    """The places that the checks found, and the claims and quotations that the judge refused."""
    verdict = Verdict.of(round_)
    places = [place for check in verdict.failed_checks for place in verdict.places_of(check)]
    faults = [place for place in places if not place.get("protected")]
    # A missed task is a fault of the whole text, wherever the critic's quotation lies.
    faults += [found for found in verdict.refusals if found["span"] and not found.get("is_task")]
    return [fault for fault in faults if problem_name(fault) in verdict.problems]


def is_untrue(fault: Finding) -> bool:
    """Whether it is a claim that the sources do not bear out."""
    return fault["about"] == "claim" and fault["by"] != "keeps-meaning"


def describe_in_place(fault: Finding) -> str:
    """The fault, for a writer that is shown only the sentence."""
    if fault["about"] == "place":
        return fault["message"]
    if fault["about"] == "criterion":
        return f"Not met: {fault['text']}. {note_on(fault)}"
    if not is_untrue(fault):
        return f'It must say all that this says: "{clip(fault["text"], 400)}"'
    is_unsupported = fault["by"] == "grounded"
    sentences = ["It is not supported." if is_unsupported else "It disagrees with the source."]
    if note := note_on(fault):
        sentences.append(note)
    if fault["evidence"]:
        sentences.append(f'The source says: "{clip(fault["evidence"], 400)}"')
    return " ".join(sentences)
