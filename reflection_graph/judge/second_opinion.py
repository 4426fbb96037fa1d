"""Put a draft's doubts, and nothing else, to a stronger judge."""

from reflection_graph.findings import CRITIC, SAMPLES, Finding, finding
from reflection_graph.judge import grounded, rewordings
from reflection_graph.judge.base import Judge, blaming_the_judge
from reflection_graph.judge.claims import Claim
from reflection_graph.verdict import Verdict


async def settle_doubts(draft: str, verdict: Verdict, judge: Judge) -> list[Finding]:
    """This judge's findings, which take the place of the doubts. It may be unsure too."""
    # One small judge's impression is worth no more than another's.
    doubts = [x for x in verdict.doubts if not (judge.is_small and _is_broad(x))]
    on_support = [doubt for doubt in doubts if doubt["by"] == "grounded"]
    others = [doubt for doubt in doubts if doubt["by"] != "grounded"]
    with blaming_the_judge():
        found = await _judge_support(on_support, draft, judge)
        found += await _judge_as_criteria(others, draft, judge)
    for settled in found:
        settled["is_second_opinion"] = True
    had_only_an_impression = CRITIC not in verdict.vouchers
    has_read = any(x["by"] == CRITIC and x["about"] != "overall" for x in doubts)
    if had_only_an_impression and has_read and not judge.is_small:
        found.append(finding(CRITIC, "overall", "pass"))
    return found


def _is_broad(doubt: Finding) -> bool:
    return doubt["about"] == "overall" or "is_question" in doubt


async def _judge_support(doubts: list[Finding], draft: str, judge: Judge) -> list[Finding]:
    if not doubts:
        return []
    claims = [Claim(doubt["text"], *(doubt["span"] or (0, 0))) for doubt in doubts]
    is_original = draft == judge.situation.original
    return await grounded.judge_claims(
        claims, situation=judge.situation, judge=judge, is_original=is_original
    )


async def _judge_as_criteria(doubts: list[Finding], draft: str, judge: Judge) -> list[Finding]:
    """Each finding keeps the text and the place of its doubt."""
    if not doubts:
        return []
    answers = await judge.judge_criteria(list(map(_as_criterion, doubts)), draft)
    return [
        {
            **doubt,
            "status": answer["status"],
            "message": answer["message"],
            "remark": "",
            "probability": answer.get("probability"),
        }
        for doubt, answer in zip(doubts, answers, strict=True)
    ]


def _as_criterion(doubt: Finding) -> str:
    if doubt["by"] == "keeps-meaning":
        return rewordings.as_criterion(doubt["text"])
    if doubt["about"] == "need":
        return f'The draft has this, or the task can do without it: "{doubt["text"]}"'
    if doubt["by"] == SAMPLES:
        return f"The draft gives the right result for the task. {doubt['message']}"
    if doubt["about"] == "claim":
        return f'This statement agrees with the sources and the task: "{doubt["text"]}"'
    return doubt["text"]
