"""What a strategy is. Unless it says otherwise, it asks for a whole draft from the task."""

from dataclasses import replace

from reflection_graph.concurrency import in_thread_if_long
from reflection_graph.documents.kinds import Draft
from reflection_graph.errors import ModelError
from reflection_graph.models.base import Ask, Reply, Request
from reflection_graph.situation import Situation
from reflection_graph.state import Action, Plan, Round
from reflection_graph.writers.requests import fresh_request


async def to_draft(reply: Reply, situation: Situation) -> Draft:
    """The draft within a reply. It is flawed if the reply is."""
    draft = await in_thread_if_long(len(reply.text), situation.read_reply, reply.text)
    return draft._replace(flaw=reply.flaw or draft.flaw)


class Strategy:
    """One way to get the next draft."""

    action: Action  # its name in the rounds and in a plan, so no two in a table may share one
    counts_as_one_call = False  # however many requests it makes for one draft

    def applies(self, situation: Situation) -> bool:
        return True

    def plan(self, situation: Situation) -> Plan | None:
        """A plan for `write`, or None if the strategy does not apply.

        Override this in place of `applies` to pass on what was worked out on the way.
        """
        return Plan(action=self.action) if self.applies(situation) else None

    def request(self, situation: Situation) -> Request:
        return fresh_request(situation)

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        """The whole new draft."""
        return await to_draft(await self.send_request(situation, ask), situation)

    async def send_request(self, situation: Situation, ask: Ask) -> Reply:
        """Send `request`. If that overflows the model's context, send a shorter form of it."""
        request = self.request(situation)
        try:
            return await ask(request)
        except ModelError as error:
            shorter = self.request(replace(situation, overflowed=True))
            if error.cause != "overflow" or shorter == request:
                raise
            return await ask(shorter)

    def objection(self, new: Round, before: Situation) -> str | None:
        """Why the judged round may never be returned, or None. `before` lacks that round."""
        return None

    def learns_from(self, situation: Situation) -> Round | None:
        """The round whose failure becomes a lesson for this strategy's next draft."""
        return situation.best

    def diagnoses_itself(self, failure: Round) -> bool:
        """Whether its request has the model explain the failure, so that no other call needs to."""
        return False
