"""What a strategy is. Unless it says otherwise, it asks for a whole draft from the task."""

from dataclasses import replace

from reflection_graph.concurrency import sized
from reflection_graph.errors import ModelError
from reflection_graph.kinds import Draft
from reflection_graph.models.base import Ask, Reply, Request
from reflection_graph.situation import Situation
from reflection_graph.state import Action, Plan, Round
from reflection_graph.strategies.conversation import afresh


async def read(reply: Reply, now: Situation) -> Draft:
    draft = await sized(len(reply.text), now.to_draft, reply.text)
    return draft._replace(flaw=reply.flaw or draft.flaw)


class Strategy:
    action: Action  # its name in the rounds
    by_sentence = False  # a small model is asked once for each, and that counts as one call

    def applies(self, now: Situation) -> bool:
        return True

    def plan(self, now: Situation) -> Plan | None:
        return Plan(action=self.action) if self.applies(now) else None

    def request(self, now: Situation) -> Request:
        return afresh(now)

    async def write(self, now: Situation, plan: Plan, ask: Ask) -> Draft:
        """The whole new draft."""
        request = self.request(now)
        try:
            reply = await ask(request)
        except ModelError as error:
            shorter = self.request(replace(now, tight=True))
            if error.cause != "overflow" or shorter == request:
                raise
            reply = await ask(shorter)
        return await read(reply, now)

    def objection(self, new: Round, now: Situation) -> str | None:
        """Why the judged round may never be returned. `now` is as it was before that round."""
        return None

    def learns_from(self, now: Situation) -> Round | None:
        """The round whose failure is made a lesson for this strategy."""
        return now.best
