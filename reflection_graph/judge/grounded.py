"""The check `grounded`: every claim of the draft is supported by what the user gave."""

from functools import partial
from typing import Protocol

from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.findings import Finding, as_doubt
from reflection_graph.judge.claims import Claim
from reflection_graph.judge.judgements import claims_in, judge_new_claims
from reflection_graph.judge.sources import JudgeSources
from reflection_graph.situation import Situation

SILENT = "The sources are silent on this, so the sentence was left as it is."


class JudgeOfClaims(Protocol):
    async def judge_support(self, claims: list[Claim], sources: JudgeSources) -> list[Finding]: ...


async def judge_grounding(draft: str, situation: Situation, judge: JudgeOfClaims) -> list[Finding]:
    is_original = situation.is_original(draft)
    if is_original and _original_is_a_source(situation):
        return []
    all_claims = await claims_in(draft, situation)
    ask = partial(judge_claims, situation=situation, judge=judge, is_original=is_original)
    return await judge_new_claims(situation, "grounded", all_claims, ask)


async def judge_claims(
    new_claims: list[Claim], *, situation: Situation, judge: JudgeOfClaims, is_original: bool
) -> list[Finding]:
    original = situation.original if _original_is_a_source(situation) else ""
    sources = await in_thread_if_long(situation.input_size, JudgeSources, situation, original)
    judgements = await judge.judge_support(new_claims, sources)
    if not is_original:
        return judgements
    # With no passage to correct it from, such a sentence could only be deleted.
    return [
        as_doubt(judgement, SILENT)
        if judgement["status"] != "pass" and sources.are_silent_on(judgement["text"])
        else judgement
        for judgement in judgements
    ]


def _original_is_a_source(situation: Situation) -> bool:
    """A draft to work from supplies the facts where nothing else does. A file to fix never does."""
    return not situation.sources and not situation.fixes_one_file
