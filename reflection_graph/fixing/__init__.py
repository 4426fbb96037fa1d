"""Improve files where they lie: run the loop on each, and write only what is approved."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langgraph.store.base import BaseStore

from reflection_graph.checks.base import DraftFile
from reflection_graph.errors import FATAL, ModelError, ReflectionError, SetupError
from reflection_graph.graph import Graph, assemble
from reflection_graph.io.files import require_writable
from reflection_graph.io.in_place import NotWritten, TextFile
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.settings import Settings
from reflection_graph.state import Kind
from reflection_graph.strategies.base import Strategy

RunGraph = Callable[[Graph, dict[str, Any]], Awaitable[dict[str, Any]]]
_PROSE = {"", ".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".tex", ".html", ".htm"}


async def _invoke(graph: Graph, graph_input: dict[str, Any]) -> dict[str, Any]:
    return await graph.ainvoke(graph_input)


@dataclass(frozen=True)
class FixOptions:
    """What is to be done with each file."""

    arguments: Mapping[str, Any]  # those of `build_graph`
    task: str | None = None  # without one, a file only has to meet its requirements
    encoding: str | None = None
    check_timeout: float = 30.0
    dry_run: bool = False  # nothing is written
    store: BaseStore | None = None
    first_strategies: Sequence[Strategy] = ()
    run_graph: RunGraph = _invoke  # a caller may stream the run, to show it


@dataclass(frozen=True)
class FixedFile:
    """What became of a file on which the loop has run."""

    file: TextFile
    result: dict[str, Any]
    patch: str  # from the file to the best draft; empty if they are the same
    written: bool = False
    obstacle: str | None = None  # why an approved draft could not be written

    def as_json(self) -> dict[str, Any]:
        outcome = {"written": self.written, "patch": self.patch}
        return {"file": str(self.file.path), **self.result, **outcome}


@dataclass(frozen=True)
class FailedFile:
    """A file that could not be read, or for which the loop could not start."""

    path: Path
    error: Exception

    def as_json(self) -> dict[str, Any]:
        outcome = {"approved": False, "written": False, "patch": "", "error": str(self.error)}
        return {"file": str(self.path), **outcome}


async def fix(paths: Sequence[Path], options: FixOptions) -> AsyncIterator[FixedFile | FailedFile]:
    """Fix one file after another, and yield what became of each.

    An error is raised if there is only one file, or if every other file would meet it too.
    """
    distinct = {path.resolve(): path for path in paths}
    for path in distinct.values():
        try:
            yield await fix_file(path, options)
        except (ReflectionError, OSError) as error:
            is_fatal = isinstance(error, ModelError) and error.cause in FATAL
            if is_fatal or len(paths) == 1:
                raise
            yield FailedFile(path, error)


async def fix_file(path: Path, options: FixOptions) -> FixedFile:
    file = TextFile(path, options.encoding)
    if not file.text.strip():
        raise SetupError(f"{path} is empty. Write it with `run TASK -o {path}`.")
    if not options.dry_run:
        require_writable(path)
    settings = _settings_for(file, options)
    graph = assemble(settings, store=options.store, first_strategies=options.first_strategies)
    task = options.task or settings.prompts.fix
    result = await options.run_graph(graph, {"task": task, "initial_draft": file.text})
    patch = file.patch(result["draft"])
    if options.dry_run or not (patch and result["approved"]):
        return FixedFile(file, result, patch)
    try:
        file.write(result["draft"])
    except NotWritten as obstacle:
        return FixedFile(file, result, patch, obstacle=str(obstacle))
    return FixedFile(file, result, patch, written=True)


def _settings_for(file: TextFile, options: FixOptions) -> Settings:
    arguments = dict(options.arguments)
    arguments["kind"] = arguments.get("kind") or _kind_of(file)
    mode = arguments.get("sandbox") or "bubblewrap"
    arguments["sandbox"] = Sandbox(mode, options.check_timeout, file.path.absolute(), in_place=True)
    wants_a_critic = any(arguments.get(name) for name in ("criteria", "documents", "critic"))
    if arguments["kind"] == "code" and not (options.task or wants_a_critic):
        arguments["critic"] = False  # the checks of code say when it is done
    draft_file = DraftFile(file.path, file.to_bytes, file.leading_lines, in_place=True)
    settings = Settings.of(**arguments).with_overrides(file=draft_file)
    if not options.task:
        return settings.with_overrides(task_is_implied=True)
    # With no critic, nobody could tell that the task is not done yet, so the file is always revised.
    return settings.with_overrides(revise=settings.revise or not settings.has_critic)


def _kind_of(file: TextFile) -> Kind:
    suffix = file.path.suffix.lower()
    is_script = file.text.startswith("#!")
    if suffix in _PROSE and not is_script:
        return "text"
    return "sql" if suffix == ".sql" else "code"
