"""`fix`: improve files where they lie."""

import sys
from pathlib import Path
from typing import Any

import click

from reflection_graph.cli import options
from reflection_graph.cli.help import GroupedHelp
from reflection_graph.cli.inputs import list_inputs
from reflection_graph.cli.options import option
from reflection_graph.cli.outputs import Outputs
from reflection_graph.cli.signals import run_until_stopped
from reflection_graph.cli.status import status_line
from reflection_graph.errors import SetupError
from reflection_graph.settings.coverage import Coverage


@click.command(cls=GroupedHelp)
@click.argument("files", metavar="[FILE|FOLDER]...", nargs=-1, type=click.Path())
@option("--task", metavar="TEXT", help="What to change (default: only what the checks demand).")
@option("--together", is_flag=True, help="Change these files and folders as one, and no other.")
@option("--diff", "only_diff", is_flag=True, help="Only show the changes. For CI, use `check`.")
@option("--interactive", is_flag=True, help="Show each change, and ask whether to make it.")
@options.loop
@options.files_at_once
@options.as_json
@options.report
@options.verbose
@status_line()
def fix(
    files: tuple[str, ...],
    task: str | None,
    together: bool,
    only_diff: bool,
    interactive: bool,
    concurrency: int | None,
    as_json: bool,
    report: Path | None,
    verbose: bool,
    coverage: Coverage,
    **loop: Any,
) -> None:
    """Improve files in place, and show the diff.

    \b
    Examples:
      reflection-graph fix docs --check avoid=simply --check 'avoid=utilize->use' --interactive
      reflection-graph fix shop/pricing.py --check pytest=tests/test_pricing.py
      reflection-graph fix --check pytest=tests
      reflection-graph fix --together shop tests --task "Add gift cards" --check pytest=tests

    A FOLDER stands for the documents in it. With no path, it finds the place from the failing
    tests, or takes the `paths` of the configuration. Only what is approved is written.
    """
    from reflection_graph.apps.fixing import preparing
    from reflection_graph.apps.fixing.options import FixOptions

    preparing.require_a_demand(task, loop, coverage)
    is_one_draft = together or preparing.is_for_a_project(files, loop, coverage)
    if interactive and (only_diff or as_json):
        raise SetupError("--interactive asks what to write, so it excludes --diff and --json.")
    if interactive and is_one_draft:
        raise SetupError(
            "Files that change together are written all or none. Look first with --diff."
        )
    paths = (
        list(map(Path, files))
        if is_one_draft
        else preparing.list_files(files, task, loop, coverage)
    )
    if report and not is_one_draft and (only_diff or len(paths) != 1):
        raise SetupError("--report writes a page for one file. Give one, and no --diff.")
    outputs = Outputs(as_json, file=None, report=report, verbose=verbose)
    outputs.require_apart(list_inputs(loop, *paths))
    outputs.require_writable()

    async def work() -> int:
        with options.lesson_store(loop["remember"]) as store:
            documents = options.read_documents(loop)
            fix_options = FixOptions(
                arguments=options.declared_arguments(loop) | {"documents": documents},
                task=task,
                encoding=loop["encoding"],
                check_timeout=loop["check_timeout"],
                dry_run=only_diff,
                concurrency=concurrency,
                may_download=True,
                coverage=coverage,
                store=store,
            )
            if is_one_draft:
                from reflection_graph.cli.fix_project import fix_project_and_show

                return await fix_project_and_show(paths, fix_options, outputs)
            from reflection_graph.cli.fix_files import fix_and_show

            is_one_file = len(files) == 1 and paths == [Path(files[0])]
            return await fix_and_show(
                paths, fix_options, outputs, is_one_file=is_one_file, interactive=interactive
            )

    sys.exit(run_until_stopped(work()))
