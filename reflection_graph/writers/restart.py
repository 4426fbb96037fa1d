"""A new draft from the task, when there is nothing to repair or the draft is wrong as a whole."""

from reflection_graph import policy
from reflection_graph.models.base import Request
from reflection_graph.prompts import listed
from reflection_graph.situation import Situation
from reflection_graph.state import Round
from reflection_graph.verdict import Verdict
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.editing import Editing, request_for_edits
from reflection_graph.writers.feedback import list_faults
from reflection_graph.writers.requests import fresh_request, fresh_start


def failed_repairs(situation: Situation) -> list[Round]:
    return policy.failed_attempts(policy.since_last_review(situation.rounds), "repair")


class AfterFailedRepair(Strategy):
    """Starts afresh if the best draft is not whole, or a repair of it has failed."""

    action = "restart"

    def applies(self, situation: Situation) -> bool:
        if situation.verdict.flaw:
            return True
        last = situation.rounds[-1]
        if last["repeat"] and last["action"] != "feedback":
            # After a repeat the approach changes: from repair to restart, and from any other to repair.
            return last["action"] == "repair"
        best_number = situation.best["round"]
        repairs = [repair for repair in failed_repairs(situation) if repair["round"] >= best_number]
        return self.gives_up_after(repairs, situation)

    def gives_up_after(self, repairs: list[Round], situation: Situation) -> bool:
        """Whether these failed repairs of the best draft are reason enough."""
        return bool(repairs)

    def learns_from(self, situation: Situation) -> Round:
        return situation.rounds[-1]


class Restart(Editing, AfterFailedRepair):
    """A draft that is mostly right is repaired again instead. The open faults go along."""

    def gives_up_after(self, repairs: list[Round], situation: Situation) -> bool:
        # Edits that did not apply say nothing about the draft.
        tried = [
            repair for repair in repairs if not ("edited" in repair and Verdict.of(repair).flaw)
        ]
        return bool(tried) and _is_wrong_as_a_whole(situation)

    def request(self, situation: Situation) -> Request:
        faults = list_faults(situation.best, situation, with_places=False)
        open_faults = listed("An earlier answer had these faults:", faults)
        instruction = situation.settings.prompts.restart
        if self.offers_edits(situation):
            return request_for_edits(situation, *fresh_start(situation), open_faults, instruction)
        return fresh_request(situation, open_faults, instruction)


def _is_wrong_as_a_whole(situation: Situation) -> bool:
    """Whether the best draft misses the task, is the model's own failing code, or is too short to keep."""
    best = situation.best
    if best["action"] == "initial":  # a restart would begin from it again
        return False
    is_own_code = situation.kind.is_code and not situation.fixes_one_file
    return Verdict.of(best).misses_task or is_own_code or policy.is_short(best["draft"])
