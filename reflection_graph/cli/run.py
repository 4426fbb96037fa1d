"""`run` and `resume`: one task."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from reflection_graph.cli import options
from reflection_graph.cli.help import GroupedHelp
from reflection_graph.cli.inputs import list_inputs
from reflection_graph.cli.options import FILE, option
from reflection_graph.cli.outputs import Outputs
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.cli.status import status_line
from reflection_graph.cli.terminal import read_input
from reflection_graph.errors import SetupError

output_options = options.together(
    options.as_json,
    option(
        "-o", "--output", type=FILE, help="Write the draft here; over a file, only if approved."
    ),
    options.report,
    options.verbose,
)


@click.command(cls=GroupedHelp)
@click.argument("task")
@option("--draft", metavar="FILE", help="Improve this text (- for stdin).")
@options.loop
@option("--thread", metavar="ID", help="Save each step, so that `resume ID` can go on.")
@option("--review", is_flag=True, help="Pause for your review before the run ends.")
@option("--review-unapproved", is_flag=True, help="Pause only if the loop could not approve.")
@output_options
@status_line()
def run(task: str, draft: str | None, thread: str | None, **loop: Any) -> None:
    """Write until TASK is done, or say why it is not.

    \b
    Examples:
      reflection-graph run "Describe a steel kettle in under 40 words" --derive-checks
      reflection-graph run "Write parse_date" --check pytest=test_dates.py -o dates.py
      reflection-graph run "Can I bring two bags?" --document baggage.txt --check grounded

    Give - as the TASK to read it from stdin.
    """
    if task == draft == "-":
        raise SetupError("Standard input can hold the task or the draft, not both.")
    outputs = Outputs.pop_from(loop)
    outputs.require_apart(list_inputs(loop, draft, "-" if task == "-" else None))
    if task == "-":
        task = read_input(task, loop["encoding"]).strip()
    else:  # an argument may hold bytes that are no text
        task = os.fsencode(task).decode(errors="replace")
    graph_input = {
        "task": task,
        "initial_draft": read_input(draft, loop["encoding"]) if draft else None,
        "documents": options.read_documents(loop),
    }
    from reflection_graph.models.local.server import start_early

    start_early(loop["model"])
    from reflection_graph.cli.starting import start_task

    review = loop.pop("review")
    if loop.pop("review_unapproved"):
        review = "unapproved"
    sys.exit(run_until_stopped(start_task(graph_input, loop, thread, review, outputs, draft)))


@click.command(cls=GroupedHelp)
@click.argument("thread", metavar="ID")
@option("--approve", is_flag=True, help="Accept the draft that waits for review.")
@option("--reject", is_flag=True, help="End the run unapproved, with no further draft.")
@option("--feedback", metavar="TEXT", help="Send it back for another round.")
@option("--draft", metavar="FILE", help="Replace it with your edit, which is checked again.")
@options.encoding
@options.budgets
@output_options
@status_line()
def resume(
    thread: str,
    approve: bool,
    reject: bool,
    feedback: str | None,
    draft: str | None,
    encoding: str | None,
    **rest: Any,
) -> None:
    """Go on with a run that crashed, stopped or waits for review.

    \b
    Examples:
      reflection-graph resume launch --max-calls 20
      reflection-graph resume launch --feedback "Name the price"
    """
    if feedback is not None and (approve or draft):
        raise SetupError("--feedback asks for another round, so it excludes --approve and --draft.")
    if reject and (approve or draft or feedback is not None):
        raise SetupError("--reject ends the run, so it excludes --approve, --feedback and --draft.")
    decisions: list[Any] = ["reject"] if reject else []
    if draft:
        decisions.append({"draft": read_input(draft, encoding).strip("\n")})
    if approve:
        decisions.append("approve")
    if feedback is not None:
        decisions.append({"feedback": feedback})
    from reflection_graph.cli.starting import resume_task

    outputs = Outputs.pop_from(rest)
    outputs.require_apart([Path(draft)] if draft else [])
    sys.exit(run_until_stopped(resume_task(thread, decisions, budgets=rest, outputs=outputs)))
