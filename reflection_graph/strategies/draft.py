"""The first draft, or one that follows the user's own where no fault was found in that."""

from reflection_graph import policy
from reflection_graph.kinds import Draft
from reflection_graph.models.base import FREE, Ask, Reply, Request
from reflection_graph.situation import Situation
from reflection_graph.state import Plan
from reflection_graph.strategies.base import Strategy, read


class FirstDraft(Strategy):
    action = "draft"

    def applies(self, now: Situation) -> bool:
        is_first = now.actions == {"initial"} and list(now.problems) == [policy.UNREVISED]
        return is_first or not now.problems

    def request(self, now: Situation) -> Request:
        return super().request(now)._replace(steering=FREE)


class Answered(FirstDraft):
    """The model has given its first reply already. Unlike a user's draft, that is no source."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply

    async def write(self, now: Situation, plan: Plan, ask: Ask) -> Draft:
        return await (super().write(now, plan, ask) if now.rounds else read(self.reply, now))
