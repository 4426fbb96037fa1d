"""A batch on many machines. Tasks, text checks and limits pass through Temporal; nothing else."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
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

from reflection_graph.batch.plan import Plan
from reflection_graph.batch.rows import Outcome, failure, solve
from reflection_graph.batch.runner import Progress, Summary, require_output, work_through
from reflection_graph.batch.workflow import ACTIVITY, HEARTBEAT_TIMEOUT, RowWorkflow
from reflection_graph.checks import is_trusted
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.graph import Graph, assemble
from reflection_graph.models.faults import scrubbed
from reflection_graph.models.prices import named_cost
from reflection_graph.run import Run
from reflection_graph.settings import Context, Setup
from reflection_graph.state import FORMAT, no_usage, require_format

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


def require_portable(setup: Setup) -> None:
    own = {
        "checks that read files or run code": any(is_trusted(c.name) for c in setup.checks),
        "--sources": setup.retrieve,
        "--self-tests": setup.self_tests,
        "--rate": setup.rate_limiter,
        "--temperature": setup.temperature is not None,
        "--max-output-tokens": setup.max_output_tokens,
    }
    if given := [name for name, value in own.items() if value]:
        raise SetupError(f"With --temporal, give {given[0]} to `reflection-graph worker` instead.")


async def submit(
    plan: Plan,
    output: Path,
    address: str,
    queue: str,
    *,
    concurrency: int | None,
    budget: Mapping[str, float],
    redo: bool,
    progress: Progress | None = None,
) -> Summary:
    setup = plan.setup
    require_portable(setup)
    require_output(plan.source, output)
    cost = named_cost(str(setup.model), False, setup.price)
    if "max_cost" in budget and cost is None and "max_cost" not in setup.limits:
        raise SetupError("A dollar budget with --temporal needs --max-cost, --price or a known -m.")
    client = await connect(address)

    async def one(name: str, given: dict[str, Any], share: dict[str, Any]) -> Outcome:
        given = given | {
            "checks": [*(check.name for check in setup.checks), *given.get("checks", [])],
            "criteria": [*setup.criteria, *given.get("criteria", [])],
            "kind": given.get("kind") or setup.kind,
        }
        context = setup.resolve({}, None) | share
        job = {"format": FORMAT, "input": given, "context": context, "derive": setup.derive_checks}
        if _too_large(job):
            return failure(f"With its documents it is over {PAYLOAD_BYTES:,} bytes. Shorten it.")
        try:
            # The id names the row and its attempt, so a new client finds what an old one started.
            with suppress(WorkflowAlreadyStartedError):
                await client.start_workflow(
                    RowWorkflow.run,
                    job,
                    id=name,
                    task_queue=queue,
                    id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
                )
            outcome: Outcome = await client.get_workflow_handle(name).result()
        except WorkflowFailureError as error:
            return failure(f"No worker could finish it: {error.cause.__cause__ or error.cause}")
        except RPCError as error:
            raise ReflectionError(
                f"Temporal failed: {error}. Run the same command to go on."
            ) from None
        return outcome

    return await work_through(
        plan,
        output,
        one,
        concurrency=concurrency or IN_FLIGHT,
        budget=budget,
        cost=cost,
        redo=redo,
        progress=progress,
    )


async def serve(
    setup: Setup,
    address: str,
    queue: str,
    concurrency: int,
    documents: list[str],
    store: BaseStore | None,
) -> None:
    """Take rows until cancelled. A row may tighten the worker's budgets, never loosen them."""
    client = await connect(address)
    await Run(setup, setup.resolve({}, None), no_usage()).load_models()

    @cache
    def graph(derive: bool) -> Graph:
        return assemble(replace(setup, derive_checks=True) if derive else setup, store=store)

    @activity.defn(name=ACTIVITY)
    async def run_row(job: dict[str, Any]) -> dict[str, Any]:
        caps = {name: most for name, most in setup.limits.items() if name != "max_iters"}
        context = job["context"] | {k: min(v, job["context"].get(k, v)) for k, v in caps.items()}
        try:
            require_format(job["format"], "The row")
            setup.resolve({}, Context(**context))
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
            return outcome | {
                k: failure(message)[k]
                for k in ("draft", "critique", "approved", "stop_reason", "error")
            }
        return outcome

    await Worker(
        client,
        task_queue=queue,
        workflows=[RowWorkflow],
        activities=[run_row],
        max_concurrent_activities=concurrency,
        max_cached_workflows=0,  # no row stays bound to a worker that may die
    ).run()
