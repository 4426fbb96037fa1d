"""The best draft again, with its problems mended."""

from reflection_graph import policy
from reflection_graph.models.base import Request
from reflection_graph.situation import Situation
from reflection_graph.state import Round
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.conversation import explains_first, revision
from reflection_graph.text.diff import change_ratio


class Repair(Strategy):
    action = "repair"

    def request(self, now: Situation) -> Request:
        prompts, reasoned = now.settings.prompts, explains_first(now)
        order, faults = prompts.explain if reasoned else prompts.repair, [*now.problems.values()]
        return revision(now, order, now.best["draft"], faults)._replace(reasoned=reasoned)

    def objection(self, new: Round, now: Situation) -> str | None:
        """A repair that rewrites much has to earn it."""
        old, limit = now.best, now.settings.max_change_ratio
        earned = (
            new["approved"]
            or policy.check_score(new) > policy.check_score(old)
            or any(issue["severity"] == "critical" for issue in old["issues"])
        )
        if earned or new["repeat"] or change_ratio(old["draft"], new["draft"]) <= limit:
            return None
        too_much = f"The repair changed more than {limit:.0%} of the words."
        return None if policy.is_short(old["draft"]) else too_much
