"""A small critic finds that nearly any draft does its task, so that impression approves nothing."""

from reflection_graph.checks.base import Check
from reflection_graph.findings import CRITIC, THE_TASK, Finding, finding
from reflection_graph.situation import Situation
from reflection_graph.verdict import Verdict

NOTHING_TO_GO_BY = (
    "Only a small critic's overall impression speaks for it. Add a check, a criterion or a document "
    "that says what done means, or take a larger critic."
)
UNCONFIRMED_QUERY = (
    "The query runs, but a small critic cannot confirm that it answers the question. Read it and its "
    "rows; or add a criterion, or take a larger critic."
)


def weigh_impression(
    draft: str, found: list[Finding], so_far: Verdict, situation: Situation
) -> list[Finding]:
    """A small critic's findings, with what its reading of the whole is worth."""
    if _has_judged_a_demand(found, situation):
        return [*found, finding(CRITIC, "overall", "pass")]
    is_query = situation.kind.language == "sql" and bool(situation.user_task)
    is_vouched_for = any(check["status"] != "note" for check in so_far.checks)
    if is_query:
        is_vouched_for = any(map(_may_test_meaning, situation.checks))
    if is_vouched_for or Verdict(found).problems:
        return [*found, finding(CRITIC, "overall", "note")]
    doubt = finding(CRITIC, "overall", "doubt", NOTHING_TO_GO_BY, text=THE_TASK, is_task=True)
    if is_query:
        doubt["message"] = UNCONFIRMED_QUERY
        doubt["evidence"] = "\n".join([draft, *(x["evidence"] for x in so_far.checks)]).strip()
    return [*(other for other in found if not other.get("is_task")), doubt]


def _has_judged_a_demand(found: list[Finding], situation: Situation) -> bool:
    """Whether the critic has held the draft to the user's criteria, or to their documents."""
    if situation.state["brief"]["criteria"]:
        return True
    own = [x for x in found if x["by"] == CRITIC]
    return bool(situation.sources) and any(x["about"] == "claim" or x.get("is_ruling") for x in own)


def _may_test_meaning(check: Check) -> bool:
    """A function or a command may. That a query runs, or how it is worded, says nothing of that."""
    return not (check.database or check.needs_only_draft or check.needs_judge)
