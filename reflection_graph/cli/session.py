"""Drive one run from the shell: stream it, ask the reviewer, and deliver the result."""

import asyncio
import os
import secrets
import shlex
import signal
import sys
from contextlib import AsyncExitStack, chdir, suppress
from pathlib import Path
from typing import Any, NamedTuple

import click
from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from reflection_graph import policy
from reflection_graph.cli import options, terminal
from reflection_graph.cli.options import Options
from reflection_graph.cli.signals import handling
from reflection_graph.cli.terminal import DONE, ERROR
from reflection_graph.cli.threads import keep_request, kept_request, open_thread
from reflection_graph.cli.watch import Watcher
from reflection_graph.errors import SetupError
from reflection_graph.graph import Graph, assemble, resume_command
from reflection_graph.io.files import back_up, require_writable, write_text
from reflection_graph.models.clients import default_spec
from reflection_graph.nodes.start import validate
from reflection_graph.report import Report
from reflection_graph.settings import Settings, given
from reflection_graph.state import Result, require_format
from reflection_graph.text import printable

_EXIT_CODES = {"approved": DONE, "single_pass": DONE, "overridden": DONE, "error": ERROR}


class Outputs(NamedTuple):
    as_json: bool
    file: Path | None
    report: Path | None
    verbose: bool

    @classmethod
    def taken_from(cls, options: Options) -> "Outputs":
        return cls(*(options.pop(name) for name in ("as_json", "output", "report", "verbose")))

    def require_writable(self) -> None:
        for path in filter(None, (self.file, self.report)):
            require_writable(path)


def _settings(request: dict[str, Any]) -> Settings:
    file = Path(request["output"]) if request["output"] else None
    if file and file.exists() and not file.is_file():  # a pipe or a device
        file = None
    return options.build_settings(request["options"], file, review=request["review"])


async def begin(
    task: dict[str, Any], loop: Options, name: str | None, review: bool | str, outputs: Outputs
) -> int:
    validate(task)
    outputs.require_writable()
    request: dict[str, Any] = {
        "options": loop | {"model": loop["model"] or default_spec()},
        "input": task,
        "review": review,
        "folder": os.fspath(Path.cwd()),
        "output": outputs.file and os.fspath(outputs.file.absolute()),
        "run": secrets.token_hex(8),
    }
    settings = _settings(request)
    name = name or (f"review-{secrets.token_hex(3)}" if review else None)
    async with AsyncExitStack() as stack:
        thread = await stack.enter_async_context(open_thread(name, create=True)) if name else None
        store = stack.enter_context(options.lesson_store(loop["remember"]))
        if thread:
            await keep_request(thread, request)
        graph = assemble(settings, thread, store)
        return await Session(graph, name, request["run"], outputs).drive(task, [], None)


async def go_on(name: str, decisions: list[Any], budgets: dict[str, Any], outputs: Outputs) -> int:
    async with open_thread(name, create=False) as thread:
        if (request := await kept_request(thread)) is None:
            raise SetupError(f"The thread {name!r} ended before it saved a task. Run it again.")
        if not Path(request["folder"]).is_dir():
            request["folder"] = "."
        if request["output"] and not outputs.file:
            outputs = outputs._replace(file=Path(request["output"]))
        outputs.require_writable()
        context = given(budgets)
        request["options"] |= context
        with chdir(request["folder"]):  # the paths of checks and sources start there
            settings = _settings(request)
        with options.lesson_store(request["options"]["remember"]) as store:
            session = Session(assemble(settings, thread, store), name, request["run"], outputs)
            snapshot = await session.graph.aget_state(session.config)
            state = snapshot.values
            if "format" in state:
                require_format(state["format"], f"The thread {name!r}")
            if decisions and not snapshot.interrupts:
                raise SetupError(f"The thread {name!r} is not waiting for review. Just resume it.")
            await keep_request(thread, request)
            value = resume_command(snapshot) if state else request["input"]
            if snapshot.interrupts and decisions:
                value = Command(resume=decisions.pop(0))
            session.state = state
            session.watcher.shown = {key: len(state.get(key, [])) for key in ("rounds", "lessons")}
            return await session.drive(value, decisions, settings.limits)


def _write_draft(file: Path, draft: str, approved: bool) -> None:
    """A draft that is not approved may be worse than what it replaces, so that is kept."""
    if (
        not approved
        and file.is_file()
        and file.read_bytes() not in (b"", draft.encode(errors="replace"))
    ):
        terminal.say(f"The draft is not approved, so the old {file} is kept as {back_up(file)}.")
    write_text(file, draft)


class Session:
    def __init__(self, graph: Graph, name: str | None, run: str, outputs: Outputs) -> None:
        self.graph, self.name, self.outputs = graph, name, outputs
        # Each task has checkpoints of its own, so a crash can never revive the thread's last one.
        self.config: RunnableConfig = {"configurable": {"thread_id": run}}
        self.watcher = Watcher(outputs.verbose or sys.stderr.isatty())
        self.state: dict[str, Any] = {}

    @property
    def result(self) -> dict[str, Any]:
        return {key: self.state.get(key) for key in Result.__annotations__}

    async def stream(self, value: Any, context: Any = None) -> None:
        events: Any = self.graph.astream(
            value,
            self.config,
            context=context,
            stream_mode=["values", "messages", "custom"] if self.watcher.live else ["values"],
            output_keys=[*Result.__annotations__, "reviewing"],
            durability="sync" if self.name else None,
        )
        async for mode, event in events:
            if mode == "messages":
                self.watcher.token(event[0])
            elif mode == "custom":
                self.watcher.event(event)
            elif "rounds" in event:
                self.state = event
                self.watcher.update(event)

    async def drive(self, value: Any, decisions: list[Any], context: Any) -> int:
        try:
            while True:
                await self.stream(value, context)
                if not self.state["reviewing"]:
                    break
                if (decision := decisions.pop(0) if decisions else self._ask()) is None:
                    break
                value = Command(resume=decision)
        except asyncio.CancelledError:  # Ctrl-C or SIGTERM
            if self.state.get("rounds"):
                top = policy.best(self.state["rounds"])
                self.state = self.state | {"draft": top["draft"], "critique": top["critique"]}
            if self.state.get("draft"):
                self._deliver(self.result | {"stop_reason": "error", "error": "Interrupted."})
            self._hint("Go on with")
            return terminal.INTERRUPTED
        self._deliver(self.result)
        stop = self.state["stop_reason"]
        if stop is None:
            self._hint("Answer with", " --approve | --feedback TEXT | --draft FILE")
        elif stop in ("error", "budget"):
            self._hint("Go on with")
        return _EXIT_CODES.get(stop, terminal.NOT_DONE)

    def _hint(self, lead: str, more: str = "") -> None:
        if self.name:
            terminal.say(f"{lead}: reflection-graph resume {shlex.quote(self.name)}{more}")

    def _ask(self) -> Any:
        """The reviewer's decision, or None if it is left for later."""
        if not (sys.stdin.isatty() and sys.stderr.isatty()):
            return None
        terminal.say(f"\nFor your review:\n\n{self.state['draft']}")
        terminal.say(f"\nThe loop says: {self.state['critique']}")
        with handling(signal.SIGINT), handling(signal.SIGTERM), suppress(click.Abort):
            while True:
                choices = click.Choice(["a", "e", "f", "l"], case_sensitive=False)
                question = "[a]pprove, [e]dit, [f]eedback or [l]ater"
                choice = click.prompt(question, type=choices, show_choices=False, err=True)
                if choice == "f":
                    return {"feedback": click.prompt("What should change", err=True)}
                if choice != "e":
                    return "approve" if choice == "a" else None
                if (edited := click.edit(printable(self.state["draft"]))) and edited.strip():
                    return {"draft": edited.strip("\n")}
        return None

    def _deliver(self, result: dict[str, Any]) -> None:
        self.watcher.closing(result)
        draft, outputs = result["draft"], self.outputs
        cited = [s for s in result["sources"] if s["cited"]]
        if outputs.as_json:
            terminal.answer_json(result)
        elif not outputs.file:
            terminal.answer(draft)
        for source in [] if outputs.as_json else cited:
            terminal.say(f"[{source['id']}] {source['file']}, passage {source['passage']}")
        if result["query_rows"] and not outputs.as_json:
            terminal.say("\n".join(["The first rows:", *terminal.tabled(result["query_rows"])]))
        if outputs.file and draft.strip() and result["stop_reason"]:
            try:
                _write_draft(outputs.file, draft + "\n", result["approved"])
            except OSError:
                if not outputs.as_json:
                    terminal.answer(draft)
                raise
        elif outputs.file and not outputs.as_json:
            terminal.answer(draft)
        if outputs.report:
            Report(result).save(outputs.report)
