"""Start a task from the shell, or take up a saved one.

A thread saves the command as a *request*: its options, its input, and the folder that it ran in.
"""

import os
import secrets
from contextlib import AsyncExitStack, chdir
from pathlib import Path
from typing import Any

from langgraph.types import Command

from reflection_graph.apps.fixing.preparing import is_document
from reflection_graph.checks.base import DraftFile
from reflection_graph.cli import options
from reflection_graph.cli.inputs import list_inputs
from reflection_graph.cli.options import Options
from reflection_graph.cli.outputs import Outputs
from reflection_graph.cli.session import Session
from reflection_graph.cli.threads import (
    load_request,
    open_thread,
    require_not_waiting,
    save_request,
)
from reflection_graph.documents.limits import require_format
from reflection_graph.errors import SetupError
from reflection_graph.graph import assemble, resume_command
from reflection_graph.loop.start import validate
from reflection_graph.migrations import upgrade_state
from reflection_graph.models.names import default_spec
from reflection_graph.settings.resolved import Settings, read_context
from reflection_graph.subjects.base import Subject


def _settings_of(request: dict[str, Any]) -> Settings:
    file = Path(request["output"]) if request["output"] else None
    if file and file.exists() and not file.is_file():  # a pipe or a device is in no project
        file = None
    settings = options.build_settings(request["options"], file, review=request["review"])
    for name in (request["output"], request.get("draft_file")):
        if name and is_document(Path(name)):  # its suffix says which markup the draft has
            return settings.with_overrides(subject=Subject(DraftFile(Path(name))))
    return settings


async def start_task(
    graph_input: dict[str, Any],
    loop: Options,
    thread: str | None,
    review: bool | str,
    outputs: Outputs,
    draft_file: str | None,
) -> int:
    """Run a new task, and return the exit code. One that may pause for review always gets a thread."""
    validate(graph_input)
    outputs.require_writable()
    request: dict[str, Any] = {
        "options": loop | {"model": loop["model"] or default_spec()},
        "input": graph_input,
        "review": review,
        "folder": os.fspath(Path.cwd()),
        "output": os.fspath(outputs.file.absolute()) if outputs.file else None,
        "draft_file": os.fspath(Path(draft_file).absolute()) if draft_file else None,
        "run": secrets.token_hex(8),
    }
    settings = _settings_of(request)
    if review and not thread:
        thread = f"review-{secrets.token_hex(3)}"
    async with AsyncExitStack() as stack:
        saver = None
        if thread:
            saver = await stack.enter_async_context(open_thread(thread, create=True))
            await require_not_waiting(saver, thread)
        store = stack.enter_context(options.lesson_store(loop["remember"]))
        if saver:
            await save_request(saver, request)
        session = Session(assemble(settings, saver, store), thread, request["run"], outputs)
        return await session.drive(graph_input, decisions=[], context=None)


async def resume_task(
    thread: str, decisions: list[Any], budgets: dict[str, Any], outputs: Outputs
) -> int:
    """Go on with a thread, with new budgets or a reviewer's decisions, and return the exit code."""
    async with open_thread(thread, create=False) as saver:
        request = await load_request(saver)
        if request is None:
            raise SetupError(f"The thread {thread!r} ended before it saved a task. Run it again.")
        if not Path(request["folder"]).is_dir():
            request["folder"] = "."
        if request["output"] and not outputs.file:
            outputs = outputs._replace(file=Path(request["output"]))
        outputs.require_writable()
        request["options"] |= read_context(budgets)
        with chdir(request["folder"]):  # the paths of checks and sources start there
            inputs = list_inputs(request["options"], request.get("draft_file"))
            settings = _settings_of(request)
        outputs.require_apart(inputs)

        with options.lesson_store(request["options"]["remember"]) as store:
            session = Session(assemble(settings, saver, store), thread, request["run"], outputs)
            snapshot = await session.graph.aget_state(session.config)
            if "format" in snapshot.values:
                require_format(snapshot.values["format"], f"The thread {thread!r}")
                session.state = upgrade_state(snapshot.values)
                session.watcher.skip_past(session.state)
            if decisions and not snapshot.interrupts:
                raise SetupError(
                    f"The thread {thread!r} is not waiting for review. Just resume it."
                )
            await save_request(saver, request)
            if decisions:
                graph_input: Any = Command(resume=decisions.pop(0))
            elif snapshot.values:
                graph_input = resume_command(snapshot)
            else:  # it crashed before its first checkpoint
                graph_input = request["input"]
            return await session.drive(graph_input, decisions, settings.limits)
