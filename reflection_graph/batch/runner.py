"""Work through a plan: a bounded number of rows at once, each saved as it ends."""

import asyncio
import sqlite3
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

from reflection_graph.batch.budget import BatchBudget, spent
from reflection_graph.batch.journal import Journal, open_journal
from reflection_graph.batch.output import RESULTS, USAGE, header, write_rows
from reflection_graph.batch.plan import Plan
from reflection_graph.batch.rows import Outcome, failure
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.io.files import replacing, require_writable
from reflection_graph.io.tables import SUFFIXES
from reflection_graph.models.prices import Cost

Solve = Callable[[str, dict[str, Any], dict[str, Any]], Awaitable[Outcome]]  # name, input, context
STAGGER = 0.015  # seconds; rows that start together end together, and queue for the one core
STATUSES = ("approved", "single_pass", "unapproved", "failed", "unfinished")
Summary = dict[str, Any]
Progress = Callable[[int, int, float | None], None]  # rows done, rows to do, dollars so far


def require_output(source: Path, output: Path) -> None:
    if output.suffix.lower() not in SUFFIXES:
        raise SetupError(f"The output {output} must end in one of: {', '.join(SUFFIXES)}.")
    if output.exists() and source.exists() and output.samefile(source):
        raise SetupError(f"The output {output} is the input. Choose another name.")
    require_writable(output)


def _status(result: Outcome | None) -> str:
    if result is None or result.get("cut_short"):
        return "unfinished"
    if result["stop_reason"] == "error":
        return "failed"
    if result["approved"]:
        return "approved"
    return "single_pass" if result["stop_reason"] == "single_pass" else "unapproved"


async def work_through(
    plan: Plan, output: Path, solve: Solve, cost: Cost | None, at_once: int, progress: Progress
) -> Summary:
    budget, concurrency = plan.budget, plan.concurrency or at_once
    to_run = {"unfinished", "failed", "unapproved"} if plan.redo else {"unfinished", "failed"}
    with open_journal(output) as journal:
        for digest, row, given in plan.rows():
            journal.plan(digest, row._asdict(), given)

        def unfinished() -> Iterator[tuple[str, int, dict[str, Any], Outcome | None]]:
            for key, attempt, row, given, result in journal.rows():
                if not row["error"] and _status(result) in to_run:
                    yield key, attempt + 1, plan.complete(given), result

        total, queue, purse = sum(1 for _ in unfinished()), unfinished(), BatchBudget(budget)
        used: dict[str, Any] = {"ran": 0, **dict.fromkeys(USAGE, 0)}

        async def worker(place: int) -> None:
            await asyncio.sleep(place * min(STAGGER, 1 / concurrency))
            for key, attempt, given, before in queue:
                worst = plan.worst_case(given, cost) if budget else {}
                if (share := await purse.borrow(worst)) is None:
                    return
                result = await solve(f"{journal.id}-{key}-{attempt}", given, share)
                tighter = any(share[name] != plan.settings.limits.get(name) for name in share)
                if result["stop_reason"] == "budget" and tighter:
                    result["cut_short"] = True  # by the batch's budget, so the next run does it
                    purse.empty |= any(share[name] < worst[name] for name in share)
                await purse.repay(share, spent(result))
                if before and before["draft"] and not result["draft"]:
                    result |= {name: before[name] for name in ("draft", "critique", "iterations")}
                journal.save(key, attempt, result)
                used["ran"] += 1
                for name in USAGE:
                    amounts = used[name], result[name]
                    used[name] = None if None in amounts else sum(amounts)
                progress(used["ran"], total, used["cost_usd"])
                if result["fatal"]:
                    raise ReflectionError(f"The batch was stopped. {result['error']}")

        progress(0, total, 0)
        workers = [asyncio.create_task(worker(n)) for n in range(min(concurrency, total))]
        try:
            try:
                await asyncio.gather(*workers)
            finally:
                for task in workers:
                    task.cancel()
                counts = _write(plan, journal)
        except (OSError, sqlite3.Error) as error:
            raise ReflectionError(
                f"Cannot write {output}: {error}. Finished rows are kept; make room and run again."
            ) from None
    return {**counts, **used, "out_of_budget": purse.empty}


def _write(plan: Plan, journal: Journal) -> Summary:
    counts: Counter[str] = Counter()
    errors: list[str] = []

    def lines() -> Iterator[list[Any]]:
        for _, _, row, _, result in journal.rows():
            if row["error"]:
                result = failure(row["error"])
            elif result and result["error"]:
                result["error"] = f"Row {row['number']}: {result['error']}"
            counts[status := _status(result)] += 1
            if result and status == "failed" and len(errors) < 5:
                errors.append(result["error"])
            result = result or {"approved": False, "error": "Not run yet."}
            yield [*map(row["values"].get, plan.table.columns), *map(result.get, RESULTS)]

    with replacing(journal.output) as partial:
        write_rows(partial, journal.output.suffix.lower(), header(plan.table.columns), lines())
        journal.require_own_output()
        journal.vouch_for(partial)
    return {"rows": counts.total(), **{name: counts[name] for name in STATUSES}, "errors": errors}
