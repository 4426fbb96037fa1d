"""The two thresholds at which the judge's errors are bounded, with 95% confidence.

Each is the most lenient one whose errors on the labelled rows pass an exact binomial test. Errors only
grow with leniency, so trying many thresholds costs no confidence (Jung et al. 2024, "Trust or Escalate").
"""

import math
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from reflection_graph.apps.evaluation.calibration import JudgedRow, measure_outcomes
from reflection_graph.settings.resolved import Settings

SIGNIFICANCE = 0.05
MOST_DECIMALS = 17
JudgeWith = Callable[[Settings], Awaitable[list[JudgedRow]]]


def most_errors(rows: int, risk: float) -> int:
    """The most errors in so many rows that still show a true rate below `risk`; -1 if none does."""
    chance_of_so_few = 0.0
    for errors in range(rows + 1):
        log_ways = math.lgamma(rows + 1) - math.lgamma(errors + 1) - math.lgamma(rows - errors + 1)
        log_chance = errors * math.log(risk) + (rows - errors) * math.log1p(-risk)
        chance_of_so_few += math.exp(log_ways + log_chance)
        if chance_of_so_few > SIGNIFICANCE:
            return errors - 1
    return rows


def rows_needed(risk: float) -> int:
    """The fewest rows that can show a rate below `risk`. They must have no error at all."""
    return math.ceil(math.log(SIGNIFICANCE) / math.log1p(-risk))


async def bound_risk(
    rows: Sequence[JudgedRow], risk: float, settings: Settings, judge_with: JudgeWith
) -> dict[str, Any]:
    """The thresholds, and what they give on these rows. They are None if there are no such ones.

    A threshold decides which further questions are asked. So the rows are judged again with it, and
    it is raised until the bound holds in fact.
    """
    judged = _without_errors(rows)
    wrong_count = sum(not row["acceptable"] for row in judged)
    report = {
        "max_risk": risk,
        "wrong_drafts": wrong_count,
        "wrong_drafts_needed": rows_needed(risk),
        "threshold": None,
        "fault_threshold": None,
    }
    tried = 0.0
    while True:
        threshold = _find_threshold(judged, risk, settings.threshold)
        if threshold is None or threshold <= tried:
            return report
        tried = threshold
        fault_threshold = min(threshold, _find_fault_threshold(judged, risk, settings.faults_below))
        thresholds = {"threshold": threshold, "fault_threshold": fault_threshold}
        judged = _without_errors(await judge_with(settings.with_overrides(**thresholds)))
        figures = measure_outcomes(judged)
        wrong_approved = figures["wrong_approved"]
        if wrong_approved["count"] <= most_errors(wrong_approved["of"], risk):
            return report | thresholds | figures


def _without_errors(rows: Sequence[JudgedRow]) -> list[JudgedRow]:
    return [row for row in rows if not row["error"]]


def _find_threshold(rows: Sequence[JudgedRow], risk: float, current: float) -> float | None:
    """A threshold just above the wrong draft that would be one too many to approve."""
    wrong_scores = sorted((_score(row) for row in rows if not row["acceptable"]), reverse=True)
    allowed = most_errors(len(wrong_scores), risk)
    if allowed < 0 or wrong_scores[allowed] >= 1:
        return None
    one_too_many = wrong_scores[allowed]
    if one_too_many < 0:  # checks refuse enough of them, whatever the threshold
        return current
    next_score = min((x for x in map(_score, rows) if one_too_many < x < 1), default=1.0)
    threshold = _short_decimal_between(one_too_many, next_score)
    return threshold if threshold < 1 else None


def _find_fault_threshold(rows: Sequence[JudgedRow], risk: float, current: float) -> float:
    """A threshold just below the right draft that would be one too many to give a fault.

    Where the right drafts are too few for a bound, it is below them all.
    """
    right = [row for row in rows if row["acceptable"]]
    refused_anyway = sum(_score(row) < 0 and not row["doubted"] for row in right)
    allowed = max(0, most_errors(len(right), risk) - refused_anyway)
    scores = sorted(row["score"] for row in right if row["score"] is not None)
    if len(scores) <= allowed:
        return current
    one_too_many = scores[allowed]
    previous_score = max((x for x in map(_score, rows) if 0 < x < one_too_many), default=0.0)
    return _short_decimal_between(previous_score, one_too_many)


def _score(row: JudgedRow) -> float:
    """The row's score. If no threshold decides its verdict, that is above or below them all."""
    if row["score"] is None:
        return math.inf if row["approved"] else -math.inf
    return float(row["score"])


def _short_decimal_between(low: float, high: float) -> float:
    for decimals in range(1, MOST_DECIMALS):
        rounded = round((low + high) / 2, decimals)
        if low < rounded < high:
            return rounded
    return high
