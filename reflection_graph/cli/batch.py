"""`batch` and `worker`: many tasks."""

import asyncio
import importlib.util
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from reflection_graph.cli import options, terminal
from reflection_graph.cli.options import AMOUNT, COUNT, FILE, option
from reflection_graph.errors import SetupError

if TYPE_CHECKING:
    from reflection_graph.batch.runner import Progress

pace = options.together(
    option(
        "--concurrency", type=COUNT, metavar="N", help="Rows at once (8; 1 on the embedded model)."
    ),
    option("--rate", type=AMOUNT, metavar="N", help="Model calls a minute at most."),
    option(
        "--task-queue", default="reflection-graph", metavar="NAME", help="Temporal's task queue."
    ),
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
@option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@option("--limit", type=COUNT, metavar="N", help="Only the first N rows.")
@option("--dry-run", is_flag=True, help="Show the first tasks and an estimate; call no model.")
@option("--redo", type=click.Choice(["unapproved"]), help="Also retry rows that were not approved.")
@option("--batch-max-calls", type=COUNT, metavar="N", help="Calls for all rows together.")
@option("--batch-max-tokens", type=COUNT, metavar="N", help="Tokens for all rows together.")
@option("--batch-max-cost", type=AMOUNT, metavar="USD", help="Dollars for all rows together.")
@option("--temporal", metavar="HOST:PORT", help="Hand the rows to workers.")
@pace
@options.loop
@options.as_json
def batch(
    file: Path,
    output: Path | None,
    template: str | None,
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

    \b
    Example:
      reflection-graph batch shop.xlsx -o texts.xlsx --template "Describe {name}" --check max-words=60
    """
    from reflection_graph.batch import estimate, local
    from reflection_graph.batch.plan import Plan
    from reflection_graph.batch.runner import STATUSES

    setup = options.build_setup(loop, rate_limiter=local.limiter(rate))
    plan = Plan(file, setup, template, sheet, limit, options.read_documents(loop))
    if dry_run:
        terminal.answer(
            "\n".join(estimate.dry_run(plan, concurrency or local.usual_concurrency(setup)))
        )
        return
    if output is None:
        raise SetupError("Name the output with -o FILE.")
    budget = local.batch_budget(batch_max_calls, batch_max_tokens, batch_max_cost)
    began = time.monotonic()
    with options.lesson_store(loop["remember"]) as store, progress_bar() as progress:
        how: dict[str, Any] = {
            "concurrency": concurrency,
            "budget": budget,
            "redo": bool(redo),
            "progress": progress,
        }
        if temporal:
            _require_temporal()
            from reflection_graph.batch.temporal import submit

            if loop["remember"]:
                raise SetupError(
                    "With --temporal, give --remember to `reflection-graph worker` instead."
                )
            setup.model = loop["model"]  # unless one is named, the worker's own model serves
            terminal.say(
                f"Rows go to the workers of the queue {task_queue!r}, and wait until there is one."
            )
            summary = asyncio.run(submit(plan, output, temporal, task_queue, **how))
        else:
            summary = asyncio.run(local.run_locally(plan, output, store=store, **how))
    counts = ", ".join(
        f"{summary[name]} {name.replace('_', ' ')}" for name in STATUSES if summary[name]
    )
    for line in [
        *summary["errors"],
        *["The batch's budget is spent. The same command goes on."] * summary["out_of_budget"],
        f"{summary['rows']} rows in {output}: {counts or 'nothing to do'}.",
        f"{summary['ran']} run now: {terminal.cost_line(summary)}, {time.monotonic() - began:.1f} s.",
    ]:
        terminal.say(line)
    if as_json:
        terminal.answer_json(summary)
    not_done = summary["unapproved"] or summary["unfinished"]
    sys.exit(
        terminal.ERROR if summary["failed"] else terminal.NOT_DONE if not_done else terminal.DONE
    )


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

    setup, documents = (
        options.build_setup(loop, rate_limiter=limiter(rate)),
        options.read_documents(loop),
    )
    terminal.say(f"Taking rows from the queue {task_queue!r} at {temporal}.")
    with options.lesson_store(loop["remember"]) as store:
        asyncio.run(
            serve(
                setup,
                temporal,
                task_queue,
                concurrency or usual_concurrency(setup),
                documents,
                store,
            )
        )
