"""The check `grounded`: every claim of the draft is supported by what the user gave."""

from dataclasses import replace
from functools import partial

from reflection_graph import policy
from reflection_graph.checks.base import Check, CheckInput, CheckResult, DetailedResult
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.judging.claims import Claim
from reflection_graph.judging.judge import Judge, blaming_the_judge
from reflection_graph.judging.judgements import as_doubt, claims_in, complaint, judge_new_claims
from reflection_graph.judging.sources import JudgeSources
from reflection_graph.situation import Situation
from reflection_graph.state import Judgement

SILENT = "The sources are silent on this, so the sentence was left as it is."


def with_judge(check: Check, judge: Judge) -> Check:
    """The check, made to run by asking this judge if it needs one."""

    async def run(check_input: CheckInput) -> CheckResult:
        with blaming_the_judge():
            return await _check_grounded(check_input.draft, judge)

    return replace(check, run=run) if check.needs_judge else check


async def _check_grounded(draft: str, judge: Judge) -> CheckResult:
    situation = judge.situation
    is_original = situation.is_original(draft)
    if is_original and _original_is_a_source(situation):
        return DetailedResult(True)
    all_claims = await claims_in(draft, situation)
    ask = partial(judge_claims, judge=judge, is_original=is_original)
    judgements = await judge_new_claims(situation, "grounded", all_claims, ask)
    return result_of(judgements)


def result_of(judgements: list[Judgement]) -> DetailedResult:
    """The check's result. Its feedback names doubts only where there is no fault to tell the writer."""
    failed = [judgement for judgement in judgements if not judgement["passed"]]
    faults = [judgement for judgement in failed if not policy.is_doubt(judgement)]
    if faults:
        lines = [*map(complaint, faults), "Correct each from the source, or drop it."]
    else:
        lines = [policy.describe_doubt(policy.to_doubt(judgement)) for judgement in failed]
    feedback = "\n".join(dict.fromkeys(lines))
    return DetailedResult(not failed, feedback, len(faults), judgements=judgements)


async def judge_claims(
    new_claims: list[Claim], *, judge: Judge, is_original: bool
) -> list[Judgement]:
    situation = judge.situation
    original = situation.original if _original_is_a_source(situation) else ""
    sources = await in_thread_if_long(situation.input_size, JudgeSources, situation, original)
    judgements = await judge.judge_support(new_claims, sources)
    if not is_original:
        return judgements
    # With no passage to correct it from, such a sentence could only be deleted.
    return [
        as_doubt(judgement, SILENT)
        if not judgement["passed"] and sources.are_silent_on(judgement["text"])
        else judgement
        for judgement in judgements
    ]


def _original_is_a_source(situation: Situation) -> bool:
    """A draft to work from supplies the facts where nothing else does. A file to fix never does."""
    return not situation.sources and not situation.is_fixing
