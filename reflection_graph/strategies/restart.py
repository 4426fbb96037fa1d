"""A new draft from the task and the lessons, when there is nothing to repair or repair has failed."""

from reflection_graph import policy
from reflection_graph.models.base import Request
from reflection_graph.situation import Situation
from reflection_graph.state import Round
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.conversation import afresh, explains_first


class Restart(Strategy):
    action = "restart"

    def applies(self, now: Situation) -> bool:
        last, failures = now.rounds[-1], policy.in_vain(policy.standing(now.rounds), "repair")
        # A small model that could not repair these faults in one draft cannot in another.
        known = [policy.problems(r).keys() for r in failures if not r["issues"]]
        if now.best["flaw"] or (now.piecemeal and now.problems.keys() in known):
            return True
        if last["repeat"] and last["action"] != "feedback":
            return last["action"] == "repair"
        return any(failure["round"] >= now.best["round"] for failure in failures)

    def request(self, now: Situation) -> Request:
        prompts, reasoned = now.settings.prompts, explains_first(now)
        order = prompts.plan if reasoned else prompts.restart
        return afresh(now, order)._replace(reasoned=reasoned)

    def learns_from(self, now: Situation) -> Round:
        return now.rounds[-1]
