"""What a small judge is asked about a sentence of the user's that a draft has reworded or dropped."""

from functools import partial
from itertools import product
from statistics import fmean

import regex

from reflection_graph.documents.markup.editing import one_line
from reflection_graph.findings import Finding, as_doubt, span_of
from reflection_graph.judge.judgements import ASSERTS_NOTHING, graded, probability
from reflection_graph.judge.rewordings import UNSURE_OF_SURVIVAL, Rewording
from reflection_graph.judge.unsourced import SourceFacts, has_value
from reflection_graph.models.base import Ask
from reflection_graph.prompts import Prompts, joined, quoted
from reflection_graph.situation import Situation
from reflection_graph.small.claims import asserts_nothing
from reflection_graph.small.logprobs import ask_alone, yes_or_no
from reflection_graph.small.swaps import Swap, find_swaps, is_bound
from reflection_graph.small.vetting import negates
from reflection_graph.verdict import Verdict

# The log-odds at which the embedded model is undecided on each question, as in `claims.py`.
STILL_STATED_BIAS = 0.1
KEEPS_ALL_BIAS = 1.0
SWAP_BIAS = 1.5
# A longer place is a sentence to be reworded, and not a phrase to be dropped.
MOST_REFUSED_WORDS = 5


async def chance_of_survival(old: str, new: str, prompts: Prompts, ask: Ask) -> float:
    """How likely it is that `new` says all that `old` does. That is asked in two ways."""
    is_stated = yes_or_no(prompts.is_stated, f"Claim: {old}")
    still_stated = await ask_alone(ask, joined(quoted("document", new), is_stated))
    both = joined(quoted("original", old), quoted("rewritten", new))
    keeps_all = await ask_alone(ask, joined(both, yes_or_no(prompts.keeps_all)))
    return probability(fmean([still_stated - STILL_STATED_BIAS, keeps_all - KEEPS_ALL_BIAS]))


async def judge_survival(rewording: Rewording, situation: Situation, ask: Ask) -> Finding:
    """Whether the draft still says what the user's sentence did."""
    settings = situation.settings
    old = rewording.old
    refused = _refused_words(situation)
    places = [found.span() for found in _any_of(refused).finditer(old.text)] if refused else []
    if rewording.new and (swaps := find_swaps(old.text, rewording.new.text, places)):
        return await _judge_swaps(swaps, rewording, situation, ask)
    if any(is_bound(old.text, start) for start, _ in places):
        refused = set()  # they are part of what it says
    chance = 0.0
    for said, says_now in _ways_to_compare(rewording, refused):
        chance = max(chance, await chance_of_survival(said, says_now, settings.prompts, ask))
        if chance >= settings.threshold:
            break
    if chance < settings.threshold and await asserts_nothing(
        old, settings.prompts, partial(ask_alone, ask)
    ):
        return rewording.judgement(passed=True, message=ASSERTS_NOTHING)
    return _graded(rewording, chance, situation)


async def _judge_swaps(
    swaps: list[Swap], rewording: Rewording, situation: Situation, ask: Ask
) -> Finding:
    """Where only refused words are gone, there is nothing to ask."""
    prompts = situation.settings.prompts
    if any(swap.is_bound and not swap.new for swap in swaps):
        return as_doubt(rewording.judgement(passed=False), UNSURE_OF_SURVIVAL)
    scores = []
    for swap in swaps:
        question = prompts.can_swap if swap.new else prompts.can_drop
        question = question.replace("{old}", swap.old).replace("{new}", swap.new)
        if not swap.only_drops:
            scores.append(
                await ask_alone(ask, joined(f"Sentence: {rewording.old.text}", yes_or_no(question)))
            )
    if not scores:
        return rewording.judgement(passed=True, message="Only words that a check refuses are gone.")
    chance = probability(min(scores) - SWAP_BIAS)
    return _graded(rewording, chance, situation)


def _graded(rewording: Rewording, chance: float, situation: Situation) -> Finding:
    """A lost number is a doubt at least."""
    judgement = graded(
        rewording.judgement(passed=False), chance, situation.settings, UNSURE_OF_SURVIVAL
    )
    lost_values = SourceFacts(rewording.passage).new_values(rewording.old.unnumbered)
    if judgement["status"] == "pass" and lost_values:
        return as_doubt(judgement, f"The draft no longer has {', '.join(lost_values)} here.")
    return judgement


def _ways_to_compare(rewording: Rewording, refused: set[str]) -> list[tuple[str, str]]:
    """Pairs of what the original said and what the draft says. It is enough that one pair agrees.

    The judge holds any further sentence against the draft, so the one that has taken the old one's
    place is first shown alone. And words that a check refuses, such as "simply", may go if
    nothing comes in their place.
    """
    old = rewording.old.alone
    olds = [old]
    if rewording.new and not SourceFacts(old).new_words(rewording.new.text):
        olds.append(_without(refused, old))
    news = [rewording.new.text if rewording.new else rewording.passage, rewording.passage]
    return [pair for pair in dict.fromkeys(product(olds, news)) if pair[0]]


def _refused_words(situation: Situation) -> set[str]:
    """The short phrases of the user's original at which a check has pointed.

    A "not" or a number is not among them: its wording may be unwanted, but what it says must stay.
    """
    phrases = set()
    for as_given in situation.rounds[:1]:
        verdict = Verdict.of(as_given)
        for check in verdict.failed_checks:
            phrases |= {as_given["draft"][slice(*span_of(x))] for x in verdict.places_of(check)}
    short = {phrase for phrase in phrases if 0 < len(phrase.split()) <= MOST_REFUSED_WORDS}
    return {phrase for phrase in short if not (negates(phrase) or has_value(phrase))}


def _without(phrases: set[str], sentence: str) -> str:
    return _any_of(phrases).sub("", sentence).strip() if phrases else sentence


def _any_of(phrases: set[str]) -> "regex.Pattern[str]":
    pattern = r"(?i)(?<!\w)\L<phrases>(?!\w),? ?"
    return regex.compile(pattern, phrases=[one_line(x) for x in phrases])


def without_corrections(rewordings: list[Rewording], situation: Situation) -> list[Rewording]:
    """The rewordings of the sentences in which the judge found no fault. The others had to change."""
    as_given = situation.rounds[:1]
    at_fault = [x["span"] for round_ in as_given for x in Verdict.of(round_).refusals if x["span"]]
    return [
        rewording
        for rewording in rewordings
        if not any(
            start < rewording.old.end and rewording.old.start < end for start, end in at_fault
        )
    ]
