"""The first draft, or one that follows the user's own where no fault was found in that."""

from reflection_graph import policy
from reflection_graph.models.base import FREE, Request
from reflection_graph.situation import Situation
from reflection_graph.strategies.base import Strategy


class FirstDraft(Strategy):
    action = "draft"

    def applies(self, now: Situation) -> bool:
        is_first = len(now.rounds) == 1 and list(now.problems) == [policy.UNREVISED]
        return is_first or not now.problems

    def request(self, now: Situation) -> Request:
        return super().request(now)._replace(steering=FREE)
