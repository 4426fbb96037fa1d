"""`eval`: was the loop worth its cost on these tasks?"""

import itertools
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from reflection_graph.cli import options, terminal
from reflection_graph.cli.batch import progress_bar
from reflection_graph.cli.options import FILE, option
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.errors import SetupError
from reflection_graph.io.files import require_writable
from reflection_graph.state import MAX_ITERS, MOST_ITERS

USUAL, ESCALATING = "single,resample,plain,reflect", "single,cheap,strong,reflect"


@click.command("eval")
@click.argument("file", type=FILE)
@option("--arms", help=f"Default: {USUAL}; with --escalate-to, {ESCALATING}. Also: no-lessons.")
@option("--trust-checks", is_flag=True, help="Let FILE name checks that read files or run code.")
@option("--judge/--no-judge", default=None, help="Compare by model (default: if no hidden checks).")
@options.count("--limit", help="Only the first N tasks.")
@options.concurrency
@option("--cache", type=FILE, help="Where replies are kept. A new file draws new samples.")
@options.loop
@option("--report", type=FILE, metavar="FILE.html", help="Write a page with the table and a plot.")
@options.as_json
def evaluate(
    file: Path,
    arms: str | None,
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
    each, writers = 1 if loop["critic"] == "none" else 2, 2 if loop["escalate_to"] else 1
    loop["max_calls"] = loop["max_calls"] or each * writers * (loop["max_iters"] or MAX_ITERS)
    # With two writers, the first has to run out of drafts before the calls do.
    drafts = loop["max_calls"] // (each * writers) if writers > 1 else loop["max_calls"]
    loop["max_iters"] = loop["max_iters"] or min(max(drafts, 1), MOST_ITERS)
    arms = arms or (ESCALATING if loop["escalate_to"] else USUAL)
    settings = options.build_settings(loop)
    sandbox = settings.sandbox if trust_checks else None
    cases = read_cases(file, sandbox, options.read_documents(loop), limit, loop["encoding"])
    names, ended = [arm.strip() for arm in arms.split(",")], itertools.count(1)
    at_once = concurrency or usual_concurrency(settings)
    with closing(open_cache(cache)) as db, progress_bar() as progress:

        def on_task(rows: object) -> None:
            progress(next(ended), len(cases), None)

        progress(0, len(cases), None)
        rows = run_until_stopped(
            trial.evaluate(cases, settings, db, names, at_once, judge, on_task)
        )
    result = summary.summarise(rows)
    if as_json:
        terminal.answer_json(result)
    else:
        aligned = terminal.aligned(summary.table(result))
        terminal.answer("\n".join([*aligned, "", *summary.notes(result), result["recommendation"]]))
    if report:
        Report(result).save(report)
    sys.exit(terminal.ERROR if all(row["error"] for row in rows) else terminal.DONE)
