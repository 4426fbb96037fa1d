"""From rows to figures, with their intervals, and to a plain recommendation."""

from collections import Counter
from math import sqrt
from statistics import fmean
from typing import Any

from reflection_graph.state import FORMAT

Row = dict[str, Any]
Z = 1.96  # 95% intervals
FEWEST_TASKS = 10
WORTHWHILE = 0.1  # a gain that is surely below this does not pay


def wilson(hits: int, total: int) -> list[float]:
    """The share, and the ends of its Wilson interval."""
    centre = (hits + Z**2 / 2) / (total + Z**2)
    half = Z * sqrt(hits * (total - hits) / total + Z**2 / 4) / (total + Z**2)
    share = hits / total
    return [share, max(0.0, min(share, centre - half)), min(1.0, max(share, centre + half))]


def paired(wins: int, losses: int, total: int) -> list[float]:
    """A difference of shares on the same tasks, and the ends of its Bonett-Price interval."""
    up, down = (wins + 1) / (total + 2), (losses + 1) / (total + 2)
    half = Z * sqrt((up + down - (up - down) ** 2) / (total + 2))
    return [(wins - losses) / total, max(-1.0, up - down - half), min(1.0, up - down + half)]


def _solved_within(rows: list[Row], calls: int) -> float:
    curves = [row["curve"] for row in rows if not row["error"]]
    reached = [[solved for spent, solved in curve if spent <= calls] for curve in curves]
    return sum(answers[-1] for answers in reached if answers) / len(rows)


def _arm(rows: list[Row], by_arm: dict[str, dict[str, Row]], budget: int) -> Row:
    scored = [row for row in rows if row["scored_by"]]
    firsts, ours = by_arm.get("single", {}), by_arm.get("reflect", {})
    began_right = [row for row in scored if firsts.get(row["id"], {}).get("solved")]
    pairs = [(ours[row["id"]]["solved"], row["solved"]) for row in scored if row["id"] in ours]
    wins, losses = pairs.count((True, False)), pairs.count((False, True))
    costs, is_rival = [row["cost_usd"] for row in rows], rows[0]["arm"] != "reflect"
    return {
        "tasks": len(rows),
        "scored": len(scored),
        "solved": sum(row["solved"] for row in scored),
        "share": wilson(sum(row["solved"] for row in scored), len(scored)) if scored else None,
        "reflect_gain": paired(wins, losses, len(pairs)) if pairs and is_rival else None,
        "solved_first": sum(bool(row["curve"] and row["curve"][0][1]) for row in scored),
        "calls": fmean(row["calls"] for row in rows),
        "tokens": fmean(row["input_tokens"] + row["output_tokens"] for row in rows),
        "strong_tokens": fmean(row.get("strong_tokens", 0) for row in rows),
        "cost_usd": None if None in costs else fmean(costs),
        "seconds": fmean(row["seconds"] for row in rows),
        "approved_in_round_1": sum(row["approved_in"] == 1 for row in rows),
        "false_approvals": sum(bool(row["approved_in"]) and not row["solved"] for row in scored),
        "repeated_errors": sum(row["repeated_errors"] for row in rows),
        "new_errors": sum(row["new_errors"] for row in rows),
        "broken": [sum(not row["solved"] for row in began_right), len(began_right)],
        "by_budget": [_solved_within(scored, n) for n in range(1, budget + 1)] if scored else [],
        "model_judged": dict(Counter(row["judged"] for row in rows if "judged" in row)),
    }


def _gain(arm: Row | None) -> tuple[list[float], int] | None:
    if not arm:
        return None
    votes: Counter[str] = Counter(arm["model_judged"])
    total = votes["win"] + votes["tie"] + votes["loss"]
    if arm["reflect_gain"] and arm["scored"] >= total:
        return arm["reflect_gain"], arm["scored"]
    return (paired(votes["win"], votes["loss"], total), total) if total else None


def recommend(arms: dict[str, Row]) -> str:
    if not (measured := _gain(arms.get("single"))):
        return "No recommendation: it takes the arms single and reflect, with checks or a judge."
    (gain, low, high), tasks = measured
    basis = "" if arms["single"]["scored"] >= tasks else " (model-judged)"
    figure = f"{gain * 100:+.0f} points over one pass{basis}, between {low * 100:+.0f} and {high * 100:+.0f}"
    if tasks >= FEWEST_TASKS and high < WORTHWHILE and low <= 0:
        return f"Reflection does not pay here: {figure}. Use a single pass."
    if tasks < FEWEST_TASKS or low <= 0:
        return f"Too few tasks to tell: {figure}. Add more."
    rival = _gain(arms.get("resample"))
    if rival and rival[0][2] < 0:
        return f"Reflection does not pay here: it gains {figure}, but resampling does better."
    if rival and rival[0][1] <= 0:
        return f"Reflection pays: {figure}. There are too few tasks to tell it from resampling."
    return f"Reflection pays: {figure}." + (" It also beats resampling." if rival else "")


def summarise(rows: list[Row]) -> Row:
    by_arm: dict[str, dict[str, Row]] = {}
    for row in rows:
        by_arm.setdefault(row["arm"], {})[row["id"]] = row
    budget = max(1, *(row["calls"] for row in rows))
    arms = {name: _arm(list(own.values()), by_arm, budget) for name, own in by_arm.items()}
    return {
        "format": FORMAT,
        "arms": arms,
        "saw_scorer": len({row["id"] for row in rows if row["scored_by"] == "visible"}),
        "crashed": [{k: row[k] for k in ("id", "arm", "error")} for row in rows if row["error"]],
        "recommendation": recommend(arms),
        "rows": rows,
    }


def _interval(figures: list[float] | None, sign: str = "", unit: str = "") -> str:
    if not figures:
        return "–"
    value, low, high = (f"{figure * 100:{sign}.0f}" for figure in figures)
    return f"{value}{unit} ({low} to {high})"


def table(summary: Row) -> list[list[str]]:
    """The figures as text: a header, then one line for each measure."""
    columns = [
        {
            "": name,
            "Solved": f"{arm['solved']} of {arm['scored']}",
            "Share (95% interval)": _interval(arm["share"], unit="%"),
            "Lead of reflect, in points": _interval(arm["reflect_gain"], "+"),
            "Solved by the first draft": str(arm["solved_first"]),
            "Calls per task": f"{arm['calls']:.2f}",
            "Tokens per task": f"{arm['tokens']:,.0f}",
            "Of those, the strong model's": f"{n:,.0f}" if (n := arm.get("strong_tokens")) else "",
            "Dollars per task": "unknown" if arm["cost_usd"] is None else f"{arm['cost_usd']:.4f}",
            "Seconds per task": f"{arm['seconds']:.1f}",
            "Approved in round 1": str(arm["approved_in_round_1"]),
            "False approvals": str(arm["false_approvals"]),
            "Repeated errors": str(arm["repeated_errors"]),
            "New errors": str(arm["new_errors"]),
            "Correct first drafts broken": "{} of {}".format(*arm["broken"]),
            "Solved % by 1, 2, … calls": " ".join(f"{s * 100:.0f}" for s in arm["by_budget"]),
            "Model-judged, for reflect": ", ".join(
                f"{n} {k}" for k, n in sorted(arm["model_judged"].items())
            ),
        }
        for name, arm in summary["arms"].items()
    ]
    lines = [[measure, *(column[measure] or "–" for column in columns)] for measure in columns[0]]
    return [line for line in lines if set(line[1:]) != {"–"}]


def notes(summary: Row) -> list[str]:
    """What a reader must know beside the table."""
    seen = summary["saw_scorer"]
    caveat = f"On {seen} tasks the loop saw the checks that score it: they have no hidden checks."
    crashes = [
        f"Crashed, so unsolved: {c['id']} ({c['arm']}): {c['error']}" for c in summary["crashed"]
    ]
    return [caveat, *crashes] if seen else crashes
