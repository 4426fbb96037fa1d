"""Show what `fix` does with each file: the rounds, the diff, and a patch if nothing is written."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reflection_graph import fixing
from reflection_graph.cli import options, terminal
from reflection_graph.cli.options import Options
from reflection_graph.cli.session import Outputs, Session
from reflection_graph.cli.terminal import DONE, ERROR, NOT_DONE
from reflection_graph.graph import Graph
from reflection_graph.io.files import home_folder, replacing
from reflection_graph.io.in_place import TextFile
from reflection_graph.report import Report
from reflection_graph.text import digest, printable

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


async def fix_and_show(
    paths: Sequence[Path], task: str | None, loop: Options, outputs: Outputs, *, dry_run: bool
) -> int:
    """Fix the files, and return the exit code."""

    async def run_graph(graph: Graph, graph_input: dict[str, Any]) -> dict[str, Any]:
        session = Session(graph, None, "fix", outputs)
        await session.stream(graph_input)
        session.watcher.show_ending(session.result)
        return session.result

    outputs.require_writable()
    codes = []
    results = []
    with options.lesson_store(loop["remember"]) as store:
        fix_options = fixing.FixOptions(
            arguments=options.graph_arguments(loop) | {"documents": options.read_documents(loop)},
            task=task,
            encoding=loop["encoding"],
            check_timeout=loop["check_timeout"],
            dry_run=dry_run,
            store=store,
            run_graph=run_graph,
        )
        async for outcome in fixing.fix(paths, fix_options):
            if isinstance(outcome, fixing.FailedFile):
                codes.append(terminal.gave_up_on(outcome.path, outcome.error))
            else:
                _show(outcome, outputs, dry_run=dry_run)
                codes.append(_exit_code(outcome))
            results.append(outcome.as_json())
    if outputs.as_json:
        terminal.answer_json({"files": results})
    return terminal.worst(codes)


def _exit_code(fixed: fixing.FixedFile) -> int:
    if fixed.result["approved"]:
        return NOT_DONE if fixed.obstacle else DONE
    return ERROR if fixed.result["stop_reason"] == "error" else NOT_DONE


def _show(fixed: fixing.FixedFile, outputs: Outputs, *, dry_run: bool) -> None:
    path = fixed.file.path
    approved = fixed.result["approved"]
    if fixed.patch and not outputs.as_json:
        _print_patch(fixed.patch, fixed.file)
    if not fixed.patch:
        terminal.say(f"{path}: {'nothing to fix' if approved else 'not fixed'}.")
    elif dry_run:
        terminal.say(f"{path}: {'approved' if approved else 'not approved'}, not written.")
    elif fixed.written:
        terminal.say(f"{path}: fixed.")
    else:
        _offer_patch(fixed.patch, fixed.file, fixed.obstacle or "no draft was approved")
    if outputs.report:
        Report(fixed.result).save(outputs.report)


def _encode_patch(patch: str, file: TextFile) -> bytes:
    """The patch in the file's own encoding, so that it applies. No tool patches UTF-16."""
    try:
        return patch.encode("utf-8" if file.encoding.startswith("utf") else file.encoding)
    except UnicodeEncodeError:
        return patch.encode(errors="replace")


def _print_patch(patch: str, file: TextFile) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(_encode_patch(patch, file))
        sys.stdout.flush()
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True)
    for line in printable(patch).splitlines():
        console.print(Text(line, _DIFF_STYLES.get(line[:1], "")))


def _offer_patch(patch: str, file: TextFile, reason: str) -> None:
    """Save the patch in the data folder, and print the command that applies it."""
    saved = home_folder("data") / "patches" / f"{file.path.name[:100]}-{digest(patch)[:8]}.patch"
    saved.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with replacing(saved) as partial:
        partial.write_bytes(_encode_patch(patch, file))
    terminal.say(f"{file.path} is untouched: {reason}. To take the best attempt as it is:")
    terminal.say(f"  patch --binary {shlex.join([str(file.path.resolve()), str(saved)])}")
