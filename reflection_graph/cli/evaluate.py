"""`eval`: was the loop worth its cost on these tasks?"""

import asyncio
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from reflection_graph.cli import options, terminal
from reflection_graph.cli.batch import progress_bar
from reflection_graph.cli.options import COUNT, FILE, option
from reflection_graph.errors import SetupError
from reflection_graph.files import home, require_writable
from reflection_graph.state import MAX_ITERS, MOST_ITERS


@click.command("eval")
@click.argument("file", type=FILE)
@option(
    "--arms", default="single,resample,plain,reflect", show_default=True, help="Also: no-lessons."
)
@option("--trust-checks", is_flag=True, help="Let FILE name checks that read files or run code.")
@option(
    "--judge/--no-judge",
    default=None,
    help="Compare prose by model (default: if no hidden checks).",
)
@option("--limit", type=COUNT, metavar="N", help="Only the first N tasks.")
@option(
    "--concurrency", type=COUNT, metavar="N", help="Tasks at once (8; 1 on the embedded model)."
)
@option("--cache", type=FILE, help="Where replies are kept. A new file draws new samples.")
@options.loop
@option("--report", type=FILE, metavar="FILE.html", help="Write a page with the table and a plot.")
@options.as_json
def evaluate(
    file: Path,
    arms: str,
    trust_checks: bool,
    judge: bool | None,
    limit: int | None,
    concurrency: int | None,
    cache: Path | None,
    report: Path | None,
    as_json: bool,
    **loop: Any,
) -> None:
    """Compare the loop with one pass, resampling and a textbook loop, at equal budget.

    \b
    Example:
      reflection-graph eval tasks.jsonl --critic none --max-calls 5 --report eval.html
    """
    from reflection_graph.batch.local import usual_concurrency
    from reflection_graph.evaluation import summary, trial
    from reflection_graph.evaluation.cache import open_cache
    from reflection_graph.evaluation.cases import read_cases
    from reflection_graph.report import Report

    if loop["remember"]:
        raise SetupError("eval scores each task by itself, so it does not take --remember.")
    if report:
        require_writable(report)
    each = 1 if loop["critic"] == "none" else 2
    loop["max_calls"] = loop["max_calls"] or each * (loop["max_iters"] or MAX_ITERS)
    loop["max_iters"] = loop["max_iters"] or min(loop["max_calls"], MOST_ITERS)
    setup = options.build_setup(loop)
    cases = read_cases(
        file, setup.sandbox if trust_checks else None, options.read_documents(loop), limit
    )
    ended: list[object] = []
    with (
        closing(open_cache(cache or home("cache") / "replies.sqlite")) as db,
        progress_bar() as progress,
    ):

        def on_task(rows: object) -> None:
            ended.append(rows)
            progress(len(ended), len(cases), None)

        progress(0, len(cases), None)
        names, at_once = (
            [arm.strip() for arm in arms.split(",")],
            concurrency or usual_concurrency(setup),
        )
        rows = asyncio.run(
            trial.evaluate(
                cases, setup, db, names, concurrency=at_once, judged=judge, on_task=on_task
            )
        )
    result = summary.summarise(rows)
    if as_json:
        terminal.answer_json(result)
    else:
        lines = summary.table(result)
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        aligned = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        terminal.answer("\n".join([*aligned, "", *summary.notes(result), result["recommendation"]]))
    if report:
        Report(result).save(report)
    sys.exit(terminal.ERROR if all(row["error"] for row in rows) else terminal.DONE)
