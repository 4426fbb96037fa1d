"""`batch` and `worker`: many tasks."""

import importlib.util
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reflection_graph.cli import options, terminal
from reflection_graph.cli.options import AMOUNT, FILE, option
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.errors import SetupError

if TYPE_CHECKING:
    from reflection_graph.batch.runner import Progress

pace = options.together(
    options.concurrency,
    option("--rate", type=AMOUNT, metavar="N", help="Model calls a minute at most."),
    option("--task-queue", default="reflection-graph", metavar="NAME", help="On Temporal."),
)


def _require_temporal() -> None:
    if importlib.util.find_spec("temporalio") is None:
        raise SetupError("This needs the `temporal` extra: pip install '.[temporal]'")


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    from rich import progress
    from rich.console import Console

    columns = [progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()]
    with progress.Progress(
        *columns,
        "{task.description}",
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        redirect_stdout=False,
        speed_estimate_period=1800,
    ) as bar:
        task = bar.add_task("", total=None)

        def show(done: int, total: int, dollars: float | None) -> None:
            cost = "left" if dollars is None else f"left, ${dollars:.2f} so far"
            bar.update(task, completed=done, total=total, description=cost)

        yield show


@click.command()
@click.argument("file", type=FILE)
@option("-o", "--output", type=FILE, help="CSV, TSV, XLSX or JSONL.")
@option("--template", metavar="TEXT", help='The task, from columns: "Describe {name}".')
@option("--document-template", metavar="TEXT", help='A document for each row: "Price: {price}".')
@option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@options.count("--limit", help="Only the first N rows.")
@option("--dry-run", is_flag=True, help="Show the first tasks and an estimate; call no model.")
@option("--redo", type=click.Choice(["unapproved"]), help="Also retry rows that were not approved.")
@options.count("--batch-max-calls", help="Calls for all rows together.")
@options.count("--batch-max-tokens", help="Tokens for all rows together.")
@option("--batch-max-cost", type=AMOUNT, metavar="USD", help="Dollars for all rows together.")
@option("--temporal", metavar="HOST:PORT", help="Hand the rows to workers.")
@pace
@options.loop
@options.as_json
def batch(
    file: Path,
    output: Path | None,
    template: str | None,
    document_template: str | None,
    sheet: str | None,
    limit: int | None,
    dry_run: bool,
    redo: str | None,
    batch_max_calls: int | None,
    batch_max_tokens: int | None,
    batch_max_cost: float | None,
    temporal: str | None,
    concurrency: int | None,
    rate: float | None,
    task_queue: str,
    as_json: bool,
    **loop: Any,
) -> None:
    """Run each row of FILE. The same command resumes.

    {column} also works in --criterion, and in a --check on text.

    \b
    Example:
      reflection-graph batch shop.xlsx -o texts.xlsx --template "Describe {name}" --check max-words=60
    """
    from reflection_graph.batch import estimate, local
    from reflection_graph.batch.plan import Plan, open_rows
    from reflection_graph.batch.runner import STATUSES

    rows = open_rows(file, template, document_template, sheet, loop["encoding"], loop)
    settings = options.build_settings(loop, rate_limiter=local.limiter(rate))
    budget = local.batch_budget(batch_max_calls, batch_max_tokens, batch_max_cost)
    documents = options.read_documents(loop)
    plan = Plan(file, settings, documents, budget, bool(redo), *rows, limit, concurrency)
    if dry_run:
        at_once = concurrency or local.usual_concurrency(settings)
        terminal.answer("\n".join(estimate.dry_run(plan, at_once)))
        return
    if output is None:
        raise SetupError("Name the output with -o FILE.")
    if temporal and loop["remember"]:
        raise SetupError("With --temporal, give --remember to `reflection-graph worker` instead.")
    began = time.monotonic()
    with options.lesson_store(loop["remember"]) as store, progress_bar() as progress:
        if temporal:
            _require_temporal()
            from reflection_graph.batch.temporal import submit

            plan.settings = settings.with_overrides(
                model=loop["model"]
            )  # unless named, the worker's own
            terminal.say(f"Rows go to the queue {task_queue!r}, and wait there for a worker.")
            summary = run_until_stopped(submit(plan, output, temporal, task_queue, progress))
        else:
            summary = run_until_stopped(local.run_locally(plan, output, store, progress))
    counts = ", ".join(f"{summary[s]} {s.replace('_', ' ')}" for s in STATUSES if summary[s])
    for error in summary["errors"]:
        terminal.say(error)
    if summary["out_of_budget"]:
        terminal.say("The batch's budget is spent. The same command goes on.")
    terminal.say(f"{summary['rows']} rows in {output}: {counts or 'nothing to do'}.")
    seconds = time.monotonic() - began
    terminal.say(f"{summary['ran']} run now: {terminal.cost_line(summary)}, {seconds:.1f} s.")
    if as_json:
        terminal.answer_json(summary)
    if summary["failed"]:
        sys.exit(terminal.ERROR)
    sys.exit(terminal.NOT_DONE if summary["unapproved"] or summary["unfinished"] else terminal.DONE)


@click.command()
@option("--temporal", metavar="HOST:PORT", required=True, help="The Temporal server.")
@pace
@options.loop
def worker(
    temporal: str, concurrency: int | None, rate: float | None, task_queue: str, **loop: Any
) -> None:
    """Run the rows of `batch --temporal`, with this machine's model, keys and trusted checks.

    \b
    Example:
      reflection-graph worker --temporal localhost:7233 -m gpt-5.4-mini
    """
    _require_temporal()
    from reflection_graph.batch.local import limiter, usual_concurrency
    from reflection_graph.batch.temporal import serve

    settings = options.build_settings(loop, rate_limiter=limiter(rate))
    documents, at_once = options.read_documents(loop), concurrency or usual_concurrency(settings)
    terminal.say(f"Taking rows from the queue {task_queue!r} at {temporal}.")
    with options.lesson_store(loop["remember"]) as store:
        run_until_stopped(serve(settings, temporal, task_queue, at_once, documents, store))
