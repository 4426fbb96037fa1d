"""Repairs and restarts for a small model, which copies failing code unless it first explains it."""

from reflection_graph.models.base import Request
from reflection_graph.situation import Situation
from reflection_graph.state import Round
from reflection_graph.verdict import Verdict
from reflection_graph.writers.base import Strategy
from reflection_graph.writers.repair import Rewrite
from reflection_graph.writers.requests import (
    fresh_request,
    fresh_start,
    one_turn_request,
    revision_request,
)
from reflection_graph.writers.restart import AfterFailedRepair, failed_repairs


class ExplainsFailures(Strategy):
    def diagnoses_itself(self, failure: Round) -> bool:
        return Verdict.of(failure).fails_tests


class ExplainedRepair(ExplainsFailures, Rewrite):
    """Where tests fail, the model first says what the code does wrong."""

    def request(self, situation: Situation) -> Request:
        if not situation.verdict.fails_tests:
            return super().request(situation)
        instruction = situation.settings.prompts.explain
        problems = list(situation.problems.values())
        request = revision_request(situation, instruction, situation.best["draft"], problems)
        return request._replace(reasoned=True)


class ExplainedRestart(ExplainsFailures, AfterFailedRepair):
    """Restarts sooner; and where tests fail, the model first says how their values come about."""

    def applies(self, situation: Situation) -> bool:
        # If a repair could not get one text past these checks, it cannot get another past them.
        has_failed_on_these_checks = any(
            not repair.issues and repair.problems.keys() == situation.problems.keys()
            for repair in map(Verdict.of, failed_repairs(situation))
        )
        if situation.kind.is_running_text and has_failed_on_these_checks:
            return True
        return super().applies(situation)

    def request(self, situation: Situation) -> Request:
        if not situation.verdict.fails_tests:
            return fresh_request(situation, situation.settings.prompts.restart)
        request = one_turn_request(
            situation, *fresh_start(situation), situation.settings.prompts.plan
        )
        return request._replace(reasoned=True)
