"""A small critic finds that nearly any draft does its task, so that impression approves nothing."""

from reflection_graph import policy
from reflection_graph.checks.base import Check
from reflection_graph.judging.judgements import THE_TASK, as_doubt, on_criterion
from reflection_graph.situation import Situation
from reflection_graph.state import Round

NOTHING_TO_GO_BY = (
    "Only a small critic's overall impression speaks for it. Add a check, a criterion or a document "
    "that says what done means, or take a larger critic."
)
UNCONFIRMED_QUERY = (
    "The query runs, but a small critic cannot confirm that it answers the question. Read it and its "
    "rows; or add a criterion, or take a larger critic."
)


def discount_impression(round_: Round, situation: Situation, evidence: list[str]) -> Round:
    """The round that a small critic has read, in doubt if no more than its impression speaks for it."""
    if _has_judged_a_demand(round_, situation):
        return round_
    round_ = {**round_, "impression_only": True}
    is_query = situation.kind.language == "sql" and bool(situation.user_task)
    is_vouched_for = bool(policy.passing_sources(round_))
    if is_query:
        is_vouched_for = any(map(_may_test_meaning, situation.checks))
    if is_vouched_for or not round_["approved"]:
        return round_
    doubt = on_criterion(THE_TASK, passed=False)
    doubt["is_task"] = True
    if is_query:
        doubt["evidence"] = "\n".join([round_["draft"], *filter(None, evidence)])
    doubt = as_doubt(doubt, UNCONFIRMED_QUERY if is_query else NOTHING_TO_GO_BY)
    others = [judgement for judgement in round_["judgements"] if not judgement.get("is_task")]
    return {**round_, "approved": False, "judgements": [*others, doubt]}


def _has_judged_a_demand(round_: Round, situation: Situation) -> bool:
    """Whether the critic has held the draft to the user's criteria, or to their documents."""
    if situation.state["brief"]["criteria"]:
        return True
    own = [judgement for judgement in round_["judgements"] if judgement["by"] == "critic"]
    return bool(situation.sources) and any(x["about"] == "claim" or x.get("is_ruling") for x in own)


def _may_test_meaning(check: Check) -> bool:
    """A function or a command may. That a query runs, or how it is worded, says nothing of that."""
    return not (check.database or check.needs_only_draft or check.needs_judge)
