"""What a small judge is asked about a sentence of the user's that a draft has reworded or dropped."""

from functools import partial
from statistics import fmean

from reflection_graph import policy
from reflection_graph.judging.judgements import as_doubt, graded
from reflection_graph.judging.rewordings import UNSURE_OF_SURVIVAL, Rewording
from reflection_graph.judging.unsourced import SourceFacts
from reflection_graph.models.base import Ask
from reflection_graph.prompts import Prompts, joined, quoted
from reflection_graph.situation import Situation
from reflection_graph.small.claims import asserts_nothing
from reflection_graph.small.logprobs import ask_alone, probability, yes_or_no
from reflection_graph.state import Judgement

# The log-odds at which the embedded model is undecided on each question, as in `claims.py`.
STILL_STATED_BIAS = -1.5
KEEPS_ALL_BIAS = 1.0


async def chance_of_survival(old: str, new: str, prompts: Prompts, ask: Ask) -> float:
    """How likely it is that `new` says all that `old` does. That is asked in two ways."""
    is_stated = yes_or_no(prompts.is_stated, f"Claim: {old}")
    still_stated = await ask_alone(ask, joined(quoted("document", new), is_stated))
    both = joined(quoted("original", old), quoted("rewritten", new))
    keeps_all = await ask_alone(ask, joined(both, yes_or_no(prompts.keeps_all)))
    return probability(fmean([still_stated - STILL_STATED_BIAS, keeps_all - KEEPS_ALL_BIAS]))


async def judge_survival(rewording: Rewording, situation: Situation, ask: Ask) -> Judgement:
    """Whether the draft still says what the user's sentence did. A lost number is a doubt at least."""
    settings = situation.settings
    old = rewording.old
    chance = await chance_of_survival(old.alone, rewording.passage, settings.prompts, ask)
    if chance < settings.threshold and await asserts_nothing(
        old, settings.prompts, partial(ask_alone, ask)
    ):
        return rewording.judgement(passed=True, note="It asserts nothing.")
    judgement = graded(rewording.judgement(passed=False), chance, settings, UNSURE_OF_SURVIVAL)
    lost_values = SourceFacts(rewording.passage).new_values(old.unnumbered)
    if judgement["passed"] and lost_values:
        return as_doubt(judgement, f"The draft no longer has {', '.join(lost_values)} here.")
    return judgement


def without_corrections(rewordings: list[Rewording], situation: Situation) -> list[Rewording]:
    """The rewordings of the sentences in which the judge found no fault. The others had to change."""
    as_given = situation.rounds[:1]
    at_fault = [x["span"] for round_ in as_given for x in policy.refusals(round_) if x["span"]]
    return [
        rewording
        for rewording in rewordings
        if not any(
            start < rewording.old.end and rewording.old.start < end for start, end in at_fault
        )
    ]
