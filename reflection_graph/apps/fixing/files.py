"""Fix each file on its own: run the loop on it, and write it if it is approved.

The graph's modules are imported only once a file needs a model.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reflection_graph import policy, views
from reflection_graph.apps.fixing import model_free, preparing
from reflection_graph.apps.fixing.changes import Change, apply_changes, find_changes
from reflection_graph.checks import CheckSpec, name_of
from reflection_graph.checks.base import CheckInput, DraftFile
from reflection_graph.checks.running import Checking
from reflection_graph.documents.io.files import require_writable
from reflection_graph.documents.io.in_place import TextFile
from reflection_graph.documents.io.transaction import (
    NotWritten,
    finish_interrupted_write,
    write_all,
)
from reflection_graph.errors import FATAL, ReflectionError, SetupError
from reflection_graph.models.names import default_spec
from reflection_graph.prompts import Prompts
from reflection_graph.review import review
from reflection_graph.sandbox.scratch import Sandbox
from reflection_graph.state import Usage
from reflection_graph.verdict import Verdict

if TYPE_CHECKING:
    from langgraph.store.base import BaseStore

    from reflection_graph.graph import Graph
    from reflection_graph.settings.resolved import Settings
    from reflection_graph.writers.base import Strategy

Result = dict[str, Any]
RunGraph = Callable[["Graph", dict[str, Any]], Awaitable[Result]]
# From a file and the changes of its approved draft, to those that are to be made.
ChooseChanges = Callable[[TextFile, list[Change]], list[Change]]


async def invoke(graph: "Graph", graph_input: dict[str, Any]) -> Result:
    return await graph.ainvoke(graph_input)


@dataclass(frozen=True)
class FixOptions:
    """What is to be done with each file."""

    arguments: Mapping[str, Any]  # those of `build_graph`
    task: str | None = None  # without one, a file only has to meet its requirements
    encoding: str | None = None
    check_timeout: float = 30.0
    dry_run: bool = False  # nothing is written
    concurrency: int | None = None  # how many files at once; by default, what the model allows
    may_download: bool = False  # the embedded model may be fetched, though nobody named it
    store: "BaseStore | None" = None
    first_strategies: "Sequence[Strategy]" = ()
    choose_changes: ChooseChanges | None = None  # by default all are made

    @property
    def prompts(self) -> Prompts:
        prompts = self.arguments.get("prompts") or Prompts()
        return Prompts(**prompts) if isinstance(prompts, dict) else prompts  # a file gives a table

    def build_settings(self) -> "Settings":
        """The settings without the checks, which are built for what is being fixed."""
        from reflection_graph.settings.resolved import Settings

        arguments = {**self.arguments, "checks": ()}
        if self.may_download:
            arguments["model"] = arguments.get("model") or default_spec()
        return Settings.of(**arguments)


@dataclass(frozen=True)
class FixedFile:
    """What became of a file on which the loop has run."""

    file: TextFile
    result: Result
    draft: str  # that of the result, without any change that a person left out
    approved: bool
    patch: str  # from the file to that draft; empty if they are the same
    written: bool = False
    obstacle: str | None = None  # why an approved draft could not be written
    declined: int = 0  # how many changes a person left out
    model_is_unusable: bool = False  # it failed in a way that it would on every other file

    @classmethod
    def of(cls, file: TextFile, result: Result) -> "FixedFile":
        draft = result["draft"]
        return cls(file, result, draft, result["approved"], file.patch(draft))

    def as_json(self) -> dict[str, Any]:
        outcome = {"written": self.written, "patch": self.patch}
        if self.obstacle:
            outcome |= not_written(self.obstacle)
        return {"file": str(self.file.path), **self.result, **outcome}


@dataclass(frozen=True)
class FailedFile:
    """A file that could not be read, or for which the loop could not start."""

    path: Path
    error: Exception

    def as_json(self) -> dict[str, Any]:
        outcome = {"approved": False, "written": False, "patch": "", "error": str(self.error)}
        return {"file": str(self.path), **outcome}


@dataclass(frozen=True)
class _Job:
    """A file with the checks that were built for it."""

    file: TextFile
    checked: preparing.CheckedFile
    checks_decide_alone: bool


class Fixer:
    """Fixes files with one set of options. Several calls of `fix` may run at once, and share the models."""

    def __init__(self, options: FixOptions) -> None:
        self.options = options
        self.usages: list[Usage] = []  # of each run, even one that raised
        self._specs: Sequence[CheckSpec] = options.arguments.get("checks") or ()
        self._one_by_one = asyncio.Lock()
        has_facts = options.task or any(map(options.arguments.get, ("documents", "sources")))
        if "grounded" in map(name_of, self._specs) and not has_facts:
            raise SetupError(
                "The check grounded needs facts. Give a --document or --sources, or put them in --task."
            )
        preparing.require_sound_text_checks(self._specs)

    @property
    def files_at_once(self) -> int:
        """How many calls of `fix` should run at once. They take turns if the model allows fewer."""
        if self.options.choose_changes:
            return 1
        # Two drafts that each pass beside the other's old text need not pass together.
        default = 1 if any(map(_tests_other_files, self._specs)) else preparing.FILES_AT_ONCE
        return self.options.concurrency or default

    async def fix(self, path: Path, run_graph: RunGraph = invoke) -> FixedFile:
        """Fix one file. With `run_graph` a caller may stream the run, to show it."""
        # The lock is fair, so files queue for the model in their order.
        async with self._one_by_one:
            job = await self._prepare(path)
            result = await self._settle_without_model(job)
            if result is None:
                await self._load_models()
        if result is None:
            fixed = await self._run_loop(job, run_graph)
        else:
            fixed = FixedFile.of(job.file, result)

        if self.options.dry_run or not (fixed.patch and fixed.approved):
            return fixed
        if self.options.choose_changes:
            fixed = await self._keep_chosen(fixed, job, self.options.choose_changes)
        return _write(fixed) if fixed.patch else fixed

    async def _prepare(self, path: Path) -> _Job:
        options = self.options
        finish_interrupted_write(path, may_write=not options.dry_run)
        file = TextFile(path, options.encoding)
        draft = preparing.without_margins(file.text)
        if not draft:
            raise SetupError(f"{path} is empty. Write it with `run TASK -o {path}`.")
        if not options.dry_run:
            require_writable(path)

        draft_file = DraftFile(path, file.to_bytes, file.leading_lines, in_place=True)
        subject = CheckInput(draft, self._task, file=draft_file)
        sandbox = Sandbox(options.arguments.get("sandbox") or "bubblewrap", options.check_timeout)
        checked = await preparing.with_checks(subject, self._specs, sandbox)
        alone = not options.task and model_free.checks_decide_alone(
            options.arguments, checked.checks
        )
        return _Job(file, checked, checks_decide_alone=alone)

    @cached_property
    def _task(self) -> str:
        return self.options.task or self.options.prompts.fix

    async def _settle_without_model(self, job: _Job) -> Result | None:
        if not job.checks_decide_alone:
            return None
        result = await model_free.settle(
            job.checked.checks, job.checked.subject, self.options.arguments
        )
        if result and self.options.store is not None:
            from reflection_graph.writers.lessons import IN_PROMPT, memory

            namespace = self._settings.namespace
            result["lessons"] = memory.similar(self.options.store, namespace, self._task, IN_PROMPT)
        return result

    @cached_property
    def _settings(self) -> "Settings":
        """The settings that all files share, which hold the loaded models."""
        return self.options.build_settings()

    @cached_property
    def _model_slots(self) -> asyncio.Semaphore:
        from reflection_graph.apps.batch.local import default_concurrency

        return asyncio.Semaphore(self.options.concurrency or default_concurrency(self._settings))

    async def _load_models(self) -> None:
        """Load them now if there are checks, so that a fault in the set-up shows before the next file."""
        from reflection_graph.models.local.server import start_early

        start_early(self.options.arguments.get("model"))
        from reflection_graph.run import Run

        if self._specs:
            await Run(self._settings).load_models()

    def _settings_for(self, job: _Job) -> "Settings":
        task = self.options.task
        settings = preparing.settings_for(job.checked, self._settings, task)
        if not task:
            return settings.with_overrides(task_is_implied=True)
        # With no critic, nobody could tell that the task is not done yet, so the file is always revised.
        return settings.with_overrides(revise=settings.revise or not settings.has_critic)

    async def _run_loop(self, job: _Job, run_graph: RunGraph) -> FixedFile:
        from reflection_graph.graph import assemble
        from reflection_graph.run import watching

        options = self.options
        graph = assemble(
            self._settings_for(job), store=options.store, first_strategies=options.first_strategies
        )
        async with self._model_slots:
            with watching() as watch:
                try:
                    graph_input = {"task": self._task, "initial_draft": job.file.text}
                    result = _prefer_original(await run_graph(graph, graph_input))
                finally:
                    self.usages.append(watch.usage)
        is_unusable = watch.fault is not None and watch.fault.cause in FATAL
        return replace(FixedFile.of(job.file, result), model_is_unusable=is_unusable)

    async def _keep_chosen(self, fixed: FixedFile, job: _Job, choose: ChooseChanges) -> FixedFile:
        """Leave out the changes that are not chosen. What remains has to be approved anew."""
        original = job.checked.subject.draft
        changes = find_changes(original, fixed.draft)
        chosen = choose(job.file, changes)
        if chosen == changes:
            return fixed
        draft = apply_changes(original, chosen)
        approved = bool(chosen) and await self._passes(job, draft)
        patch = job.file.patch(draft)
        declined = len(changes) - len(chosen)
        return replace(fixed, draft=draft, approved=approved, patch=patch, declined=declined)

    async def _passes(self, job: _Job, draft: str) -> bool:
        """Judge a draft as `check` would. One that cannot be judged does not pass."""
        try:
            if job.checks_decide_alone:
                reviewed = await review(
                    draft, [Checking(job.checked.checks, job.checked.subject).reviewers]
                )
                return reviewed.verdict.approved
            return await self._passes_the_judge(job, draft)
        except ReflectionError as error:
            preparing.logger.warning("%s was not judged again. %s", job.file.path, error)
            return False

    async def _passes_the_judge(self, job: _Job, draft: str) -> bool:
        from reflection_graph.apps.evaluation.alone import judge_alone
        from reflection_graph.run import Run

        # The run goes on from what the loop has spent on this file, so that the budgets hold.
        run = Run(self._settings_for(job).with_overrides(revise=False), self.usages.pop())
        graph_input = {"task": self.options.task, "initial_draft": job.file.text}
        try:
            return (await judge_alone(graph_input, draft, run)).approved
        finally:
            self.usages.append(run.usage)


async def fix_file(path: Path, options: FixOptions) -> FixedFile:
    return await Fixer(options).fix(path)


def not_written(obstacle: str) -> dict[str, Any]:
    """The keys of a result whose approved draft could not be written, so that the file is not done."""
    return {"approved": False, "approved_by": [], "error": f"Not written: {obstacle}."}


def summarise(files: list[dict[str, Any]]) -> dict[str, Any]:
    """The result for files that were fixed one by one, from that of each."""
    return {"approved": all(file["approved"] for file in files), "files": files}


def _tests_other_files(spec: CheckSpec) -> bool:
    """Whether the check's verdict on one file depends on the others in its project."""
    runs_in_project = name_of(spec) in ("pytest", "mypy", "command")
    return runs_in_project and not preparing.is_command_on_file(spec)


def _prefer_original(result: Result) -> Result:
    """The result with the user's own draft, unless an attempt did better than that."""
    rounds = result["rounds"]
    if not rounds or Verdict.of(policy.best(rounds)).rank > Verdict.of(rounds[0]).rank:
        return result
    return result | views.of_best(rounds[0]["draft"], Verdict.of(rounds[0]))


def _write(fixed: FixedFile) -> FixedFile:
    try:
        write = fixed.file.change_to(fixed.draft)
        write_all(write.path.parent, [write])
    except NotWritten as obstacle:
        return replace(fixed, obstacle=str(obstacle))
    return replace(fixed, written=True)
