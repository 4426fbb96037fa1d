"""The check `command=CMD`, which passes if the command exits with 0. No shell ever sees the draft."""

import logging
from contextlib import suppress
from pathlib import Path

from reflection_graph.checks.base import Check
from reflection_graph.checks.commands.alone import CommandAlone
from reflection_graph.checks.commands.in_workspace import CommandInWorkspace
from reflection_graph.checks.commands.line import CannotStartError, CommandLine
from reflection_graph.checks.workspace import OneFile, Workspace
from reflection_graph.documents.io.files import resolve_path
from reflection_graph.errors import SetupError
from reflection_graph.sandbox.scratch import Sandbox

logger = logging.getLogger("reflection_graph")


def build_command_check(spec: str, text: str, sandbox: Sandbox) -> Check:
    """Decide whether the command runs alone with the draft, or in a copy of its project."""
    line = CommandLine(spec, text, sandbox.folder)
    sandbox.require()
    if line.takes_file:
        if workspace := OneFile.find(sandbox):
            with suppress(CannotStartError):
                return CommandInWorkspace(line, workspace).as_check()
    elif sandbox.file:
        return _choose_for_file(line, sandbox, sandbox.file)
    alone = CommandAlone(line, sandbox)
    if not alone.reads_draft():
        logger.warning(
            "The check %s does not seem to read the draft. Put {} for its file, or name its "
            "place in your project with -o.",
            spec,
        )
    return alone.as_check()


def build_in_workspace(spec: str, text: str, workspace: Workspace, folder: Path) -> Check:
    line = CommandLine(spec, text, folder)
    workspace.project.sandbox.require()
    return CommandInWorkspace(line, workspace).as_check()


def _choose_for_file(line: CommandLine, sandbox: Sandbox, file: Path) -> Check:
    """Run a command without `{}` in the project of `file`, unless it reads the draft when alone."""
    # Outside the project, a command that names the file would read the original and not the draft.
    if resolve_path(file) not in [path.resolve() for path in line.files.values()]:
        with suppress(SetupError):
            alone = CommandAlone(line, sandbox)
            if alone.reads_draft():
                return alone.as_check()
    return CommandInWorkspace(line, OneFile(sandbox)).as_check()
