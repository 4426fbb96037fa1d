"""Fix each file on its own: run the loop on it, and write it if it is approved.

The graph's modules are imported only once a file needs a model.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reflection_graph import policy, views
from reflection_graph.apps.fixing import model_free, preparing
from reflection_graph.apps.fixing.options import FixOptions, Result, RunGraph, invoke
from reflection_graph.apps.fixing.outcomes import FixedFile
from reflection_graph.apps.fixing.parts import Job, PartsOfADraft
from reflection_graph.apps.fixing.saving import Saver
from reflection_graph.checks import NEEDS_TASK_AND_DOCUMENT, CheckSpec, name_of
from reflection_graph.checks.base import CheckInput
from reflection_graph.documents.io.files import require_writable
from reflection_graph.documents.io.transaction import (
    NotWritten,
    finish_interrupted_write,
    remove_leftovers,
)
from reflection_graph.documents.text import without_margins
from reflection_graph.errors import FATAL, SetupError
from reflection_graph.state import Usage, no_usage
from reflection_graph.verdict import Verdict

if TYPE_CHECKING:
    from reflection_graph.run import Run
    from reflection_graph.settings.resolved import Settings


class Fixer:
    """Fixes files with one set of options. Several calls of `fix` may run at once, and share the models."""

    def __init__(self, paths: Sequence[Path], options: FixOptions) -> None:
        self.options = options
        self._saver = Saver(paths, options.encoding, dry_run=options.dry_run)
        self._last_done: asyncio.Event | None = None
        if not options.dry_run:
            remove_leftovers(paths)
        self._usages: dict[Path, Usage] = {}
        self._specs: Sequence[CheckSpec] = options.arguments.get("checks") or ()
        self._one_by_one = asyncio.Lock()
        has_facts = options.task or any(map(options.arguments.get, ("documents", "sources")))
        self._all_specs = [*self._specs, *options.coverage.all_checks]
        if "grounded" in map(name_of, self._all_specs) and not has_facts:
            raise SetupError(
                "The check grounded needs facts. Give a --document or --sources, or put them in --task."
            )
        has_sources = any(map(options.arguments.get, ("documents", "sources")))
        if "complete" in map(name_of, self._all_specs) and not (options.task and has_sources):
            raise SetupError(NEEDS_TASK_AND_DOCUMENT)
        preparing.require_sound_text_checks(self._all_specs)

    @property
    def usages(self) -> list[Usage]:
        """Of each file's run, even one that raised."""
        return list(self._usages.values())

    @property
    def files_at_once(self) -> int:
        """How many calls of `fix` should run at once. They take turns if the model allows fewer."""
        if self.options.choose_changes:
            return 1
        # Two drafts that each pass beside the other's old text need not pass together.
        default = 1 if any(map(_tests_other_files, self._all_specs)) else preparing.FILES_AT_ONCE
        return self.options.concurrency or default

    async def fix(self, path: Path, run_graph: RunGraph = invoke) -> FixedFile:
        """Fix one file. With `run_graph` a caller may stream the run, to show it."""
        previous_done = self._last_done
        done = self._last_done = asyncio.Event()
        try:
            fixed = await self._improve(path, run_graph)
            if previous_done and self.options.dry_run:  # each diff applies after those before it
                await previous_done.wait()
            may_save = fixed.approved or fixed.is_partial or fixed.declined
            return self._save(fixed) if fixed.patch and may_save else fixed
        finally:
            done.set()

    async def _improve(self, path: Path, run_graph: RunGraph) -> FixedFile:
        # The lock is fair, so files queue for the model in their order.
        async with self._one_by_one:
            job = await self._prepare(path)
            result = await self._settle_without_model(job)
            if result is None:
                preparing.require_parsed(job.checked.subject)
                result = await self._load_models_or_do_without(job)
        if result is None:
            fixed = await self._run_loop(job, run_graph)
        else:
            fixed = FixedFile.of(job.file, result)
        parts = PartsOfADraft(job, self.options, partial(self._going_on, job))
        if not fixed.approved and not self.options.task and preparing.is_document(path):
            fixed = await parts.keep_approved(fixed)
            if path in self._usages:
                fixed = replace(fixed, result=fixed.result | {"usage": self._usages[path]})
        choose = self.options.choose_changes
        if choose and fixed.patch and (fixed.approved or fixed.is_partial):
            return await parts.keep_chosen(fixed, choose)
        return fixed

    def _save(self, fixed: FixedFile) -> FixedFile:
        try:
            own, *linked = self._saver.save(fixed.file, fixed.draft)
        except NotWritten as obstacle:
            return replace(fixed, obstacle=str(obstacle))
        is_written = not self.options.dry_run
        return replace(
            fixed,
            file=own.file,
            draft=own.draft,
            patch=fixed.patch if own == (fixed.file, fixed.draft) else own.patch,
            linked=linked,
            written=is_written,
        )

    async def _prepare(self, path: Path) -> Job:
        options = self.options
        finish_interrupted_write(path, may_write=not options.dry_run)
        file = self._saver.open(path)
        draft = without_margins(file.text)
        if not draft:
            raise SetupError(f"{path} is empty. Write it with `run TASK -o {path}`.")
        if not options.dry_run:
            require_writable(path)

        subject = CheckInput(draft, self._task, file=self._saver.describe(file))
        specs = [*self._specs, *options.coverage.checks_of(path)]
        checked = await preparing.with_checks(subject, specs, options.sandbox)
        alone = not options.task and model_free.checks_decide_alone(
            options.arguments, checked.checks
        )
        return Job(file, checked, checks_decide_alone=alone)

    @cached_property
    def _task(self) -> str:
        return self.options.task or self.options.prompts.fix

    async def _settle_without_model(
        self, job: Job, no_model: SetupError | None = None
    ) -> Result | None:
        if not job.checks_decide_alone:
            return None
        result = await model_free.settle(
            job.checked.checks, job.checked.subject, self.options.arguments, no_model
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

    async def _load_models_or_do_without(self, job: Job) -> Result | None:
        """That no model is set up is no reason to withhold the replacements that need none."""
        try:
            await self._load_models()
        except SetupError as error:
            result = await self._settle_without_model(job, error)
            if result is None:
                raise
            preparing.logger.warning("What needs a model is left as it is. %s", error)
            return result
        return None

    async def _load_models(self) -> None:
        """Load them now if there are checks, so that a fault in the set-up shows before the next file."""
        from reflection_graph.models.local.server import start_early

        start_early(self.options.arguments.get("model"))
        from reflection_graph.run import Run

        if self._all_specs:
            await Run(self._settings).load_models()

    def _settings_for(self, job: Job) -> "Settings":
        task = self.options.task
        settings = preparing.settings_for(job.checked, self._settings)
        if not task:
            return settings.with_overrides(task_is_implied=True)
        # With no critic, nobody could tell that the task is not done yet, so the file is always revised.
        return settings.with_overrides(revise=settings.revise or not settings.has_critic)

    async def _run_loop(self, job: Job, run_graph: RunGraph) -> FixedFile:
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
                    self._usages[job.file.path] = watch.usage
        is_unusable = watch.fault is not None and watch.fault.cause in FATAL
        return replace(FixedFile.of(job.file, result), model_is_unusable=is_unusable)

    @asynccontextmanager
    async def _going_on(self, job: Job, **settings: Any) -> AsyncIterator["Run"]:
        """A run that goes on from what the loop has spent on this file, so that the budgets hold."""
        from reflection_graph.run import Run

        overridden = self._settings_for(job).with_overrides(revise=False, **settings)
        run = Run(overridden, self._usages.get(job.file.path) or no_usage())
        try:
            async with self._model_slots:
                yield run
        finally:
            self._usages[job.file.path] = run.usage


async def fix_file(path: Path, options: FixOptions) -> FixedFile:
    return await Fixer([path], options).fix(path)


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
