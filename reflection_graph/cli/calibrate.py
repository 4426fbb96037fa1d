"""`calibrate`: how good is the judge on drafts that the user has labelled?"""

import itertools
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from reflection_graph.cli import options, terminal
from reflection_graph.cli.batch import progress_bar
from reflection_graph.cli.options import FILE, option
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.text import clip, counted, printable


@click.command()
@click.argument("file", type=FILE)
@options.count("--limit", help="Only the first N rows.")
@options.concurrency
@option("--cache", type=FILE, help="Where replies are kept. A new file asks afresh.")
@options.judge
@options.as_json
def calibrate(
    file: Path,
    limit: int | None,
    concurrency: int | None,
    cache: Path | None,
    as_json: bool,
    **judge: Any,
) -> None:
    """Measure the judge on the rows of FILE, each with a task, a draft and `acceptable`.

    Replies are kept, so the same command resumes, and another threshold costs little.

    \b
    Example:
      reflection-graph calibrate labelled.jsonl -m local --check grounded
    """
    from reflection_graph.batch.local import usual_concurrency
    from reflection_graph.evaluation import calibration
    from reflection_graph.evaluation.cache import open_cache

    settings, ended = options.build_settings(judge), itertools.count(1)
    rows = calibration.read_labelled(file, options.read_documents(judge), limit, judge["encoding"])
    at_once = concurrency or usual_concurrency(settings)
    with closing(open_cache(cache)) as db, progress_bar() as progress:

        def on_row(outcome: dict[str, Any]) -> None:
            if outcome["error"]:
                terminal.say(outcome["error"])
            progress(next(ended), len(rows), None)

        progress(0, len(rows), None)
        outcomes = run_until_stopped(calibration.judge_all(rows, settings, db, at_once, on_row))
    result = calibration.summarise(outcomes, settings.threshold)
    if as_json:
        terminal.answer_json(result)
    else:
        terminal.answer(printable("\n".join(_lines(result))))
    sys.exit(terminal.DONE if result["judged"] == len(rows) else terminal.ERROR)


def _percent(share: list[float] | None) -> str:
    return f"{share[0]:.0%} ({share[1] * 100:.0f} to {share[2] * 100:.0f})" if share else "-"


def _cells(figures: dict[str, Any]) -> list[str]:
    errors = figures["wrong_approved"], figures["right_refused"]
    shares = [f"{each['count']} of {each['of']}, {_percent(each['share'])}" for each in errors]
    return [_percent(figures["balanced_accuracy"]), *shares]


def _lines(result: dict[str, Any]) -> Iterator[str]:
    for row in result["results"]:
        if not row["error"] and row["approved"] != row["acceptable"]:
            why = clip(" ".join(row["critique"].removeprefix("- ").split()), 200)
            verdict = (
                "approved, though wrong" if row["approved"] else f"refused, though right: {why}"
            )
            yield f"{row['id']}: {verdict}"
    table = [["", "Balanced accuracy", "Wrong drafts approved", "Right drafts refused"]]
    table += [[name, *_cells(figures)] for name, figures in result["sets"].items()]
    yield from ["", *terminal.aligned([*table, ["All", *_cells(result)]]), ""]
    judged, usage, best = result["judged"], result["usage"], result["best"]
    left_out = len(result["results"]) - judged
    errors = f"; {left_out} with an error left out" if left_out else ""
    yield f"{counted(judged, 'row')} judged{errors}. Intervals are 95%."
    yield f"{terminal.cost_line(usage)}, {usage['seconds']:.0f} s."
    if not best:
        yield "A threshold needs a judge that gives probabilities, and both right and wrong drafts."
    elif best["threshold"] == result["threshold"]:
        yield f"No threshold does better on these rows than {result['threshold']:g}."
    else:
        balanced, wrong, _ = _cells(best)
        yield (
            f"--threshold {best['threshold']:g} would serve these rows best: about {balanced}, "
            f"approving {wrong} of the wrong drafts. That is an estimate: run again with it."
        )
