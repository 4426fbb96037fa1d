"""The check `grounded`: every claim of the draft is supported by what the user gave."""

from dataclasses import replace
from functools import cache

from reflection_graph.checks.base import Check, CheckInput, CheckResult, DetailedResult
from reflection_graph.concurrency import sized
from reflection_graph.judging.choice import judge_for, judging
from reflection_graph.judging.claims import Claim, claims
from reflection_graph.judging.grounds import JudgeSources
from reflection_graph.judging.judge import complaint, each_once, on_claim
from reflection_graph.judging.unsourced import SourceFacts
from reflection_graph.prompts import joined
from reflection_graph.run import Run
from reflection_graph.situation import Situation
from reflection_graph.state import Judgement

OWN_WORDS = "Your own words, on which the sources are silent."
SLIGHT = "The doubt is slight, so the sentence was left as it is."
SURE = (
    0.3  # of the threshold. Above that, most doubts of the embedded model are about right sentences
)


def with_judge(check: Check, now: Situation, run: Run) -> Check:
    """The check, with a judge to answer it if it needs one."""

    async def judged(subject: CheckInput) -> CheckResult:
        with judging():
            return await _grounded(subject.draft, now, run)

    return replace(check, run=judged) if check.needs_judge else check


async def _grounded(draft: str, now: Situation, run: Run) -> CheckResult:
    untouched = now.is_untouched(draft)
    if untouched and not now.sources:  # it is then the source itself
        return DetailedResult(True)

    async def supported(fresh: list[Claim]) -> list[Judgement]:
        grounds = await sized(now.size, JudgeSources, now, "" if untouched else _trusted(now))
        own = [claim for claim in fresh if untouched and grounds.are_silent_on(claim.text)]
        found = {claim: on_claim("grounded", claim, grounds, True, OWN_WORDS) for claim in own}
        if asked := [claim for claim in fresh if claim not in found]:
            found.update(
                zip(asked, await judge_for(now, run).supported(asked, grounds), strict=True)
            )
        return [found[claim] for claim in fresh]

    judgements = await each_once(now, "grounded", await sized(len(draft), claims, draft), supported)
    judgements = await sized(len(draft), _weighed, judgements, now)
    doubts = [found for found in judgements if not found["passed"]]
    faults = [complaint(found) for found in doubts]
    order = (
        []
        if all(x.get("slight") for x in doubts)
        else ["Correct each from the source, or drop it."]
    )
    feedback = "\n".join([*dict.fromkeys(faults), *order])
    return DetailedResult(not faults, feedback, len(faults), judgements=judgements)


def _weighed(judgements: list[Judgement], now: Situation) -> list[Judgement]:
    """The user's own sentence is changed only if the judge is sure that it is wrong."""
    own, bar = {claim.text for claim in claims(now.original)}, SURE * now.settings.threshold
    known = cache(lambda: SourceFacts(joined(*now.sources, now.state["task"])))

    def is_slight(found: Judgement) -> bool:
        unsure = not found["passed"] and (found["probability"] or 0) >= bar
        return unsure and found["text"] in own and not known().lacks(found["text"])

    return [{**x, "slight": True, "note": SLIGHT} if is_slight(x) else x for x in judgements]


def _trusted(now: Situation) -> str:
    """The user's draft, without the claims on which the sources have the last word."""
    original = now.original
    first = next((r for r in now.rounds if r["action"] == "initial"), None)
    for found in reversed(first.get("judgements", []) if first else []):
        if found["about"] == "claim" and found["note"] != OWN_WORDS and (span := found["span"]):
            original = original[: span[0]] + original[span[1] :]
    return original.strip()
