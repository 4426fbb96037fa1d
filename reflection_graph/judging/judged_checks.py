"""The checks that ask the judge: `grounded` and `keeps-meaning`."""

from dataclasses import replace

from reflection_graph import policy
from reflection_graph.checks.base import Check, CheckInput, CheckResult, DetailedResult
from reflection_graph.judging.grounded import judge_grounding
from reflection_graph.judging.judge import Judge, blaming_the_judge
from reflection_graph.judging.judgements import complaint, rewordings_in
from reflection_graph.state import Judgement

_CURES = {
    "grounded": "Correct each from the source, or drop it.",
    "keeps-meaning": "Put back what each says.",
}


def with_judge(check: Check, judge: Judge) -> Check:
    """The check, made to run by asking this judge if it needs one."""
    if not check.needs_judge:
        return check
    ask = judge_grounding if check.name == "grounded" else _judge_meaning

    async def run(check_input: CheckInput) -> CheckResult:
        with blaming_the_judge():
            return result_of(await ask(check_input.draft, judge))

    return replace(check, run=run)


async def _judge_meaning(draft: str, judge: Judge) -> list[Judgement]:
    rewordings = await rewordings_in(draft, judge.situation)
    return await judge.judge_survival(rewordings, draft) if rewordings else []


def result_of(judgements: list[Judgement]) -> DetailedResult:
    """The check's result. Its feedback names doubts only where there is no fault to tell the writer."""
    failed = [judgement for judgement in judgements if not judgement["passed"]]
    faults = [judgement for judgement in failed if not policy.is_doubt(judgement)]
    if faults:
        lines = [*map(complaint, faults), _CURES[faults[0]["by"]]]
    else:
        lines = [policy.describe_doubt(policy.to_doubt(judgement)) for judgement in failed]
    feedback = "\n".join(dict.fromkeys(lines))
    return DetailedResult(not failed, feedback, len(faults), judgements=judgements)
