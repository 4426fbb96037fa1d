"""Repairs and restarts for a small model, which copies failing code unless it first explains it."""

from reflection_graph import policy
from reflection_graph.kinds.definitions import outline
from reflection_graph.models.base import Request
from reflection_graph.prompts import joined
from reflection_graph.situation import Situation
from reflection_graph.state import Round
from reflection_graph.strategies import redefine
from reflection_graph.strategies.base import Strategy
from reflection_graph.strategies.repair import Repair
from reflection_graph.strategies.requests import fresh_request, one_turn_request, revision_request
from reflection_graph.strategies.restart import Restart, failed_repairs

MOST_BLANKED = 2  # functions whose bodies are withheld


class _ExplainsFailures(Strategy):
    def diagnoses_itself(self, failure: Round) -> bool:
        return policy.fails_tests(failure)


class ExplainedRepair(_ExplainsFailures, Repair):
    """Where tests fail, the model first says what the code does wrong."""

    def request(self, situation: Situation) -> Request:
        if not policy.fails_tests(situation.best):
            return super().request(situation)
        instruction = situation.settings.prompts.explain
        problems = list(situation.problems.values())
        request = revision_request(situation, instruction, situation.best["draft"], problems)
        return request._replace(reasoned=True)


class ExplainedRestart(_ExplainsFailures, Restart):
    """Restarts sooner; and where tests fail, the model first says how their values come about."""

    def applies(self, situation: Situation) -> bool:
        # If a repair could not get one text past these checks, it cannot get another past them.
        has_failed_on_these_checks = any(
            not repair["issues"] and policy.problems(repair).keys() == situation.problems.keys()
            for repair in failed_repairs(situation)
        )
        if situation.kind.is_running_text and has_failed_on_these_checks:
            return True
        return super().applies(situation)

    def request(self, situation: Situation) -> Request:
        if not policy.fails_tests(situation.best):
            return super().request(situation)
        return fresh_request(situation, situation.settings.prompts.plan)._replace(reasoned=True)


class RedefineByTurns(_ExplainsFailures, redefine.Redefine):
    """After a failed correction, the model takes turns: it writes the function afresh, then corrects that.

    It never falls back to the whole file, which a small model would only copy.
    """

    def applies(self, situation: Situation) -> bool:
        return redefine.has_failing_functions(situation)

    def request(self, situation: Situation) -> Request:
        prompts = situation.settings.prompts
        last = situation.rounds[-1]
        failures = _failures_in_a_row(situation.rounds)
        is_correction_turn = failures > 0 and failures % 2 == 0
        last_is_usable = not last["flaw"] and not last["repeat"]
        corrects_last = is_correction_turn and last_is_usable
        subject = last if corrects_last else situation.best
        shown = redefine.functions_to_show(subject["draft"], situation, abridge=True)
        suspects = redefine.suspects(situation)
        if failures and not corrects_last and 0 < len(suspects) <= MOST_BLANKED:
            # The model copies a fault that it sees, yet may well write the function right unseen.
            without_suspects = outline(subject["draft"], shown - suspects)
            code = situation.kind.format_draft(without_suspects, any_language=False)
            return one_turn_request(situation, code, prompts.fill)
        instruction = joined(prompts.explain, prompts.redefine)
        request = redefine.request_for(subject, shown, instruction, situation)
        return request._replace(reasoned=True)


def _failures_in_a_row(rounds: list[Round]) -> int:
    """How many rounds have not helped, since the last that did."""
    count = 0
    while not policy.last_round_helped(rounds[: len(rounds) - count]):
        count += 1
    return count
