"""`eval`: was the loop worth its cost on these tasks?"""

import itertools
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from reflection_graph.cli import options, terminal
from reflection_graph.cli.help import GroupedHelp
from reflection_graph.cli.inputs import list_inputs
from reflection_graph.cli.options import FILE, option
from reflection_graph.cli.outputs import Outputs
from reflection_graph.cli.progress_bar import progress_bar
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.errors import SetupError
from reflection_graph.state import MAX_ITERS, MOST_ITERS

DEFAULT_ARMS = "single,resample,plain,reflect"
ESCALATION_ARMS = "single,cheap,strong,reflect"


@click.command("eval", cls=GroupedHelp)
@click.argument("file", type=FILE)
@option(
    "--arms",
    help=f"Default: {DEFAULT_ARMS}; with --escalate-to, {ESCALATION_ARMS}. Also: no-lessons.",
)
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
    """Measure whether the loop pays on your tasks.

    \b
    Example:
      reflection-graph eval tasks.jsonl --critic none --max-calls 5 --report eval.html

    It is compared with one pass, resampling and a textbook loop, at equal budget.
    """
    from reflection_graph.apps.batch.local import default_concurrency
    from reflection_graph.apps.evaluation import summary, trial
    from reflection_graph.apps.evaluation.cache import open_cache
    from reflection_graph.apps.evaluation.cases import read_cases
    from reflection_graph.apps.report import Report

    if loop["remember"]:
        raise SetupError("eval scores each task by itself, so it does not take --remember.")
    outputs = Outputs(as_json, file=None, report=report, verbose=False)
    outputs.require_apart(list_inputs(loop, file, cache))
    outputs.require_writable()
    _fill_in_equal_budget(loop)
    if not arms:
        arms = ESCALATION_ARMS if loop["escalate_to"] else DEFAULT_ARMS
    arm_names = [arm.strip() for arm in arms.split(",")]
    settings = options.build_settings(loop)
    sandbox = settings.sandbox if trust_checks else None
    cases = read_cases(file, sandbox, options.read_documents(loop), limit, loop["encoding"])
    concurrency = concurrency or default_concurrency(settings)

    tasks_done = itertools.count(1)
    with closing(open_cache(cache)) as db, progress_bar() as progress:

        def on_task(rows: object) -> None:
            progress(next(tasks_done), len(cases), None)

        progress(0, len(cases), None)
        rows = run_until_stopped(
            trial.evaluate(cases, settings, db, arm_names, concurrency, judge, on_task)
        )

    result = summary.summarise(rows)
    if as_json:
        terminal.answer_json(result)
    else:
        table = terminal.aligned(summary.format_table(result))
        terminal.answer(
            "\n".join([*table, "", *summary.format_notes(result), result["recommendation"]])
        )
    if report:
        Report(result).save(report)
    every_row_crashed = all(row["error"] for row in rows)
    sys.exit(terminal.ERROR if every_row_crashed else terminal.DONE)


def _fill_in_equal_budget(loop: dict[str, Any]) -> None:
    """Set `max_calls` and `max_iters` where the user did not, so that every arm has the same calls."""
    calls_per_draft = 1 if loop["critic"] == "none" else 2
    writers = 2 if loop["escalate_to"] else 1
    if not loop["max_calls"]:
        drafts_per_writer = loop["max_iters"] or MAX_ITERS
        loop["max_calls"] = calls_per_draft * writers * drafts_per_writer
    if not loop["max_iters"]:
        drafts_per_writer = loop["max_calls"]
        if writers > 1:
            # The first writer has to run out of drafts before the calls do.
            drafts_per_writer //= calls_per_draft * writers
        loop["max_iters"] = min(max(drafts_per_writer, 1), MOST_ITERS)
