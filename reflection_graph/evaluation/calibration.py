"""`calibrate`: the judge's verdicts on labelled drafts, and how far they can be trusted."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import islice, pairwise
from math import hypot
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from reflection_graph import policy
from reflection_graph.batch.inputs import fields_of, graph_input
from reflection_graph.batch.templates import Templates
from reflection_graph.errors import FATAL, ModelError, ReflectionError, SetupError
from reflection_graph.evaluation.alone import judge_alone
from reflection_graph.evaluation.cache import with_cache
from reflection_graph.evaluation.summary import wilson
from reflection_graph.io.tables import Row, open_table
from reflection_graph.nodes.start import validate
from reflection_graph.run import Run
from reflection_graph.settings import Settings
from reflection_graph.state import FORMAT, Round, no_usage

Outcome = dict[str, Any]
_LABELS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Labelled(NamedTuple):
    about: Outcome  # its row, id, set and label, or its error
    given: dict[str, Any]
    draft: str


def read_labelled(
    path: Path, documents: list[str], limit: int | None, encoding: str | None
) -> list[Labelled]:
    table = open_table(path, ["draft", "acceptable"], encoding=encoding)
    if not (rows := [_labelled(row, documents) for row in islice(table.rows(), limit)]):
        raise SetupError(f"{path} has no rows.")
    return rows


def _labelled(row: Row, documents: list[str]) -> Labelled:
    fields = fields_of(row)
    draft, label = fields.get("draft"), _LABELS.get(str(fields.get("acceptable")).strip().lower())
    name = fields.get("id", "")
    about = {"row": row.number, "id": f"row {row.number}" if name == "" else name}
    about |= {"set": str(fields.get("set", "")), "acceptable": label, "error": None}
    try:
        validate(given := graph_input(row, Templates(), documents))
        if label is None:
            raise SetupError("`acceptable` must be true or false.")
        if not isinstance(draft, str):
            raise SetupError("`draft` must be the text to judge.")
    except SetupError as error:
        return Labelled(about | {"error": f"Row {row.number}: {error}"}, {}, "")
    return Labelled(about, given, draft)


def _score(judged: Round) -> float | None:
    """The highest threshold at which the draft passes, if probabilities decided."""
    found = judged.get("judgements", [])
    odds = [each["probability"] for each in found if each["probability"] is not None]
    by_odds = {
        each["by"] for each in found if not each["passed"] and each["probability"] is not None
    }
    other_faults = [check for check in policy.failed(judged) if check["name"] not in by_odds]
    return min(odds) if odds and not other_faults else None


async def _outcome(row: Labelled, settings: Settings, db: Connection) -> Outcome:
    outcome: Outcome = row.about | {
        "approved": False,
        "score": None,
        "critique": "",
        "judgements": [],
    }
    if outcome["error"]:
        return outcome | {"usage": no_usage()}
    own, models = await with_cache(settings, db)
    run = Run(own)
    try:
        judged = await judge_alone(row.given, row.draft, run)
        outcome |= {"approved": judged["approved"], "score": _score(judged)}
        outcome |= {"critique": judged["critique"], "judgements": judged["judgements"]}
    except ReflectionError as error:
        if isinstance(error, ModelError) and error.cause in FATAL:
            raise
        outcome["error"] = f"Row {outcome['row']}: {error}"
    seconds = run.usage["seconds"] + sum(model.seconds_saved for model in models)
    return outcome | {"usage": run.usage | {"seconds": round(seconds, 2)}}


async def judge_all(
    rows: Sequence[Labelled],
    settings: Settings,
    db: Connection,
    concurrency: int = 1,
    on_row: Callable[[Outcome], None] = lambda outcome: None,
) -> list[Outcome]:
    """Rows with the same documents run together, so that a server's cache reads those once."""
    await Run(settings).load_models()
    slots, groups = asyncio.Semaphore(concurrency), dict[tuple[str, ...], list[Labelled]]()
    for row in rows:
        groups.setdefault(tuple(row.given.get("documents", ())), []).append(row)

    async def one(row: Labelled) -> Outcome:
        async with slots:
            on_row(outcome := await _outcome(row, settings, db))
            return outcome

    outcomes = await asyncio.gather(*(one(row) for group in groups.values() for row in group))
    return sorted(outcomes, key=lambda outcome: outcome["row"])


def _share(hits: int, total: int) -> dict[str, Any]:
    return {"count": hits, "of": total, "share": wilson(hits, total) if total else None}


def figures(verdicts: Sequence[tuple[bool, bool]]) -> dict[str, Any]:
    """From pairs of label and verdict. Each share comes with the ends of its 95% interval."""
    right = [approved for acceptable, approved in verdicts if acceptable]
    wrong = [approved for acceptable, approved in verdicts if not acceptable]
    errors = _share(sum(wrong), len(wrong)), _share(right.count(False), len(right))
    balanced = None
    if right and wrong:  # Newcombe's way to join two Wilson intervals
        (a, a_low, a_high), (b, b_low, b_high) = (error["share"] for error in errors)
        mean = 1 - (a + b) / 2
        below, above = hypot(a_high - a, b_high - b) / 2, hypot(a - a_low, b - b_low) / 2
        balanced = [mean, mean - below, mean + above]
    return {"balanced_accuracy": balanced, "wrong_approved": errors[0], "right_refused": errors[1]}


def best_threshold(outcomes: Sequence[Outcome], current: float) -> dict[str, Any] | None:
    """The one with the best balanced accuracy on these rows; of equals, the nearest to `current`."""
    scores = sorted({outcome["score"] for outcome in outcomes} - {None})
    if not scores or len({outcome["acceptable"] for outcome in outcomes}) < 2:
        return None
    # Some hundred, so that the time stays linear in the rows.
    between = [(low + high) / 2 for low, high in pairwise(scores)][:: len(scores) // 300 + 1]
    choices = [current, *(x for middle in between if 0 < (x := float(f"{middle:.3g}")) < 1)]

    def at(threshold: float) -> dict[str, Any]:
        verdicts = [
            (x["acceptable"], x["approved"] if x["score"] is None else x["score"] >= threshold)
            for x in outcomes
        ]
        return {"threshold": threshold, **figures(verdicts)}

    nearest_first = sorted(choices, key=lambda threshold: abs(threshold - current))
    return max(map(at, nearest_first), key=lambda found: round(found["balanced_accuracy"][0], 9))


def summarise(outcomes: Sequence[Outcome], threshold: float) -> dict[str, Any]:
    """A row with an error counts in no figure."""
    judged = [outcome for outcome in outcomes if not outcome["error"]]

    def of(rows: Sequence[Outcome]) -> dict[str, Any]:
        return figures([(row["acceptable"], row["approved"]) for row in rows])

    spent = [outcome["usage"] for outcome in outcomes]
    usage = {key: sum(each[key] or 0 for each in spent) for key in no_usage()}
    priced = all(each["cost_usd"] is not None for each in spent)
    usage |= {"estimated": bool(usage["estimated"])} | ({} if priced else {"cost_usd": None})
    sets = sorted({outcome["set"] for outcome in judged} - {""})
    return {
        "format": FORMAT,
        "judged": len(judged),
        **of(judged),
        "sets": {name: of([row for row in judged if row["set"] == name]) for name in sets},
        "threshold": threshold,
        "best": best_threshold(judged, threshold),
        "usage": usage,
        "results": list(outcomes),
    }
