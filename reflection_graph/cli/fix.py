"""`fix`: improve files where they lie."""

import sys
from pathlib import Path
from typing import Any

import click

from reflection_graph.cli import options
from reflection_graph.cli.options import option
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.errors import SetupError


@click.command()
@click.argument(
    "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@option("--task", metavar="TEXT", help="What to change (default: only what the checks demand).")
@option("--diff", "only_diff", is_flag=True, help="Show the changes, and write nothing.")
@options.loop
@options.as_json
@options.report
@options.verbose
def fix(
    files: tuple[Path, ...],
    task: str | None,
    only_diff: bool,
    as_json: bool,
    report: Path | None,
    verbose: bool,
    **loop: Any,
) -> None:
    """Improve each FILE in place, and show the diff. Only an approved draft is written.

    \b
    Examples:
      reflection-graph fix handbook.md --check exclude=leverage --check exclude=synergy
      reflection-graph fix shop/pricing.py --check pytest=tests/test_pricing.py
    """
    if not (task or loop["checks"] or loop["criteria"] or loop["documents"] or loop["sources"]):
        raise SetupError("Say what to fix, with --task, --check, --criterion or --document.")
    if report and (only_diff or len(files) > 1):
        raise SetupError("--report writes a page for one file. Give one, and no --diff.")
    from reflection_graph.cli.fix_output import fix_and_show
    from reflection_graph.cli.session import Outputs

    outputs = Outputs(as_json, file=None, report=report, verbose=verbose)
    sys.exit(run_until_stopped(fix_and_show(files, task, loop, outputs, dry_run=only_diff)))
