"""The first draft, or one that follows the user's own where no fault was found in that."""

from reflection_graph.documents.kinds import Draft
from reflection_graph.findings import UNREVISED
from reflection_graph.models.base import NO_STEERING, Ask, Reply, Request
from reflection_graph.situation import Situation
from reflection_graph.state import Plan
from reflection_graph.writers.base import Strategy, to_draft
from reflection_graph.writers.editing import Editing


class FirstDraft(Strategy):
    action = "draft"

    def applies(self, situation: Situation) -> bool:
        only_wants_a_change = list(situation.problems) == [UNREVISED]
        return not situation.problems or (situation.is_not_yet_rewritten and only_wants_a_change)

    def request(self, situation: Situation) -> Request:
        # Steering can bend a text, so it waits until a draft has failed without it.
        return super().request(situation)._replace(steering=NO_STEERING)


class FirstDraftOrEdits(Editing, FirstDraft):
    """Where the user gave a text to change, the writer may reply with edits of it."""


class AlreadyAnswered(FirstDraft):
    """Takes a reply that an agent's model has given already as the first draft.

    Unlike a user's draft, such a reply is no source of facts.
    """

    def __init__(self, reply: Reply) -> None:
        self.reply = reply

    async def write(self, situation: Situation, plan: Plan, ask: Ask) -> Draft:
        if situation.rounds:
            return await super().write(situation, plan, ask)
        return await to_draft(self.reply, situation)
