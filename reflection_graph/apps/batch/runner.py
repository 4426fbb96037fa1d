"""Run the pending rows of a batch, a bounded number at once, and save each as it ends."""

import asyncio
import sqlite3
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

from reflection_graph.apps.batch.budget import Amounts, BatchBudget, usage_to_amounts
from reflection_graph.apps.batch.definition import Batch
from reflection_graph.apps.batch.journal import Journal, JournalEntry, open_journal
from reflection_graph.apps.batch.logic import logic_digest, still_holds
from reflection_graph.apps.batch.output import (
    RESULT_COLUMNS,
    USAGE_COLUMNS,
    build_header,
    write_rows,
)
from reflection_graph.apps.batch.rows import STATUSES, Outcome, build_failure, classify_outcome
from reflection_graph.documents.io.files import replacing, require_writable
from reflection_graph.documents.io.tables import SUFFIXES
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.findings import describe_doubt
from reflection_graph.models.prices import Cost
from reflection_graph.state import CACHE_COUNTS

# This is called with an id for the attempt, the row's input, and its share of the batch's budget.
RowRunner = Callable[[str, dict[str, Any], Amounts], Awaitable[Outcome]]
# This is called with the rows done, the rows to do in all, and the dollars spent, if known.
Progress = Callable[[int, int, float | None], None]
Summary = dict[str, Any]

# Rows that start together also end together, and then queue for the one core.
STAGGER_SECONDS = 0.015
MAX_ERRORS_IN_SUMMARY = 5
_WITHDRAWN = {"approved": False, "stop_reason": None, "critique": "Not judged.", "cut_short": True}


def require_valid_output(source: Path, output: Path) -> None:
    """Refuse an output that has an unknown format, is the input, or cannot be written."""
    if output.suffix.lower() not in SUFFIXES:
        raise SetupError(f"The output {output} must end in one of: {', '.join(SUFFIXES)}.")
    if output.exists() and source.exists() and output.samefile(source):
        raise SetupError(f"The output {output} is the input. Choose another name.")
    require_writable(output)


async def run_pending_rows(
    batch: Batch,
    output: Path,
    row_runner: RowRunner,
    cost: Cost | None,
    concurrency: int,
    progress: Progress,
) -> Summary:
    """Run the rows that earlier runs did not finish, write all rows to `output`, and summarise.

    The output is also written if the batch is interrupted, or stopped by a fatal error.
    `cost` prices a row's worst case, for a budget in dollars.
    """
    with open_journal(output) as journal:
        for prepared in batch.prepare_rows():
            journal.add_row(prepared)
        logic = logic_digest(batch.settings)
        if not all(check.spec for check in batch.settings.checks):
            await _withdraw_stale_verdicts(batch, journal, logic)
        pool = _RowPool(batch, journal, row_runner, cost, progress, logic)
        progress(0, pool.rows_to_run, 0)
        try:
            try:
                await pool.run(concurrency)
            finally:
                _write_output(journal, batch.table.columns)
        except (OSError, sqlite3.Error) as error:
            raise ReflectionError(
                f"Cannot write {output}: {error}. Finished rows are kept; make room and run again."
            ) from None
        return {
            **_summarise_rows(journal),
            "ran": pool.rows_run,
            **pool.usage,
            "out_of_budget": pool.budget.is_exhausted,
        }


async def _withdraw_stale_verdicts(batch: Batch, journal: Journal, logic: str) -> None:
    """Make a row unfinished again if the user's own checks have changed under it. Its draft stays."""
    for entry in journal.read_entries():
        row_input = batch.add_shared_documents(entry.row_input)
        if entry.outcome and not await still_holds(entry.outcome, row_input, batch.settings, logic):
            journal.save_outcome(entry.key, entry.attempts, entry.outcome | _WITHDRAWN)


class _RowPool:
    """Runs the pending rows of a journal concurrently, and adds up what they use."""

    def __init__(
        self,
        batch: Batch,
        journal: Journal,
        row_runner: RowRunner,
        cost: Cost | None,
        progress: Progress,
        logic: str,
    ) -> None:
        self._logic = logic
        self._batch = batch
        self._journal = journal
        self._row_runner = row_runner
        self._cost = cost
        self._progress = progress
        self.budget = BatchBudget(batch.budget)
        self.rows_to_run = sum(1 for _ in self._find_pending())
        self.rows_run = 0
        self.usage: dict[str, Any] = dict.fromkeys([*USAGE_COLUMNS, *CACHE_COUNTS], 0)

    async def run(self, concurrency: int) -> None:
        """Run rows until none is left or the budget is exhausted. A fatal error stops them all."""
        queue = self._find_pending()
        stagger = min(STAGGER_SECONDS, 1 / concurrency)  # All tasks start within a second.
        tasks = [
            asyncio.create_task(self._take_rows(queue, delay=index * stagger))
            for index in range(min(concurrency, self.rows_to_run))
        ]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    def _find_pending(self) -> Iterator[JournalEntry]:
        statuses_to_run = {"unfinished", "failed"}
        if self._batch.redo_unapproved:
            statuses_to_run.add("unapproved")
        for entry in self._journal.read_entries():
            if not entry.row.error and classify_outcome(entry.outcome) in statuses_to_run:
                yield entry

    async def _take_rows(self, queue: Iterator[JournalEntry], delay: float) -> None:
        """Run one row after another from a queue that all tasks share."""
        await asyncio.sleep(delay)
        for entry in queue:
            attempt = entry.attempts + 1
            outcome = await self._run_within_budget(entry, attempt)
            if outcome is None:
                return
            outcome = _keep_earlier_draft(outcome, entry.outcome) | {"logic": self._logic}
            self._journal.save_outcome(entry.key, attempt, outcome)
            self._count(outcome)
            if outcome["fatal"]:
                raise ReflectionError(f"The batch was stopped. {outcome['error']}")

    async def _run_within_budget(self, entry: JournalEntry, attempt: int) -> Outcome | None:
        """Run a row on a share of the batch's budget, or return None if that is exhausted."""
        row_input = self._batch.add_shared_documents(entry.row_input)
        worst_case: Amounts = {}
        if self._batch.budget:
            worst_case = self._batch.estimate_worst_case(row_input, self._cost)
        share = await self.budget.reserve(worst_case)
        if share is None:
            return None

        attempt_id = f"{self._journal.batch_id}-{entry.key}-{attempt}"
        outcome = await self._row_runner(attempt_id, row_input, share)

        # A row that met the user's own limit for a row is finished. One that met a limit which the
        # batch imposed is not, so the next run takes it up again.
        row_limits = self._batch.settings.limits
        batch_imposed_limit = any(share[name] != row_limits.get(name) for name in share)
        if outcome["stop_reason"] == "budget" and batch_imposed_limit:
            outcome["cut_short"] = True
            had_last_of_budget = any(share[name] < worst_case[name] for name in share)
            if had_last_of_budget:
                self.budget.is_exhausted = True
        await self.budget.release(share, usage_to_amounts(outcome))
        return outcome

    def _count(self, outcome: Outcome) -> None:
        """Add a row to the totals, and report progress. One unknown cost makes the total unknown."""
        self.rows_run += 1
        for name in USAGE_COLUMNS:
            if self.usage[name] is None or outcome[name] is None:
                self.usage[name] = None
            else:
                self.usage[name] += outcome[name]
        for name in CACHE_COUNTS:
            # A worker of an earlier release does not report these.
            self.usage[name] += outcome.get(name, 0)
        self._progress(self.rows_run, self.rows_to_run, self.usage["cost_usd"])


def _keep_earlier_draft(outcome: Outcome, earlier: Outcome | None) -> Outcome:
    """Carry over the draft of the previous attempt if this attempt produced none."""
    if earlier and earlier["draft"] and not outcome["draft"]:
        kept = {key: earlier[key] for key in ("draft", "critique", "iterations")}
        return outcome | kept | {"doubts": earlier.get("doubts", [])}
    return outcome


def _outcome_to_report(entry: JournalEntry) -> Outcome | None:
    """Return a row's outcome with the row's number in any error. A faulty row counts as failed."""
    if entry.row.error:
        return build_failure(entry.row.error)
    if entry.outcome and entry.outcome["error"]:
        return entry.outcome | {"error": f"Row {entry.row.number}: {entry.outcome['error']}"}
    return entry.outcome


def _write_output(journal: Journal, input_columns: list[str]) -> None:
    """Replace the output with every row of the input and its results so far."""
    suffix = journal.output.suffix.lower()
    rows = (_build_output_row(entry, input_columns, suffix) for entry in journal.read_entries())
    with replacing(journal.output) as partial:
        write_rows(partial, suffix, build_header(input_columns), rows)
        journal.require_unchanged_output()
        journal.record_output(partial)


def _build_output_row(entry: JournalEntry, input_columns: list[str], suffix: str) -> list[Any]:
    outcome = _outcome_to_report(entry) or {"approved": False, "error": "Not run yet."}
    doubts = outcome.get("doubts", [])
    as_lines = "\n".join(describe_doubt(x["text"], x["reason"], x["evidence"]) for x in doubts)
    outcome = outcome | {"doubts": doubts if suffix == ".jsonl" else as_lines}
    inputs = [entry.row.values.get(column) for column in input_columns]
    results = [outcome.get(column) for column in RESULT_COLUMNS]
    return inputs + results


def _summarise_rows(journal: Journal) -> Summary:
    """Count the rows of each status, whichever run finished them, and list the first errors."""
    counts: Counter[str] = Counter()
    errors: list[str] = []
    for entry in journal.read_entries():
        outcome = _outcome_to_report(entry)
        status = classify_outcome(outcome)
        counts[status] += 1
        if outcome and status == "failed" and len(errors) < MAX_ERRORS_IN_SUMMARY:
            errors.append(outcome["error"])
    return {
        "rows": counts.total(),
        **{status: counts[status] for status in STATUSES},
        "errors": errors,
    }
