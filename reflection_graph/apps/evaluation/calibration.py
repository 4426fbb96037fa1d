"""`calibrate`: judge labelled drafts, and measure how far the verdicts can be trusted."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import islice, pairwise
from math import hypot
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from reflection_graph import views
from reflection_graph.apps.batch.inputs import build_graph_input, index_fields, refuse_stray_columns
from reflection_graph.apps.batch.templates import Templates
from reflection_graph.apps.evaluation.alone import judge_alone
from reflection_graph.apps.evaluation.cache import with_cache
from reflection_graph.apps.evaluation.summary import wilson_interval
from reflection_graph.documents.io.tables import Row, open_table
from reflection_graph.documents.limits import FORMAT
from reflection_graph.errors import FATAL, ModelError, ReflectionError, SetupError
from reflection_graph.loop.start import validate
from reflection_graph.run import Run
from reflection_graph.settings.resolved import Settings
from reflection_graph.state import no_usage
from reflection_graph.verdict import Verdict

# This holds a row's number, id, set and label, with the judge's verdict and usage, or an error.
JudgedRow = dict[str, Any]
MAX_CANDIDATE_THRESHOLDS = 300
_TIE_DECIMALS = 9  # Accuracies that agree this far differ only by rounding.
# A spreadsheet exports its truth values in its own language.
_LABELS = {
    **dict.fromkeys("true t yes y 1 1.0 wahr vrai verdadero vero verdadeiro waar".split(), True),  # noqa: SIM905
    **dict.fromkeys("false f no n 0 0.0 falsch faux falso onwaar".split(), False),  # noqa: SIM905
}


class LabelledRow(NamedTuple):
    about: dict[str, Any]  # the row's number, id, set and label, and its error if it is faulty
    given: dict[str, Any]  # the graph's input
    draft: str


def read_labelled(
    path: Path, documents: list[str], limit: int | None, encoding: str | None
) -> list[LabelledRow]:
    """Read up to `limit` rows with a `draft` and `acceptable`. A faulty row carries its error."""
    table = open_table(path, ["draft", "acceptable"], encoding=encoding)
    refuse_stray_columns(table.columns, Templates())
    rows = [_parse_labelled(row, documents) for row in islice(table.rows(), limit)]
    if not rows:
        raise SetupError(f"{path} has no rows.")
    return rows


def _parse_labelled(row: Row, documents: list[str]) -> LabelledRow:
    fields = index_fields(row)
    draft = fields.get("draft")
    label = _LABELS.get(str(fields.get("acceptable")).strip().lower())
    row_id = fields.get("id", "")
    about = {
        "row": row.number,
        "id": f"row {row.number}" if row_id == "" else row_id,
        "set": str(fields.get("set", "")),
        "acceptable": label,
        "error": None,
    }
    try:
        row_input = build_graph_input(row, Templates(), documents)
        validate(row_input)
        if label is None:
            raise SetupError("`acceptable` must be true or false.")
        if not isinstance(draft, str):
            raise SetupError("`draft` must be the text to judge.")
    except SetupError as error:
        return LabelledRow(about | {"error": f"Row {row.number}: {error}"}, {}, "")
    return LabelledRow(about, row_input, draft)


async def judge_all(
    rows: Sequence[LabelledRow],
    settings: Settings,
    db: Connection,
    concurrency: int = 1,
    on_row: Callable[[JudgedRow], None] = lambda judged_row: None,
) -> list[JudgedRow]:
    """Judge each row's draft, with `db` as the reply cache. Return the rows in the file's order."""
    await Run(settings).load_models()
    slots = asyncio.Semaphore(concurrency)

    async def judge_in_slot(row: LabelledRow) -> JudgedRow:
        async with slots:
            judged_row = await _judge_row(row, settings, db)
            on_row(judged_row)
            return judged_row

    judged_rows = await asyncio.gather(*map(judge_in_slot, _order_by_documents(rows)))
    return sorted(judged_rows, key=lambda judged_row: judged_row["row"])


def _order_by_documents(rows: Sequence[LabelledRow]) -> list[LabelledRow]:
    """Put rows with the same documents together, so that a server's cache reads those only once."""
    groups: dict[tuple[str, ...], list[LabelledRow]] = {}
    for row in rows:
        documents = tuple(row.given.get("documents", ()))
        groups.setdefault(documents, []).append(row)
    return [row for group in groups.values() for row in group]


async def _judge_row(row: LabelledRow, settings: Settings, db: Connection) -> JudgedRow:
    """Judge one draft. An error is recorded in the row, unless every other row would meet it too."""
    judged_row: JudgedRow = {
        **row.about,
        "approved": False,
        "doubted": False,
        "score": None,
        "critique": "",
        "judgements": [],
    }
    if judged_row["error"]:
        return judged_row | {"usage": no_usage()}
    cached_settings, cached_models = await with_cache(settings, db)
    run = Run(cached_settings)
    try:
        verdict = await judge_alone(row.given, row.draft, run)
        judged_row["approved"] = verdict.approved
        judged_row["doubted"] = verdict.has_only_doubts
        judged_row["score"] = _score(verdict, settings.threshold)
        judged_row["critique"] = verdict.critique
        judged_row["judgements"] = views.judgements(verdict)
    except ReflectionError as error:
        if isinstance(error, ModelError) and error.cause in FATAL:
            raise
        judged_row["error"] = f"Row {judged_row['row']}: {error}"
    # A cached reply counts with the time that it first took.
    seconds = run.usage["seconds"] + sum(model.seconds_saved for model in cached_models)
    return judged_row | {"usage": run.usage | {"seconds": round(seconds, 2)}}


def _score(verdict: Verdict, threshold: float) -> float | None:
    """Return the highest threshold at which the draft passes, or None if no threshold decides."""
    if any(not check.get("per_claim") for check in verdict.failed_checks):
        return None
    for judgement in [*verdict.refusals, *verdict.doubts]:
        chance = judgement.get("probability")
        if chance is None or chance >= threshold:
            return None
    probabilities = (judgement.get("probability") for judgement in verdict.judgements)
    return min((chance for chance in probabilities if chance is not None), default=None)


def summarise(rows: Sequence[JudgedRow], threshold: float) -> dict[str, Any]:
    """Measure the judge on all rows and on each set. A row with an error counts only in usage."""
    judged = [row for row in rows if not row["error"]]
    figures_by_set = {}
    for name in sorted({row["set"] for row in judged if row["set"]}):
        figures_by_set[name] = _measure([row for row in judged if row["set"] == name])
    return {
        "format": FORMAT,
        "judged": len(judged),
        **_measure(judged),
        "sets": figures_by_set,
        "threshold": threshold,
        "best": find_best_threshold(judged, threshold),
        "usage": _add_up_usage([row["usage"] for row in rows]),
        "results": list(rows),
    }


def _measure(rows: Sequence[JudgedRow]) -> dict[str, Any]:
    verdicts = [(row["acceptable"], row["approved"]) for row in rows]
    return measure_verdicts(verdicts) | measure_outcomes(rows)


def measure_outcomes(rows: Sequence[JudgedRow]) -> dict[str, Any]:
    """How the three outcomes fall on the right and the wrong drafts."""
    wrong = [row for row in rows if not row["acceptable"]]
    right = [row for row in rows if row["acceptable"]]
    faulted = [row for row in right if not (row["approved"] or row["doubted"])]
    return {
        "wrong_approved": _rate(sum(row["approved"] for row in wrong), len(wrong)),
        "right_approved": _rate(sum(row["approved"] for row in right), len(right)),
        "right_faulted": _rate(len(faulted), len(right)),
        "in_doubt": _rate(sum(row["doubted"] for row in rows), len(rows)),
    }


def _add_up_usage(usages: list[dict[str, Any]]) -> dict[str, Any]:
    total: dict[str, Any] = {key: sum(usage[key] or 0 for usage in usages) for key in no_usage()}
    total["estimated"] = any(usage["estimated"] for usage in usages)
    if any(usage["cost_usd"] is None for usage in usages):
        total["cost_usd"] = None
    return total


def measure_verdicts(verdicts: Sequence[tuple[bool, bool]]) -> dict[str, Any]:
    """Return the balanced accuracy and both error rates for pairs of (acceptable, approved).

    Each share comes with the ends of its 95% interval.
    """
    on_right_drafts = [approved for acceptable, approved in verdicts if acceptable]
    on_wrong_drafts = [approved for acceptable, approved in verdicts if not acceptable]
    wrong_approved = _rate(on_wrong_drafts.count(True), len(on_wrong_drafts))
    right_refused = _rate(on_right_drafts.count(False), len(on_right_drafts))
    balanced_accuracy = None
    if on_right_drafts and on_wrong_drafts:
        balanced_accuracy = _balanced_accuracy(wrong_approved["share"], right_refused["share"])
    return {
        "balanced_accuracy": balanced_accuracy,
        "wrong_approved": wrong_approved,
        "right_refused": right_refused,
    }


def _rate(count: int, total: int) -> dict[str, Any]:
    return {
        "count": count,
        "of": total,
        "share": wilson_interval(count, total) if total else None,
    }


def _balanced_accuracy(wrong_approved: list[float], right_refused: list[float]) -> list[float]:
    """Return 1 minus the mean of two error rates, and an interval by Newcombe's method."""
    approved, approved_low, approved_high = wrong_approved
    refused, refused_low, refused_high = right_refused
    accuracy = 1 - (approved + refused) / 2
    margin_below = hypot(approved_high - approved, refused_high - refused) / 2
    margin_above = hypot(approved - approved_low, refused - refused_low) / 2
    return [accuracy, accuracy - margin_below, accuracy + margin_above]


def find_best_threshold(rows: Sequence[JudgedRow], current: float) -> dict[str, Any] | None:
    """Return the threshold with the best balanced accuracy on these rows, and its figures.

    Of equally good ones, the nearest to `current` wins. The result is None unless some rows have a
    score, and there are both right and wrong drafts.
    """
    scores = sorted({row["score"] for row in rows if row["score"] is not None})
    labels = {row["acceptable"] for row in rows}
    if not scores or len(labels) < 2:
        return None
    thresholds = [current, *_propose_thresholds(scores)]
    thresholds.sort(key=lambda threshold: abs(threshold - current))
    candidates = [_measure_at_threshold(rows, threshold) for threshold in thresholds]
    return max(
        candidates, key=lambda candidate: round(candidate["balanced_accuracy"][0], _TIE_DECIMALS)
    )


def _propose_thresholds(sorted_scores: list[float]) -> list[float]:
    """Return thresholds midway between neighbouring scores, to three significant digits."""
    midpoints = [(low + high) / 2 for low, high in pairwise(sorted_scores)]
    # Each one is tried on every row, so their number is bounded to keep the time linear.
    step = len(sorted_scores) // MAX_CANDIDATE_THRESHOLDS + 1
    thresholds = [float(f"{midpoint:.3g}") for midpoint in midpoints[::step]]
    return [threshold for threshold in thresholds if 0 < threshold < 1]


def _measure_at_threshold(rows: Sequence[JudgedRow], threshold: float) -> dict[str, Any]:
    """Return the figures that a threshold would give. A row without a score keeps its verdict."""
    verdicts = []
    for row in rows:
        approved = row["approved"] if row["score"] is None else row["score"] >= threshold
        verdicts.append((row["acceptable"], approved))
    return {"threshold": threshold, **measure_verdicts(verdicts)}
