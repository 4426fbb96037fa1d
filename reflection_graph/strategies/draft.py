"""The first draft, or one that follows the user's own where nothing could judge that."""

from reflection_graph.models.base import FREE, Request
from reflection_graph.situation import Situation
from reflection_graph.strategies.base import Strategy


class FirstDraft(Strategy):
    action = "draft"

    def applies(self, now: Situation) -> bool:
        return not now.problems

    def request(self, now: Situation) -> Request:
        return super().request(now)._replace(steering=FREE)
