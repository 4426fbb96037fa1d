"""A batch on many machines. Tasks, text checks and limits pass through Temporal; nothing else."""

import asyncio
import json
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from langgraph.store.base import BaseStore
from temporalio import activity
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.envconfig import ClientConfig
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError
from temporalio.worker import Worker

from reflection_graph.batch.output import USAGE
from reflection_graph.batch.plan import Plan
from reflection_graph.batch.rows import Outcome, failure, solve
from reflection_graph.batch.runner import Progress, Summary, require_output, work_through
from reflection_graph.batch.workflow import ACTIVITY, HEARTBEAT_TIMEOUT, RowWorkflow
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.graph import Graph, assemble
from reflection_graph.models.faults import scrubbed
from reflection_graph.models.prices import named_cost
from reflection_graph.prompts import Prompts
from reflection_graph.run import Run
from reflection_graph.settings import Context, Settings
from reflection_graph.state import FORMAT, THRESHOLD, require_format

PAYLOAD_BYTES = 1_500_000  # Temporal refuses 2 MB
IN_FLIGHT = 100


async def connect(address: str) -> Client:
    """TLS, API key and namespace come from the SDK's own TEMPORAL_* variables and profiles."""
    try:
        config = ClientConfig.load_client_connect_config()
        config["target_host"] = address
        return await Client.connect(**config)
    except (RuntimeError, ValueError) as error:
        raise SetupError(
            f"Cannot reach Temporal at {address}: {scrubbed(error)}. Check the address, and start "
            "a server with `temporal server start-dev` if there is none."
        ) from None


def _too_large(payload: dict[str, Any]) -> bool:
    return len(json.dumps(payload)) > PAYLOAD_BYTES


def require_portable(settings: Settings) -> None:
    own = {
        "checks that read files or run code": any(c.trusted for c in settings.checks),
        "--escalate-to": settings.escalate_to,
        "prompts": settings.prompts != Prompts(),
        "--sources": settings.retrieve,
        "--self-tests": settings.self_tests,
        "--small-model": settings.small_model is not None,
        "--revise": settings.revise,
        "--threshold": settings.threshold != THRESHOLD,
        "--rate": settings.rate_limiter,
        "--temperature": settings.temperature is not None,
        "--max-output-tokens": settings.max_output_tokens,
    }
    if given := [name for name, value in own.items() if value]:
        raise SetupError(
            f"With --temporal, give {given[0]} to `reflection-graph worker` instead, also if "
            "it comes from a configuration file."
        )


async def submit(plan: Plan, output: Path, address: str, queue: str, show: Progress) -> Summary:
    settings, budget = plan.settings, plan.budget
    require_portable(settings)
    require_output(plan.source, output)
    cost = named_cost(str(settings.model), False, settings.price)
    if "max_cost" in budget and cost is None and "max_cost" not in settings.limits:
        raise SetupError("A dollar budget with --temporal needs --max-cost, --price or a known -m.")
    client, once = await connect(address), WorkflowIDReusePolicy.REJECT_DUPLICATE
    start = partial(client.start_workflow, task_queue=queue, id_reuse_policy=once)

    async def one(name: str, given: dict[str, Any], share: dict[str, Any]) -> Outcome:
        given = given | {
            "checks": [*(check.name for check in settings.checks), *given.get("checks", [])],
            "criteria": [*settings.criteria, *given.get("criteria", [])],
            "kind": given.get("kind") or settings.kind,
        }
        context, derive = settings.stored | share, settings.derive_checks
        job = {"format": FORMAT, "input": given, "context": context, "derive": derive}
        if _too_large(job):
            return failure(f"With its documents it is over {PAYLOAD_BYTES:,} bytes. Shorten it.")
        try:
            # The id names the row and its attempt, so a new client finds what an old one started.
            with suppress(WorkflowAlreadyStartedError):
                await start(RowWorkflow.run, job, id=name)
            outcome: Outcome = await client.get_workflow_handle(name).result()
        except WorkflowFailureError as error:
            return failure(f"No worker could finish it: {error.cause.__cause__ or error.cause}")
        except RPCError as error:
            raise ReflectionError(f"Temporal failed: {error}. The same command goes on.") from None
        return outcome

    return await work_through(plan, output, one, cost, IN_FLIGHT, show)


async def serve(
    settings: Settings,
    address: str,
    queue: str,
    concurrency: int,
    documents: list[str],
    store: BaseStore | None,
) -> None:
    """Take rows until cancelled. A row may tighten the worker's budgets, never loosen them."""
    client = await connect(address)
    await Run(settings).load_models()

    @cache
    def graph(derive: bool) -> Graph:
        return assemble(
            settings.with_overrides(derive_checks=derive or settings.derive_checks), store=store
        )

    @activity.defn(name=ACTIVITY)
    async def run_row(job: dict[str, Any]) -> dict[str, Any]:
        caps = {name: most for name, most in settings.limits.items() if name != "max_iters"}
        context = job["context"] | {k: min(v, job["context"].get(k, v)) for k, v in caps.items()}
        try:
            require_format(job["format"], "The row")
            settings.overrides(Context(**context))
        except SetupError as error:
            return failure(str(error)) | {"fatal": True}
        given = job["input"] | {"documents": [*documents, *job["input"]["documents"]]}
        work = asyncio.create_task(solve(graph(bool(job["derive"])), given, context))
        try:
            while not (await asyncio.wait([work], timeout=HEARTBEAT_TIMEOUT.seconds / 5))[0]:
                activity.heartbeat()
        finally:
            work.cancel()
        outcome = work.result()
        if _too_large(outcome):
            message = f"Its result is over {PAYLOAD_BYTES:,} bytes. Run it without --temporal."
            return failure(message) | {key: outcome[key] for key in ("iterations", *USAGE)}
        return outcome

    await Worker(
        client,
        task_queue=queue,
        workflows=[RowWorkflow],
        activities=[run_row],
        max_concurrent_activities=concurrency,
        max_cached_workflows=0,  # no row stays bound to a worker that may die
    ).run()
