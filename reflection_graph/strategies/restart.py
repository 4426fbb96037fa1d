"""A new draft from the task and the lessons, when there is nothing to repair or repair has failed."""

from reflection_graph import policy
from reflection_graph.models.base import Request
from reflection_graph.situation import Situation
from reflection_graph.state import Round
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.requests import fresh_request


def failed_repairs(situation: Situation) -> list[Round]:
    return policy.failed_attempts(policy.since_last_review(situation.rounds), "repair")


class Restart(Strategy):
    action = "restart"

    def applies(self, situation: Situation) -> bool:
        if situation.best["flaw"]:
            return True
        last = situation.rounds[-1]
        if last["repeat"] and last["action"] != "feedback":
            # After a repeat the approach changes: from repair to restart, and from any other to repair.
            return last["action"] == "repair"
        best_number = situation.best["round"]
        return any(repair["round"] >= best_number for repair in failed_repairs(situation))

    def request(self, situation: Situation) -> Request:
        return fresh_request(situation, situation.settings.prompts.restart)

    def learns_from(self, situation: Situation) -> Round:
        return situation.rounds[-1]
