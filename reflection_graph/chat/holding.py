"""Whether an answer that was not approved may still be sent."""

from collections.abc import Mapping
from typing import Any

from reflection_graph import policy
from reflection_graph.settings import Settings
from reflection_graph.state import Round


def may_be_sent(state: Mapping[str, Any], settings: Settings) -> bool:
    """It may if a person has accepted it, or if nothing was demanded of it."""
    if state["stop_reason"] in ("approved", "overridden"):
        return True
    if state["stop_reason"] == "rejected":
        return False
    brief = state["brief"]
    if settings.has_checks or settings.documents or brief["checks"] or brief["criteria"]:
        return False
    has_tool_results = bool(brief["documents"])
    return not has_tool_results or _keeps_to_the_facts(policy.best(state["rounds"]))


def _keeps_to_the_facts(round_: Round) -> bool:
    """Whether the critic has read the draft beside its documents, and objects only on other grounds."""
    objections = policy.failed_judgements(round_)
    if any(x["about"] == "claim" or x.get("is_ruling") for x in objections):
        return False
    # A false statement is a critical issue. A refusal that names no issue may be about one too.
    issues = policy.other_issues(round_)
    may_be_false = any(x["severity"] == "critical" or x["criterion"] == "overall" for x in issues)
    return round_["judged"] and not may_be_false
