"""The check `grounded`: every claim of the draft is supported by what the user gave."""

from dataclasses import replace
from functools import partial

from reflection_graph.checks.base import Check, CheckInput, CheckResult, DetailedResult
from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.judging.claims import Claim, find_claims
from reflection_graph.judging.judge import Judge, blaming_the_judge
from reflection_graph.judging.judgements import complaint, judge_new_claims, on_claim
from reflection_graph.judging.sources import JudgeSources
from reflection_graph.situation import Situation
from reflection_graph.state import Judgement

OWN_WORDS = "Your own words, on which the sources are silent."


def with_judge(check: Check, judge: Judge) -> Check:
    """The check, made to run by asking this judge if it needs one."""

    async def run(check_input: CheckInput) -> CheckResult:
        with blaming_the_judge():
            return await _check_grounded(check_input.draft, judge)

    return replace(check, run=run) if check.needs_judge else check


async def _check_grounded(draft: str, judge: Judge) -> CheckResult:
    situation = judge.situation
    is_original = situation.is_original(draft)
    if is_original and not situation.sources:  # the user's draft is then the only source
        return DetailedResult(True)
    all_claims = await in_thread_if_long(len(draft), find_claims, draft)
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
    """Ask the judge, except about sentences of the user's on which the sources are silent."""
    situation = judge.situation
    original = "" if is_original else _trusted_part_of_original(situation)
    sources = await in_thread_if_long(situation.input_size, JudgeSources, situation, original)
    judgements: dict[Claim, Judgement] = {}
    for claim in new_claims:
        if is_original and sources.are_silent_on(claim.text):
            judgements[claim] = on_claim("grounded", claim, sources, passed=True, note=OWN_WORDS)
            judgements[claim]["own_words"] = True
    to_ask = [claim for claim in new_claims if claim not in judgements]
    if to_ask:
        judgements.update(zip(to_ask, await judge.judge_support(to_ask, sources), strict=True))
    return [judgements[claim] for claim in new_claims]


def _trusted_part_of_original(situation: Situation) -> str:
    """The user's draft, without the claims on which the sources have the last word."""
    original = situation.original
    initial_rounds = [round_ for round_ in situation.rounds if round_["action"] == "initial"]
    judgements = initial_rounds[0].get("judgements", []) if initial_rounds else []
    for judgement in reversed(judgements):  # from the end, so that the other spans stay true
        span = judgement["span"]
        if span and judgement["about"] == "claim" and not judgement.get("own_words"):
            original = original[: span[0]] + original[span[1] :]
    return original.strip()
