"""Fix several files as one draft, or a whole project, and show it."""

import shlex
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from reflection_graph.apps.fixing import preparing
from reflection_graph.apps.fixing.options import FixOptions
from reflection_graph.apps.fixing.project import FixedProject, fix_project
from reflection_graph.apps.report import Report
from reflection_graph.cli import terminal
from reflection_graph.cli.fix_files import run_watched
from reflection_graph.cli.outputs import Outputs, save_in_data_folder
from reflection_graph.cli.terminal import DONE, ERROR, NOT_DONE
from reflection_graph.cli.watch import Watcher
from reflection_graph.documents.io.patches import encode_patch, find_patch_folder

if TYPE_CHECKING:
    pass


async def fix_project_and_show(paths: Sequence[Path], options: FixOptions, outputs: Outputs) -> int:
    """Fix the files together, and return the exit code."""
    watcher = Watcher(live=outputs.verbose or sys.stderr.isatty())
    if watcher.live:
        terminal.say("Checking the project as it stands.")

    run_graph = partial(run_watched, watcher=watcher, outputs=outputs)
    fixed = await fix_project(paths, options, run_graph)
    watcher.show_state(fixed.result)
    watcher.show_ending(fixed.result)
    if outputs.as_json:
        terminal.answer_json(fixed.as_json())
    else:
        terminal.print_patches(_patches(fixed))
    _show_outcome(fixed, dry_run=options.dry_run)
    if outputs.report:
        Report(fixed.result).save(outputs.report)
    if fixed.result["approved"]:
        return NOT_DONE if fixed.obstacle else DONE
    return ERROR if fixed.result["stop_reason"] == "error" else NOT_DONE


def _show_outcome(fixed: FixedProject, *, dry_run: bool) -> None:
    approved = fixed.result["approved"]
    names = ", ".join(map(preparing.from_here, sorted(fixed.project.files.changed(fixed.patch))))
    if not fixed.patch and approved:
        terminal.say(
            "The checks pass, so there is nothing to fix. To change something, give --task."
        )
    elif not fixed.patch:
        terminal.say("Not fixed. If you know which files are at fault, name them with --together.")
    elif dry_run:
        terminal.say(f"{names}: {'approved' if approved else 'not approved'}, not written.")
    elif fixed.written:
        terminal.say(f"{names}: fixed.")
    else:
        reason = fixed.obstacle or "no draft was approved"
        patch = b"".join(encode_patch(*of_file) for of_file in _patches(fixed))
        saved = save_in_data_folder(fixed.project.root.name, ".patch", patch)
        folder = find_patch_folder(next(iter(fixed.project.files.changed(fixed.patch))))
        command = ["git", "-C", str(folder), "apply", str(saved)]  # all of it, or nothing
        terminal.say(f"All files are untouched: {reason}. To take the best attempt as it is:")
        terminal.say(f"  {shlex.join(command)}")


def _patches(fixed: FixedProject) -> list[tuple[str, str]]:
    """Each file's part of the patch, with its encoding."""
    files = fixed.project.files
    return [(files.patch_of(x), files.encoding_of(x.path)) for x in files.writes(fixed.patch)]
