"""Another draft, written with no sight of the others or of their feedback."""

from reflection_graph import policy
from reflection_graph.models.base import Request
from reflection_graph.situation import Situation
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.conversation import afresh


class Resample(Strategy):
    action = "resample"

    def request(self, now: Situation) -> Request:
        return afresh(now, advised=False)

    def learns_from(self, now: Situation) -> None:
        return None


class SecondOpinion(Resample):
    """Comes before code is bent to a self-test that may be wrong."""

    def applies(self, now: Situation) -> bool:
        if now.best["flaw"] or now.rounds[-1]["action"] == "feedback":
            return False
        doubted = any(check["source"] == "self_tests" for check in policy.failed(now.best))
        return doubted and len(policy.independent(now.rounds)) < 2
