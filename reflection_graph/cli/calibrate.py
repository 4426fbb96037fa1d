"""`calibrate`: how good is the judge on drafts that the user has labelled?"""

import itertools
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from reflection_graph.cli import options, terminal
from reflection_graph.cli.help import GroupedHelp
from reflection_graph.cli.options import FILE, option
from reflection_graph.cli.progress_bar import progress_bar
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.documents.text import clip, format_count, printable

CRITIQUE_CHARS_SHOWN = 200


@click.command(cls=GroupedHelp)
@click.argument("file", type=FILE)
@options.count("--limit", help="Only the first N rows.")
@options.concurrency
@option("--cache", type=FILE, help="Where replies are kept. A new file asks afresh.")
@option(
    "--max-risk",
    type=click.FloatRange(0, 0.5, min_open=True),
    metavar="P",
    help="Find the thresholds that approve at most this share of wrong drafts.",
)
@options.judge
@options.as_json
def calibrate(
    file: Path,
    limit: int | None,
    concurrency: int | None,
    cache: Path | None,
    max_risk: float | None,
    as_json: bool,
    **judge: Any,
) -> None:
    """Measure the judge on drafts that you have labelled.

    \b
    Examples:
      reflection-graph calibrate labelled.jsonl -m local --check grounded
      reflection-graph calibrate labelled.jsonl --max-risk 0.05

    Each row of FILE has a task, a draft and `acceptable`. Replies are kept, so the same command
    resumes, and another threshold costs little.
    """
    from reflection_graph.apps.batch.local import default_concurrency
    from reflection_graph.apps.evaluation import calibration
    from reflection_graph.apps.evaluation.cache import open_cache
    from reflection_graph.apps.evaluation.encoder_alone import without_needless_model
    from reflection_graph.apps.evaluation.risk import bound_risk

    rows = calibration.read_labelled(file, options.read_documents(judge), limit, judge["encoding"])
    has_criteria = any(row.given.get("criteria") for row in rows)
    changes = without_needless_model(judge, judge["checks"], has_demands=has_criteria)
    settings = options.build_settings(judge, **changes)
    concurrency = concurrency or default_concurrency(settings)
    rows_done = itertools.count(1)
    with closing(open_cache(cache)) as db, progress_bar() as progress:

        def on_row(outcome: dict[str, Any]) -> None:
            if outcome["error"]:
                terminal.say(outcome["error"])
            progress(next(rows_done), len(rows), None)

        progress(0, len(rows), None)
        outcomes = run_until_stopped(calibration.judge_all(rows, settings, db, concurrency, on_row))
        summary = calibration.summarise(outcomes, settings.threshold)
        if max_risk:
            judge_with = partial(calibration.judge_all, rows, db=db, concurrency=concurrency)
            summary["risk"] = run_until_stopped(
                bound_risk(outcomes, max_risk, settings, judge_with)
            )
    if as_json:
        terminal.answer_json(summary)
    else:
        terminal.answer(printable(_format_summary(summary)))
    if summary["judged"] < len(rows):
        sys.exit(terminal.ERROR)
    misses_the_bound = max_risk and summary["risk"]["threshold"] is None
    sys.exit(terminal.NOT_DONE if misses_the_bound else terminal.DONE)


def _format_summary(summary: dict[str, Any]) -> str:
    judged = summary["judged"]
    left_out = len(summary["results"]) - judged
    left_out_note = f"; {left_out} with an error left out" if left_out else ""
    usage = summary["usage"]
    lines = [
        *_describe_mistakes(summary["results"]),
        "",
        *terminal.aligned(_build_accuracy_table(summary)),
        "",
        f"{format_count(judged, 'row')} judged{left_out_note}. Intervals are 95%.",
        f"{terminal.cost_line(usage)}, {usage['seconds']:.0f} s.",
    ]
    if "risk" in summary:
        lines += ["", *_describe_risk(summary["risk"])]
    else:
        lines.append(_advise_on_threshold(summary["best"], summary["threshold"]))
    return "\n".join(lines)


def _describe_mistakes(outcomes: list[dict[str, Any]]) -> list[str]:
    """Return a line for each row on which the judge disagrees with the label."""
    lines = []
    for outcome in outcomes:
        if outcome["error"] or outcome["approved"] == outcome["acceptable"]:
            continue
        if outcome["approved"]:
            lines.append(f"{outcome['id']}: approved, though wrong")
        else:
            one_line = " ".join(outcome["critique"].removeprefix("- ").split())
            reason = clip(one_line, CRITIQUE_CHARS_SHOWN)
            verdict = "in doubt" if outcome["doubted"] else "refused"
            lines.append(f"{outcome['id']}: {verdict}, though right: {reason}")
    return lines


def _build_accuracy_table(summary: dict[str, Any]) -> list[list[str]]:
    """Return a header, a line for each set of rows, and a line for all rows."""
    table = [["", "Balanced accuracy", "Wrong drafts approved", "Right drafts refused", "In doubt"]]
    for name, figures in [*summary["sets"].items(), ("All", summary)]:
        accuracy = _format_share(figures["balanced_accuracy"])
        wrong_approved = _format_rate(figures["wrong_approved"])
        right_refused = _format_rate(figures["right_refused"])
        in_doubt = f"{figures['in_doubt']['count']} of {figures['in_doubt']['of']}"
        table.append([name, accuracy, wrong_approved, right_refused, in_doubt])
    return table


def _describe_risk(risk: dict[str, Any]) -> list[str]:
    """Return the thresholds as lines for the configuration file, or say why there are none."""
    bound = f"with 95% confidence, at most {risk['max_risk'] * 100:g}% of wrong drafts are approved"
    if risk["wrong_drafts"] < risk["wrong_drafts_needed"]:
        return [
            f"Too few rows to show that, {bound}. It takes at least {risk['wrong_drafts_needed']} "
            f"wrong drafts, and there are {risk['wrong_drafts']}. Label more, or raise --max-risk."
        ]
    if risk["threshold"] is None:
        return [
            f"There is no threshold at which, {bound}: this judge is sure of too many of them. "
            "Add a check or a criterion, take another critic, or raise --max-risk."
        ]
    return [
        f"With these lines in your configuration file, {bound}:",
        "",
        f"threshold = {risk['threshold']}",
        f"fault_threshold = {risk['fault_threshold']}",
        "",
        f"Drafts in doubt: {_format_rate(risk['in_doubt'])}",
        f"Wrong drafts approved: {_format_rate(risk['wrong_approved'])}",
        f"Right drafts approved: {_format_rate(risk['right_approved'])}",
        f"Right drafts given a fault: {_format_rate(risk['right_faulted'])}",
    ]


def _advise_on_threshold(best: dict[str, Any] | None, current: float) -> str:
    if not best:
        return (
            "A threshold needs a judge that gives probabilities, and both right and wrong drafts."
        )
    if best["threshold"] == current:
        return f"No threshold does better on these rows than {current:g}."
    accuracy = _format_share(best["balanced_accuracy"])
    wrong_approved = _format_rate(best["wrong_approved"])
    return (
        f"--threshold {best['threshold']:g} would serve these rows best: about {accuracy}, "
        f"approving {wrong_approved} of the wrong drafts. That is an estimate: run again with it."
    )


def _format_rate(rate: dict[str, Any]) -> str:
    return f"{rate['count']} of {rate['of']}, {_format_share(rate['share'])}"


def _format_share(share_with_interval: list[float] | None) -> str:
    """Format a share and the ends of its interval, as in "80% (65 to 90)"."""
    if not share_with_interval:
        return "-"
    share, low, high = share_with_interval
    return f"{share:.0%} ({low * 100:.0f} to {high * 100:.0f})"
