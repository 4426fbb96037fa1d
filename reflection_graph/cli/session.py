"""Drive one run from the shell: stream it, ask the reviewer, and deliver the result."""

import asyncio
import shlex
import sys
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from reflection_graph import policy, views
from reflection_graph.apps.report import Report
from reflection_graph.cli import terminal
from reflection_graph.cli.outputs import Outputs, save_in_data_folder
from reflection_graph.cli.review import ask_reviewer
from reflection_graph.cli.terminal import DONE, ERROR
from reflection_graph.cli.watch import Watcher
from reflection_graph.documents.io.files import write_text
from reflection_graph.graph import Graph
from reflection_graph.migrations import upgrade_state
from reflection_graph.state import Result
from reflection_graph.verdict import Verdict

_EXIT_CODES = {"approved": DONE, "single_pass": DONE, "overridden": DONE, "error": ERROR}


class Session:
    """One run of a graph. `thread` is the name by which `resume` finds it, if it is saved."""

    def __init__(self, graph: Graph, thread: str | None, run_id: str, outputs: Outputs) -> None:
        self.graph = graph
        self.thread = thread
        self.outputs = outputs
        # Each task has checkpoints of its own, so a crash can never revive the thread's last one.
        self.config: RunnableConfig = {"configurable": {"thread_id": run_id}}
        self.watcher = Watcher(live=outputs.verbose or sys.stderr.isatty())
        self.state: dict[str, Any] = {}

    @property
    def result(self) -> dict[str, Any]:
        return {key: self.state.get(key) for key in Result.__annotations__}

    async def stream(self, graph_input: Any, context: Any = None) -> None:
        """Run the graph until it ends or pauses, showing its progress and keeping its last state."""
        events: Any = self.graph.astream(
            graph_input,
            self.config,
            context=context,
            stream_mode=["values", "messages", "custom"] if self.watcher.live else ["values"],
            output_keys=[*Result.__annotations__, "reviewing"],
            durability="sync" if self.thread else None,
        )
        async for mode, event in events:
            if mode == "messages":
                self.watcher.show_token(event[0])
            elif mode == "custom":
                self.watcher.show_event(event)
            elif "rounds" in event:
                self.state = upgrade_state(event)
                self.watcher.show_state(self.state)

    async def drive(self, graph_input: Any, decisions: list[Any], context: Any) -> int:
        """Run to the end, deliver the result, and return the exit code.

        Each pause for review takes the next of `decisions`, or else asks at the terminal.
        """
        try:
            await self.stream(graph_input, context)
            while self.state["reviewing"]:
                decision = decisions.pop(0) if decisions else self._ask_reviewer()
                if decision is None:
                    break
                await self.stream(Command(resume=decision), context)
        except asyncio.CancelledError:  # Ctrl-C or SIGTERM
            self._deliver_interrupted()
            return terminal.INTERRUPTED
        stop = self.state["stop_reason"]
        is_delivered = self._deliver(self.result, may_write=stop not in (None, "rejected"))
        if stop is None:
            answers = " --approve | --reject | --feedback TEXT | --draft FILE"
            self._hint_at_resume("Answer with", answers)
        if self.state["error"]:
            self._hint_at_resume("Go on with")
        code = _EXIT_CODES.get(stop, terminal.NOT_DONE)
        return code if is_delivered else terminal.worst([code, terminal.NOT_DONE])

    def _ask_reviewer(self) -> Any:
        return ask_reviewer(self.state["draft"], self.state["critique"], self.state["error"])

    def _hint_at_resume(self, lead: str, flags: str = "") -> None:
        if self.thread:
            terminal.say(f"{lead}: reflection-graph resume {shlex.quote(self.thread)}{flags}")

    def _deliver_interrupted(self) -> None:
        """Deliver the best draft so far, which need not be the one that was being judged."""
        if self.state.get("rounds"):
            top = policy.best(self.state["rounds"])
            self.state = self.state | views.of_best(top["draft"], Verdict.of(top), is_final=False)
        if self.state.get("draft"):
            result = self.result | {"stop_reason": "error", "error": "Interrupted."}
            self._deliver(result, may_write="review" not in self.graph.nodes)
        self._hint_at_resume("Go on with")

    def _deliver(self, result: dict[str, Any], *, may_write: bool) -> bool:
        """Show the result and write its draft. Return False if an existing file stays in its place."""
        self.watcher.show_ending(result)
        outputs = self.outputs
        draft = result["draft"]
        file = outputs.file if draft.strip() and may_write else None
        kept_file = file if file and file.is_file() and not result["approved"] else None
        if outputs.as_json:
            terminal.answer_json(result)
        else:
            if kept_file or not file:
                terminal.answer(draft)
            _show_sources_and_rows(result)
        if kept_file:
            _offer_draft(kept_file, draft + "\n")
        elif file:
            try:
                write_text(file, draft + "\n")
            except OSError:
                if not outputs.as_json:  # the draft is paid for, and must not be lost
                    terminal.answer(draft)
                raise
        if outputs.report:
            Report(result).save(outputs.report)
        return not kept_file


def _show_sources_and_rows(result: dict[str, Any]) -> None:
    for source in result["sources"]:
        if source["cited"]:
            terminal.say(f"[{source['id']}] {source['file']}, passage {source['passage']}")
    if result["query_rows"]:
        terminal.say("\n".join(["The first rows:", *terminal.format_rows(result["query_rows"])]))


def _offer_draft(file: Path, draft: str) -> None:
    saved = save_in_data_folder(file.name, ".new", draft.encode(errors="replace"))
    terminal.say(f"{file} is untouched: no draft was approved. To take the best attempt as it is:")
    terminal.say(f"  {shlex.join(['cp', str(saved), str(file.absolute())])}")
