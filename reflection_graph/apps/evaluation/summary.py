"""Turn the scores of `eval` into figures with their intervals, and a plain recommendation."""

from collections import Counter
from math import sqrt
from statistics import fmean
from typing import Any, NamedTuple

from reflection_graph.documents.limits import FORMAT

TrialRow = dict[str, Any]  # how one arm did on one task
ArmFigures = dict[str, Any]  # how one arm did on all tasks
Z = 1.96  # for 95% intervals
MIN_TASKS = 10  # for a recommendation
WORTHWHILE_GAIN = 0.1  # A gain that is surely below this does not pay.
_NO_FIGURE = "–"


class _Gain(NamedTuple):
    """By what share of the tasks `reflect` leads another arm, and the ends of the interval."""

    share: float
    low: float
    high: float
    tasks: int
    is_model_judged: bool


def wilson_interval(hits: int, total: int) -> list[float]:
    """Return the share of hits, and the low and high ends of its Wilson interval."""
    share = hits / total
    centre = (hits + Z**2 / 2) / (total + Z**2)
    margin = Z * sqrt(hits * (total - hits) / total + Z**2 / 4) / (total + Z**2)
    # Rounding errors must not leave the share outside its interval.
    low = min(share, centre - margin)
    high = max(share, centre + margin)
    return [share, max(0.0, low), min(1.0, high)]


def paired_interval(wins: int, losses: int, total: int) -> list[float]:
    """Return one arm's lead over another on the same tasks, and its Bonett-Price interval's ends."""
    win_rate = (wins + 1) / (total + 2)
    loss_rate = (losses + 1) / (total + 2)
    centre = win_rate - loss_rate
    margin = Z * sqrt((win_rate + loss_rate - centre**2) / (total + 2))
    return [(wins - losses) / total, max(-1.0, centre - margin), min(1.0, centre + margin)]


def summarise(rows: list[TrialRow]) -> dict[str, Any]:
    """Return the result of `eval`: the figures of each arm, a recommendation, and the rows."""
    rows_by_arm: dict[str, dict[str, TrialRow]] = {}
    for row in rows:
        rows_by_id = rows_by_arm.setdefault(row["arm"], {})
        rows_by_id[row["id"]] = row
    most_calls = max(1, *(row["calls"] for row in rows))
    arms = {arm: _summarise_arm(arm, rows_by_arm, most_calls) for arm in rows_by_arm}
    crashes = [
        {"id": row["id"], "arm": row["arm"], "error": row["error"]} for row in rows if row["error"]
    ]
    return {
        "format": FORMAT,
        "arms": arms,
        "saw_scorer": len({row["id"] for row in rows if row["scored_by"] == "visible"}),
        "crashed": crashes,
        "recommendation": recommend(arms),
        "rows": rows,
    }


def _summarise_arm(
    arm: str, rows_by_arm: dict[str, dict[str, TrialRow]], most_calls: int
) -> ArmFigures:
    """Return one arm's figures. Whether a task is solved is known only if checks scored it."""
    rows = list(rows_by_arm[arm].values())
    scored = [row for row in rows if row["scored_by"]]
    solved = sum(row["solved"] for row in scored)
    costs = [row["cost_usd"] for row in rows]
    reflect_gain = None
    if arm != "reflect":
        reflect_gain = _compare_with_reflect(scored, rows_by_arm.get("reflect", {}))
    share_by_budget = []
    if scored:
        share_by_budget = [
            _share_solved_within(scored, calls) for calls in range(1, most_calls + 1)
        ]
    return {
        "tasks": len(rows),
        "scored": len(scored),
        "solved": solved,
        "share": wilson_interval(solved, len(scored)) if scored else None,
        "reflect_gain": reflect_gain,
        "solved_first": sum(_is_solved_by_first_draft(row) for row in scored),
        "calls": fmean(row["calls"] for row in rows),
        "tokens": fmean(row["input_tokens"] + row["output_tokens"] for row in rows),
        "cached_tokens": fmean(row.get("cached_tokens", 0) for row in rows),
        "cache_write_tokens": fmean(row.get("cache_write_tokens", 0) for row in rows),
        "strong_tokens": fmean(row.get("strong_tokens", 0) for row in rows),
        "cost_usd": None if None in costs else fmean(costs),
        "seconds": fmean(row["seconds"] for row in rows),
        "approved_in_round_1": sum(row["approved_in"] == 1 for row in rows),
        "false_approvals": sum(1 for row in scored if row["approved_in"] and not row["solved"]),
        "repeated_errors": sum(row["repeated_errors"] for row in rows),
        "new_errors": sum(row["new_errors"] for row in rows),
        "broken": _count_broken(scored, rows_by_arm.get("single", {})),
        "by_budget": share_by_budget,
        "model_judged": dict(Counter(row["judged"] for row in rows if "judged" in row)),
    }


def _compare_with_reflect(
    rows: list[TrialRow], reflect_by_id: dict[str, TrialRow]
) -> list[float] | None:
    """Return the lead of `reflect` over these rows, as `paired` does, if they share any tasks."""
    shared = [row for row in rows if row["id"] in reflect_by_id]
    if not shared:
        return None
    wins = 0
    losses = 0
    for row in shared:
        reflect_solved = reflect_by_id[row["id"]]["solved"]
        if reflect_solved and not row["solved"]:
            wins += 1
        elif row["solved"] and not reflect_solved:
            losses += 1
    return paired_interval(wins, losses, len(shared))


def _is_solved_by_first_draft(row: TrialRow) -> bool:
    if not row["curve"]:
        return False
    _calls, solved = row["curve"][0]
    return bool(solved)


def _count_broken(rows: list[TrialRow], single_by_id: dict[str, TrialRow]) -> list[int]:
    """Of the tasks that a single pass solved, return how many these rows did not, and the total."""
    solved_ids = {task_id for task_id, row in single_by_id.items() if row["solved"]}
    began_right = [row for row in rows if row["id"] in solved_ids]
    broken = [row for row in began_right if not row["solved"]]
    return [len(broken), len(began_right)]


def _share_solved_within(rows: list[TrialRow], max_calls: int) -> float:
    """Return the share of tasks whose answer was right when `max_calls` calls had been made."""
    solved_tasks = 0
    for row in rows:
        if row["error"]:
            continue
        verdicts = [solved for calls, solved in row["curve"] if calls <= max_calls]
        if verdicts and verdicts[-1]:
            solved_tasks += 1
    return solved_tasks / len(rows)


def recommend(arms: dict[str, ArmFigures]) -> str:
    """Say whether reflection pays, from its gain over a single pass and over resampling."""
    gain = _measure_gain_over(arms.get("single"))
    if gain is None:
        return "No recommendation: it takes the arms single and reflect, with checks or a judge."
    basis = " (model-judged)" if gain.is_model_judged else ""
    figure = (
        f"{gain.share * 100:+.0f} points over one pass{basis}, "
        f"between {gain.low * 100:+.0f} and {gain.high * 100:+.0f}"
    )
    has_enough_tasks = gain.tasks >= MIN_TASKS
    may_be_no_gain = gain.low <= 0
    is_surely_slight = gain.high < WORTHWHILE_GAIN
    if has_enough_tasks and may_be_no_gain and is_surely_slight:
        return f"Reflection does not pay here: {figure}. Use a single pass."
    if not has_enough_tasks or may_be_no_gain:
        return f"Too few tasks to tell: {figure}. Add more."

    over_resampling = _measure_gain_over(arms.get("resample"))
    if over_resampling is None:
        return f"Reflection pays: {figure}."
    if over_resampling.high < 0:
        return f"Reflection does not pay here: it gains {figure}, but resampling does better."
    if over_resampling.low <= 0:
        return f"Reflection pays: {figure}. There are too few tasks to tell it from resampling."
    return f"Reflection pays: {figure}. It also beats resampling."


def _measure_gain_over(arm: ArmFigures | None) -> _Gain | None:
    """Return the gain of `reflect` over an arm by the checks, or by the judge if it saw more tasks."""
    if not arm:
        return None
    votes: Counter[str] = Counter(arm["model_judged"])
    judged_tasks = votes["win"] + votes["tie"] + votes["loss"]
    judge_saw_more = judged_tasks > arm["scored"]
    if arm["reflect_gain"] and not judge_saw_more:
        share, low, high = arm["reflect_gain"]
        return _Gain(share, low, high, arm["scored"], is_model_judged=False)
    if not judged_tasks:
        return None
    share, low, high = paired_interval(votes["win"], votes["loss"], judged_tasks)
    return _Gain(share, low, high, judged_tasks, is_model_judged=judge_saw_more)


def format_table(summary: dict[str, Any]) -> list[list[str]]:
    """Return the figures as text: a header of arms, then a line for each measure that any arm has."""
    columns = [_format_column(name, arm) for name, arm in summary["arms"].items()]
    lines = []
    for measure in columns[0]:
        cells = [column[measure] or _NO_FIGURE for column in columns]
        if any(cell != _NO_FIGURE for cell in cells):
            lines.append([measure, *cells])
    return lines


def _format_column(name: str, arm: ArmFigures) -> dict[str, str]:
    """Return an arm's cells, keyed by the label of their line. A missing figure is empty."""
    strong_tokens = arm.get("strong_tokens")
    broken, began_right = arm["broken"]
    votes = [f"{count} {vote}" for vote, count in sorted(arm["model_judged"].items())]
    return {
        "": name,
        "Solved": f"{arm['solved']} of {arm['scored']}",
        "Share (95% interval)": _format_interval(arm["share"], unit="%"),
        "Lead of reflect, in points": _format_interval(arm["reflect_gain"], sign="+"),
        "Solved by the first draft": str(arm["solved_first"]),
        "Calls per task": f"{arm['calls']:.2f}",
        "Tokens per task": f"{arm['tokens']:,.0f}",
        "Of those, the strong model's": f"{strong_tokens:,.0f}" if strong_tokens else "",
        "Dollars per task": "unknown" if arm["cost_usd"] is None else f"{arm['cost_usd']:.4f}",
        "Seconds per task": f"{arm['seconds']:.1f}",
        "Approved in round 1": str(arm["approved_in_round_1"]),
        "False approvals": str(arm["false_approvals"]),
        "Repeated errors": str(arm["repeated_errors"]),
        "New errors": str(arm["new_errors"]),
        "Correct first drafts broken": f"{broken} of {began_right}",
        "Solved % by 1, 2, … calls": " ".join(f"{share * 100:.0f}" for share in arm["by_budget"]),
        "Model-judged, for reflect": ", ".join(votes),
    }


def _format_interval(shares: list[float] | None, sign: str = "", unit: str = "") -> str:
    """Format a share and the ends of its interval as percentages, as in "80% (65 to 90)"."""
    if not shares:
        return ""
    value, low, high = (f"{share * 100:{sign}.0f}" for share in shares)
    return f"{value}{unit} ({low} to {high})"


def format_notes(summary: dict[str, Any]) -> list[str]:
    """Return the caveats that belong under the table: tasks without hidden checks, and crashes."""
    lines = []
    if tasks := summary["saw_scorer"]:
        lines.append(
            f"On {tasks} tasks the loop saw the checks that score it: they have no hidden checks."
        )
    for crash in summary["crashed"]:
        lines.append(f"Crashed, so unsolved: {crash['id']} ({crash['arm']}): {crash['error']}")
    return lines
