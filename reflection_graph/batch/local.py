"""A batch on this machine."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from langchain_core.rate_limiters import InMemoryRateLimiter
from langgraph.store.base import BaseStore

from reflection_graph.batch.plan import Plan
from reflection_graph.batch.rows import Outcome, solve
from reflection_graph.batch.runner import Progress, Summary, require_output, work_through
from reflection_graph.concurrency import run_sync
from reflection_graph.errors import SetupError
from reflection_graph.graph import assemble
from reflection_graph.models import default_spec, is_local
from reflection_graph.models.server import setting
from reflection_graph.run import Run
from reflection_graph.settings import Setup, given, texts
from reflection_graph.state import no_usage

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


def usual_concurrency(setup: Setup) -> int:
    spec = setup.model or default_spec()
    return setting("SLOTS", 1) if isinstance(spec, str) and is_local(spec) else CONCURRENCY


async def run_locally(
    plan: Plan,
    output: Path,
    *,
    concurrency: int | None,
    budget: Mapping[str, float],
    redo: bool,
    store: BaseStore | None = None,
    progress: Progress | None = None,
) -> Summary:
    require_output(plan.source, output)
    if concurrency is not None and concurrency < 1:
        raise SetupError("concurrency must be 1 or more.")
    _ = plan.table  # a bad file is refused before a model is loaded
    setup, graph = plan.setup, assemble(plan.setup, store=store)
    settings = setup.resolve({}, None) | dict(budget)
    await Run(setup, settings, no_usage()).load_models()
    costs = [(await setup.load(role, settings))[1] for role in ("model", "critic")]

    async def one(_: str, row: dict[str, Any], share: dict[str, Any]) -> Outcome:
        return await solve(graph, row, share or None)

    return await work_through(
        plan,
        output,
        one,
        concurrency=concurrency or usual_concurrency(setup),
        budget=budget,
        cost=lambda read, written: max(cost(read, written) if cost else 0 for cost in costs),
        redo=redo,
        progress=progress,
    )


def run_batch(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    template: str | None = None,
    sheet: str | None = None,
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
    options.setdefault("rate_limiter", limiter(rate))
    setup = Setup.of(**options)
    plan = Plan(Path(source), setup, template, sheet, limit, texts("documents", documents))
    budget = batch_budget(batch_max_calls, batch_max_tokens, batch_max_cost)
    return run_sync(
        run_locally(
            plan,
            Path(output),
            concurrency=concurrency,
            budget=budget,
            redo=redo_unapproved,
            store=store,
        )
    )
