"""A batch on this machine."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from langchain_core.rate_limiters import InMemoryRateLimiter
from langgraph.store.base import BaseStore

from reflection_graph.batch.plan import Plan, open_rows
from reflection_graph.batch.rows import Outcome, solve
from reflection_graph.batch.runner import Progress, Summary, require_output, work_through
from reflection_graph.concurrency import run_sync
from reflection_graph.configuration import configured
from reflection_graph.errors import SetupError
from reflection_graph.graph import assemble
from reflection_graph.io.files import known_encoding
from reflection_graph.models.clients import default_spec, is_local
from reflection_graph.models.local.server import setting
from reflection_graph.run import Run
from reflection_graph.settings import Settings, given
from reflection_graph.state import texts

CONCURRENCY = 8


def limiter(per_minute: float | None) -> InMemoryRateLimiter | None:
    if per_minute is None:
        return None
    if not per_minute > 0:
        raise SetupError("The rate must be above 0 calls a minute.")
    return InMemoryRateLimiter(
        requests_per_second=per_minute / 60, check_every_n_seconds=min(0.02, 6 / per_minute)
    )


def batch_budget(calls: int | None, tokens: int | None, dollars: float | None) -> dict[str, float]:
    return given({"max_calls": calls, "max_total_tokens": tokens, "max_cost": dollars})


def usual_concurrency(settings: Settings) -> int:
    writers = settings.model or default_spec(), settings.escalate_to
    embedded = any(isinstance(spec, str) and is_local(spec) for spec in writers)
    return setting("SLOTS", 1) if embedded else CONCURRENCY


async def run_locally(plan: Plan, output: Path, store: BaseStore | None, show: Progress) -> Summary:
    require_output(plan.source, output)
    if plan.concurrency is not None and plan.concurrency < 1:
        raise SetupError("concurrency must be 1 or more.")
    settings, graph = plan.settings, assemble(plan.settings, store=store)
    run = await Run(settings.with_overrides(**plan.budget)).load_models()

    async def one(_: str, row: dict[str, Any], share: dict[str, Any]) -> Outcome:
        return await solve(graph, row, share or None)

    def dearest(read: int, written: int) -> float:
        models = filter(None, [*run.models.values(), run.strong])
        return max(cost(read, written) if cost else 0 for _, cost in models)

    return await work_through(plan, output, one, dearest, usual_concurrency(settings), show)


def run_batch(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    template: str | None = None,
    document_template: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    limit: int | None = None,
    documents: Sequence[str] = (),
    concurrency: int | None = None,
    rate: float | None = None,
    batch_max_calls: int | None = None,
    batch_max_tokens: int | None = None,
    batch_max_cost: float | None = None,
    redo_unapproved: bool = False,
    store: BaseStore | None = None,
    **options: Any,
) -> Summary:
    """Run every row of `source`, write `output`, and return counts and usage.

    `options` are those of `build_graph`, and hold for each row. The same call resumes.
    """
    if options.get("review"):
        raise SetupError("A batch cannot pause for review. Review its output instead.")
    options = configured(options | {"documents": documents}, without=["review"])
    options.setdefault("rate_limiter", limiter(rate))
    shared = texts("documents", options.pop("documents", None))
    reading = template, document_template, sheet, known_encoding(encoding)
    rows = open_rows(Path(source), *reading, options)
    settings = Settings.of(**options)
    budget = batch_budget(batch_max_calls, batch_max_tokens, batch_max_cost)
    plan = Plan(Path(source), settings, shared, budget, redo_unapproved, *rows, limit, concurrency)
    return run_sync(run_locally(plan, Path(output), store, lambda *progress: None))
