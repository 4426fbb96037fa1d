"""Put a round's doubts, and nothing else, to a stronger judge."""

from reflection_graph import policy
from reflection_graph.checks.running import to_record
from reflection_graph.judging import grounded, rewordings
from reflection_graph.judging.claims import Claim
from reflection_graph.judging.impression import discount_impression
from reflection_graph.judging.judge import Judge, blaming_the_judge
from reflection_graph.judging.judged_checks import result_of
from reflection_graph.judging.judgements import issues_of
from reflection_graph.state import Judgement, Round


async def settle_doubts(round_: Round, judge: Judge) -> Round:
    """The round with this judge's verdicts in place of its doubts. It may be unsure too."""
    doubts = policy.doubted(round_)
    on_support = [doubt for doubt in doubts if doubt["by"] == "grounded"]
    others = [doubt for doubt in doubts if doubt["by"] != "grounded"]
    with blaming_the_judge():
        verdicts = await _judge_support(on_support, round_["draft"], judge)
        verdicts += await _judge_as_criteria(others, round_["draft"], judge)
    asked = [*on_support, *others]
    judgements = [
        verdicts[asked.index(judgement)] if judgement in asked else judgement
        for judgement in round_["judgements"]
    ]
    settled = _with_judgements(round_, judgements, judge)
    if judge.is_small and settled["judged"]:
        settled = discount_impression(settled, judge.situation, evidence=[])
    elif any(doubt["by"] == "critic" for doubt in doubts):
        settled.pop("impression_only", None)
    return policy.with_critique(settled)


async def _judge_support(doubts: list[Judgement], draft: str, judge: Judge) -> list[Judgement]:
    if not doubts:
        return []
    claims = [Claim(doubt["text"], *(doubt["span"] or (0, 0))) for doubt in doubts]
    is_original = draft == judge.situation.original
    return await grounded.judge_claims(claims, judge=judge, is_original=is_original)


async def _judge_as_criteria(doubts: list[Judgement], draft: str, judge: Judge) -> list[Judgement]:
    """Each verdict keeps the text and the place of its doubt."""
    if not doubts:
        return []
    answers = await judge.judge_criteria(list(map(_as_criterion, doubts)), draft)
    verdicts = []
    for doubt, answer in zip(doubts, answers, strict=True):
        verdict = doubt.copy()
        verdict["passed"] = answer["passed"]
        verdict["slight"] = policy.is_doubt(answer)
        verdict["probability"] = answer["probability"]
        verdict["note"] = answer["note"]
        verdict["feedback"] = answer["feedback"]
        verdicts.append(verdict)
    return verdicts


def _as_criterion(doubt: Judgement) -> str:
    if doubt["by"] == "keeps-meaning":
        return rewordings.as_criterion(doubt["text"])
    if doubt["by"] == "samples":
        return f"The draft gives the right result for the task. {doubt['feedback']}"
    if doubt["about"] == "criterion":
        return doubt["text"]
    return f'This statement agrees with the sources and the task: "{doubt["text"]}"'


def _with_judgements(round_: Round, judgements: list[Judgement], judge: Judge) -> Round:
    """The round with its checks, issues and approval worked out again from these judgements."""
    records = {record["name"]: record for record in round_["checks"]}
    judged_checks = [check for check in judge.situation.checks if check.needs_judge]
    for check in judged_checks:
        own = [judgement for judgement in judgements if judgement["by"] == check.name]
        records[check.name] = to_record(check, result_of(own))
    by_no_check = [judgement for judgement in judgements if judgement["by"] not in records]
    settled = round_.copy()
    settled["judgements"] = judgements
    settled["checks"] = list(records.values())
    settled["issues"] = [*issues_of(by_no_check), *policy.other_issues(round_)]
    has_objections = policy.failed_checks(settled) or policy.failed_judgements(settled)
    settled["approved"] = not has_objections and not policy.blocking(settled["issues"])
    return settled
