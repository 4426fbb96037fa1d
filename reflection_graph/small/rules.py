"""Where a draft applies a document's rules to a case, a small judge works the case out by itself first.

With the draft in view, it agrees with whatever that says.
"""

from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.findings import Finding, as_doubt
from reflection_graph.judge.judgements import on_criterion, probability
from reflection_graph.prompts import Prompts, joined, quoted
from reflection_graph.situation import Situation
from reflection_graph.small.comparisons import compare
from reflection_graph.small.logprobs import Questioner, yes_or_no
from reflection_graph.verdict import Verdict

THE_RULES = "Gives what the rules give for this case"
DISAGREES = "The judge worked the case out by itself, and may have come to another outcome."
RULING_TOKENS = 60
# The log-odds at which the embedded model is undecided on each question, as in `claims.py`.
IS_CASE_BIAS = -3.5
SAME_OUTCOME_BIAS = 0.0
FITS_RULING_BIAS = -0.6


async def judge_by_rules(draft: str, situation: Situation, questioner: Questioner) -> list[Finding]:
    """One judgement, with the judge's own ruling as its evidence; or none, if the task is no case.

    The ruling may be the one that is wrong, so a draft that differs is in doubt and has no fault.
    """
    ruling = _earlier_ruling(situation) or await _work_out(situation, questioner)
    if not ruling:
        return []
    chance = await _chance_of_agreement(draft, ruling, situation.settings.prompts, questioner)
    judgement = on_criterion(THE_RULES, passed=chance >= situation.settings.threshold)
    judgement["probability"] = chance
    judgement["evidence"] = ruling
    judgement["is_ruling"] = True
    return [judgement if judgement["status"] == "pass" else as_doubt(judgement, DISAGREES)]


async def _chance_of_agreement(
    draft: str, ruling: str, prompts: Prompts, questioner: Questioner
) -> float:
    """That is asked in two ways, and the lower answer counts, as each misses what the other sees."""
    ask = questioner.log_odds_without_sources
    both = joined(quoted("ruling", ruling), quoted("reply", draft))
    same_outcome = await ask(joined(both, yes_or_no(prompts.is_same_outcome)))
    is_consistent = yes_or_no(prompts.is_consistent, f"Statement: {draft}")
    fits_ruling = await ask(joined(quoted("document", ruling), is_consistent))
    return probability(min(same_outcome - SAME_OUTCOME_BIAS, fits_ruling - FITS_RULING_BIAS))


def _earlier_ruling(situation: Situation) -> str:
    for round_ in situation.rounds_with_valid_verdicts:
        for judgement in Verdict.of(round_).judgements:
            if judgement.get("is_ruling"):
                return judgement["evidence"]
    return ""


async def _work_out(situation: Situation, questioner: Questioner) -> str:
    prompts = situation.settings.prompts
    case = situation.user_task
    if await questioner.log_odds(yes_or_no(prompts.is_case), case) < IS_CASE_BIAS:
        return ""
    rules = questioner.sources.passages_on(case)
    comparisons = await in_thread_if_long(len(case), compare, case, rules)
    instruction = joined(" ".join(comparisons), prompts.rule_on)
    return (await questioner.short_answer(instruction, case, RULING_TOKENS)).strip()
