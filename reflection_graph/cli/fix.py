"""`fix`: improve files where they lie."""

import sys
from pathlib import Path
from typing import Any

import click

from reflection_graph.cli import options
from reflection_graph.cli.options import option
from reflection_graph.cli.outputs import Outputs
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.errors import SetupError
from reflection_graph.io.files import resolve_path


@click.command()
@click.argument("files", metavar="FILE|FOLDER...", nargs=-1, required=True, type=click.Path())
@option("--task", metavar="TEXT", help="What to change (default: only what the checks demand).")
@option("--diff", "only_diff", is_flag=True, help="Show the changes, and write nothing.")
@option("--interactive", is_flag=True, help="Show each change, and ask whether to make it.")
@options.loop
@options.files_at_once
@options.as_json
@options.report
@options.verbose
def fix(
    files: tuple[str, ...],
    task: str | None,
    only_diff: bool,
    interactive: bool,
    concurrency: int | None,
    as_json: bool,
    report: Path | None,
    verbose: bool,
    **loop: Any,
) -> None:
    """Improve each FILE, and the documents in each FOLDER, in place, and show the diff.

    Only an approved draft is written.

    \b
    Examples:
      reflection-graph fix docs --check exclude=leverage --check exclude=synergy --interactive
      reflection-graph fix shop/pricing.py --check pytest=tests/test_pricing.py
    """
    if not (task or loop["checks"] or loop["criteria"] or loop["documents"] or loop["sources"]):
        raise SetupError("Say what to fix, with --task, --check, --criterion or --document.")
    if interactive and (only_diff or as_json):
        raise SetupError("--interactive asks what to write, so it excludes --diff and --json.")
    names = options.expand_folders(files, loop)
    if report and (only_diff or len(names) != 1):
        raise SetupError("--report writes a page for one file. Give one, and no --diff.")
    outputs = Outputs(as_json, file=None, report=report, verbose=verbose)
    outputs.require_report_apart([*names, *loop["documents"]])
    from reflection_graph.cli.fix_output import fix_and_show

    distinct = {resolve_path(name): Path(name) for name in names}
    work = fix_and_show(
        list(distinct.values()),
        task,
        loop,
        outputs,
        is_one_file=len(files) == 1 and names == list(files),
        dry_run=only_diff,
        interactive=interactive,
        concurrency=concurrency,
    )
    sys.exit(run_until_stopped(work))
