"""Fix each file on its own, and show it: the rounds, the diff, and an offer if nothing is written."""

import shlex
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reflection_graph.apps.checking.lines import by_line
from reflection_graph.apps.fixing.files import Fixer
from reflection_graph.apps.fixing.options import FixOptions
from reflection_graph.apps.fixing.outcomes import FailedFile, FixedFile, summarise
from reflection_graph.apps.report import Report
from reflection_graph.cli import terminal
from reflection_graph.cli.choosing import Chooser
from reflection_graph.cli.ordering import in_turn, map_in_order
from reflection_graph.cli.outputs import Outputs, save_in_data_folder
from reflection_graph.cli.terminal import DONE, ERROR, NOT_DONE
from reflection_graph.cli.watch import Watcher
from reflection_graph.documents.io.ahead import parsing_ahead
from reflection_graph.documents.io.patches import can_be_applied, encode_patch, find_patch_folder
from reflection_graph.documents.text import format_count
from reflection_graph.errors import ReflectionError
from reflection_graph.verdict import Verdict

if TYPE_CHECKING:
    from reflection_graph.graph import Graph

Outcome = FixedFile | FailedFile | None  # None is for a file that the command stopped before


async def fix_and_show(
    paths: Sequence[Path],
    fix_options: FixOptions,
    outputs: Outputs,
    *,
    is_one_file: bool,
    interactive: bool,
) -> int:
    """Fix each file on its own, and return the exit code."""
    chooser = Chooser()
    if interactive:
        fix_options = replace(fix_options, choose_changes=chooser.choose)
    fixer = Fixer(paths, fix_options)
    codes = []
    must_stop = False

    async def fix_one(path: Path) -> Outcome:
        nonlocal must_stop
        if must_stop:
            codes.append(NOT_DONE)
            return None
        take_next_parse()
        try:
            fixed = await _fix_and_show_one(path, fixer, outputs, is_one_file=is_one_file)
        except (ReflectionError, OSError) as error:
            if is_one_file or isinstance(error, BrokenPipeError):
                raise
            codes.append(terminal.gave_up_on(path, error))
            return FailedFile(path, error)
        must_stop = must_stop or chooser.has_quit or fixed.model_is_unusable
        codes.append(_exit_code(fixed))
        return fixed

    with parsing_ahead(paths) as take_next_parse:
        outcomes = await map_in_order(fix_one, paths, fixer.files_at_once)
    if outputs.as_json:
        terminal.answer_json(summarise(list(map(_as_json, paths, outcomes))))
    if not is_one_file:
        counts = _count_outcomes(outcomes, dry_run=fix_options.dry_run)
        terminal.say(f"{counts}. {terminal.total_cost_line(fixer.usages)}.")
    return terminal.worst(codes)


async def _fix_and_show_one(
    path: Path, fixer: Fixer, outputs: Outputs, *, is_one_file: bool
) -> FixedFile:
    watcher = Watcher(live=outputs.verbose or sys.stderr.isatty())
    graph_has_run = False

    async def run_graph(graph: "Graph", graph_input: dict[str, Any]) -> dict[str, Any]:
        nonlocal graph_has_run
        graph_has_run = True
        if watcher.live and not is_one_file:
            terminal.say(f"{path}:")
        return await run_watched(graph, graph_input, watcher, outputs)

    fixed = await fixer.fix(path, run_graph)
    # Among many files, one that needed no model is worth only a line.
    if not fixed.declined and (graph_has_run or is_one_file or outputs.verbose):
        watcher.show_state(fixed.result)
        watcher.show_ending(fixed.result)
    _show_what_is_left(fixed)
    _show_outcome(fixed, fixer.options, as_json=outputs.as_json)
    if outputs.report:
        Report(fixed.result).save(outputs.report)
    return fixed


def _exit_code(fixed: FixedFile) -> int:
    if fixed.approved:
        return NOT_DONE if fixed.obstacle else DONE
    return ERROR if fixed.result["stop_reason"] == "error" else NOT_DONE


def _as_json(path: Path, outcome: Outcome) -> dict[str, Any]:
    not_reached = ReflectionError("The command stopped before this file.")
    return (outcome or FailedFile(path, not_reached)).as_json()


def _count_outcomes(outcomes: list[Outcome], *, dry_run: bool) -> str:
    counts = Counter(map(_classify, outcomes))
    parts = [
        f"{counts['fixed']} {'can be fixed' if dry_run else 'fixed'}",
        f"{counts['nothing to fix']} with nothing to fix",
        f"{counts['not fixed']} not fixed",
        format_count(counts["error"], "error"),
    ]
    parts += [f"{counts[rare]} {rare}" for rare in ("partly fixed", "not reached") if counts[rare]]
    return f"{format_count(len(outcomes), 'file')}: {', '.join(parts)}"


def _classify(outcome: Outcome) -> str:
    if outcome is None:
        return "not reached"
    if isinstance(outcome, FailedFile) or _exit_code(outcome) == ERROR:
        return "error"
    if _exit_code(outcome) == DONE:
        return "fixed" if outcome.patch else "nothing to fix"
    return (
        "partly fixed"
        if outcome.written or (outcome.is_partial and not outcome.obstacle)
        else "not fixed"
    )


def _show_what_is_left(fixed: FixedFile) -> None:
    """Name each place in the file that still has a fault."""
    rounds = fixed.result["rounds"]
    if fixed.result["approved"] or fixed.declined or not rounds:
        return
    verdict = fixed.left or Verdict.of(rounds[0])
    draft = fixed.draft if fixed.left else rounds[0]["draft"]
    placed = Verdict([x for x in verdict.findings if x["span"] or verdict.places_of(x)])
    start = fixed.file.leading_lines
    for entry in by_line(placed, "\n" * start + draft, start):
        terminal.say(f"{fixed.file.path}:{entry['line']}: {entry['text']}")


def _show_outcome(fixed: FixedFile, fix_options: FixOptions, *, as_json: bool) -> None:
    path = fixed.file.path
    approved = fixed.approved
    was_just_shown = approved or fixed.declined or fixed.is_partial
    is_on_screen = fix_options.choose_changes and was_just_shown and sys.stdout.isatty()
    if fixed.patch and not as_json and not is_on_screen:
        in_turn(lambda: _print_patches(fixed))

    if not fixed.patch:
        terminal.say(f"{path}: {'nothing to fix' if approved else 'not fixed'}.")
        if approved and fix_options.task:
            terminal.say("It seems to do what the task asks. To have it changed, add --revise.")
    elif fix_options.dry_run:
        verdict = "can be partly fixed" if fixed.is_partial else "not approved"
        terminal.say(f"{path}: {'approved' if approved else verdict}, not written.")
        _explain_diff(fixed)
    elif not fixed.written:
        reason = fixed.obstacle or "no draft was approved"
        command = (
            _save_patch(fixed)
            if can_be_applied(fixed.patch, fixed.file.encoding)
            else _save_copy(fixed)
        )
        terminal.say(f"{path} is untouched: {reason}. To take the best attempt as it is:")
        terminal.say(f"  {command}")
    elif fixed.declined:
        verdict = "passes" if approved else "does not pass"
        terminal.say(
            f"{path}: written without {format_count(fixed.declined, 'change')}, and {verdict}."
        )
    else:
        terminal.say(f"{path}: {'partly fixed' if fixed.is_partial else 'fixed'}.")
    if fixed.linked:
        names = ", ".join(str(other.file.path) for other in fixed.linked)
        terminal.say(f"Links follow its headings in {names}.")


def _explain_diff(fixed: FixedFile) -> None:
    """Say how to take the changes, if `git apply` in the current folder would not."""
    folder = find_patch_folder(fixed.file.path)
    if not can_be_applied(fixed.patch, fixed.file.encoding):
        terminal.say("That diff cannot be applied. To take a copy with the changes:")
        terminal.say(f"  {_save_copy(fixed)}")
    elif folder != Path.cwd():
        terminal.say(f"Its diff applies in {folder}.")


def _print_patches(fixed: FixedFile) -> None:
    patches = [(fixed.patch, fixed.file.encoding)]
    patches += [(other.patch, other.file.encoding) for other in fixed.linked]
    terminal.print_patches(patches)


def _save_patch(fixed: FixedFile) -> str:
    """Save the patch in the data folder, and return the command that applies it."""
    saved = save_in_data_folder(
        fixed.file.path.name, ".patch", encode_patch(fixed.patch, fixed.file.encoding)
    )
    return shlex.join(["patch", "--binary", str(fixed.file.path.resolve()), str(saved)])


def _save_copy(fixed: FixedFile) -> str:
    """Save the whole new file in the data folder, and return the command that puts it in place."""
    saved = save_in_data_folder(fixed.file.path.name, ".new", fixed.file.to_bytes(fixed.draft))
    return shlex.join(["cp", str(saved), str(fixed.file.path.resolve())])


async def run_watched(
    graph: "Graph", graph_input: dict[str, Any], watcher: Watcher, outputs: Outputs
) -> dict[str, Any]:
    from reflection_graph.cli.session import Session

    session = Session(graph, None, "fix", outputs)
    session.watcher = watcher
    await session.stream(graph_input)
    return session.result
