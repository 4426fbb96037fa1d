"""The check `grounded`: every claim of the draft is supported by what the user gave."""

from dataclasses import replace
from functools import partial

from reflection_graph.checks.base import Check, CheckInput, CheckResult, DetailedResult
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.judging.claims import Claim
from reflection_graph.judging.judge import Judge, blaming_the_judge
from reflection_graph.judging.judgements import claims_in, complaint, judge_new_claims, with_note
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
    judge_claims = partial(_judge_claims, judge=judge, is_original=is_original)
    judgements = await judge_new_claims(situation, "grounded", all_claims, judge_claims)
    doubts = [judgement for judgement in judgements if not judgement["passed"]]
    lines = list(dict.fromkeys(map(complaint, doubts)))
    if not all(doubt.get("slight") for doubt in doubts):
        lines.append("Correct each from the source, or drop it.")
    return DetailedResult(not doubts, "\n".join(lines), len(doubts), judgements=judgements)


async def _judge_claims(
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
        {**with_note(judgement, SILENT), "slight": True}
        if not judgement["passed"] and sources.are_silent_on(judgement["text"])
        else judgement
        for judgement in judgements
    ]


def _original_is_a_source(situation: Situation) -> bool:
    """A draft to work from supplies the facts where nothing else does. A file to fix never does."""
    return not situation.sources and not situation.is_fixing
