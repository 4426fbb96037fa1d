"""Have the best draft written again, with its problems corrected."""

from reflection_graph import policy
from reflection_graph.models.base import Request
from reflection_graph.situation import Situation
from reflection_graph.state import Round
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.requests import revision_request
from reflection_graph.text.diff import change_ratio


class Repair(Strategy):
    action = "repair"

    def request(self, situation: Situation) -> Request:
        instruction = situation.settings.prompts.repair
        problems = list(situation.problems.values())
        return revision_request(situation, instruction, situation.best["draft"], problems)

    def objection(self, new: Round, before: Situation) -> str | None:
        """Refuse a repair that rewrites most of the text and has nothing to show for it."""
        old = before.best
        did_better = new["approved"] or policy.check_score(new) > policy.check_score(old)
        had_to_change = any(issue["severity"] == "critical" for issue in old["issues"])
        if did_better or had_to_change or new["repeat"] or policy.is_short(old["draft"]):
            return None
        limit = before.settings.max_change_ratio
        if change_ratio(old["draft"], new["draft"]) <= limit:
            return None
        return f"The repair changed more than {limit:.0%} of the words."
