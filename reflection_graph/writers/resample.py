"""Another draft, written with no sight of the others or of their feedback."""

from reflection_graph import policy
from reflection_graph.models.base import Request
from reflection_graph.situation import Situation
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.requests import fresh_request


class Resample(Strategy):
    action = "resample"

    def request(self, situation: Situation) -> Request:
        return fresh_request(situation, advised=False)

    def learns_from(self, situation: Situation) -> None:
        return None


class SecondOpinion(Resample):
    """Gets a second solution before code is bent to a self-test, since that test may be wrong."""

    def applies(self, situation: Situation) -> bool:
        if situation.verdict.flaw or situation.rounds[-1]["action"] == "feedback":
            return False
        failures = situation.verdict.failed_checks
        fails_self_tests = any(check["source"] == "self_tests" for check in failures)
        return fails_self_tests and len(policy.independent_drafts(situation.rounds)) < 2
