"""Run a batch on many machines. Only tasks, text checks and plain values pass through Temporal."""

import asyncio
import json
from contextlib import suppress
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

from reflection_graph.apps.batch.budget import Amounts
from reflection_graph.apps.batch.definition import Batch
from reflection_graph.apps.batch.output import USAGE_COLUMNS
from reflection_graph.apps.batch.rows import Outcome, build_failure, run_row
from reflection_graph.apps.batch.runner import (
    Progress,
    Summary,
    require_valid_output,
    run_pending_rows,
)
from reflection_graph.apps.batch.workflow import ACTIVITY, HEARTBEAT_TIMEOUT, RowWorkflow
from reflection_graph.documents.limits import FORMAT, require_format
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.graph import Graph, assemble
from reflection_graph.models.faults import format_error
from reflection_graph.models.prices import find_cost_function
from reflection_graph.run import Run
from reflection_graph.settings.declaration import DECLARATIONS, LIMITS
from reflection_graph.settings.resolved import Context, Settings
from reflection_graph.state import CACHE_COUNTS

MAX_PAYLOAD_BYTES = 1_500_000  # Temporal refuses 2 MB.
DEFAULT_ROWS_IN_FLIGHT = 100
HEARTBEAT_SECONDS = HEARTBEAT_TIMEOUT.seconds / 5

Job = dict[str, Any]  # one row, as it is sent to a worker
# Where the client has changed one of these, its value replaces the worker's own.
_OVERRIDING_SETTINGS = ("max_change_ratio", "reasoning_effort")
# These travel with each row.
_ACCEPTED_SETTINGS = {"model", "critic", "checks", "criteria", "kind", "derive_checks"}
_ACCEPTED_SETTINGS |= {*LIMITS, *_OVERRIDING_SETTINGS}


async def connect(address: str) -> Client:
    """Connect with the TLS, API key and namespace of the SDK's TEMPORAL_* variables and profiles."""
    try:
        config = ClientConfig.load_client_connect_config()
        config["target_host"] = address
        return await Client.connect(**config)
    except (RuntimeError, ValueError) as error:
        raise SetupError(
            f"Cannot reach Temporal at {address}: {format_error(error)}. Check the address, and start "
            "a server with `temporal server start-dev` if there is none."
        ) from None


def require_portable(settings: Settings) -> None:
    """Refuse the settings that only a worker can hold, rather than drop them in silence."""
    refused = []
    if any(check.trusted for check in settings.checks):
        refused.append("checks that read files or run code")
    for name in settings.changed:
        if name not in _ACCEPTED_SETTINGS:
            refused.append("--" + name.replace("_", "-") if DECLARATIONS[name].flag else name)
    if settings.rate_limiter:
        refused.append("--rate")
    if refused:
        raise SetupError(
            f"With --temporal, give {refused[0]} to `reflection-graph worker` instead, also if "
            "it comes from a configuration file."
        )


async def submit(
    batch: Batch, output: Path, address: str, queue: str, progress: Progress
) -> Summary:
    """Hand the pending rows of a batch to the workers on `queue`, and write its output."""
    settings = batch.settings
    require_portable(settings)
    require_valid_output(batch.source, output)
    cost = find_cost_function(str(settings.model), False, settings.price)
    can_bound_row_cost = cost is not None or "max_cost" in settings.limits
    if "max_cost" in batch.budget and not can_bound_row_cost:
        raise SetupError("A dollar budget with --temporal needs --max-cost, --price or a known -m.")
    client = await connect(address)

    async def run_on_worker(attempt_id: str, row_input: dict[str, Any], share: Amounts) -> Outcome:
        job = _build_job(settings, row_input, share)
        return await _run_workflow(client, queue, attempt_id, job)

    concurrency = batch.concurrency or DEFAULT_ROWS_IN_FLIGHT
    return await run_pending_rows(batch, output, run_on_worker, cost, concurrency, progress)


def _build_job(settings: Settings, row_input: dict[str, Any], share: Amounts) -> Job:
    """Pack a row together with the batch's settings, which the worker does not have."""
    shared_specs = [check.spec for check in settings.checks]
    job_input = row_input | {
        "checks": [*shared_specs, *row_input.get("checks", [])],
        "criteria": [*settings.criteria, *row_input.get("criteria", [])],
        "kind": row_input.get("kind") or settings.kind,
    }
    changed = settings.changed
    return {
        "format": FORMAT,
        "input": job_input,
        "context": settings.stored | share,
        "derive": settings.derive_checks,
        "settings": {name: changed[name] for name in _OVERRIDING_SETTINGS if name in changed},
    }


async def _run_workflow(client: Client, queue: str, attempt_id: str, job: Job) -> Outcome:
    """Start a job's workflow, unless an earlier client did, and wait for its outcome."""
    if _is_too_large(job):
        return build_failure(
            f"With its documents it is over {MAX_PAYLOAD_BYTES:,} bytes. Shorten it."
        )
    try:
        # The id names the row and its attempt, so a new client finds what an old one started.
        with suppress(WorkflowAlreadyStartedError):
            await client.start_workflow(
                RowWorkflow.run,
                job,
                id=attempt_id,
                task_queue=queue,
                id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            )
        outcome: Outcome = await client.get_workflow_handle(attempt_id).result()
    except WorkflowFailureError as error:
        return build_failure(f"No worker could finish it: {error.cause.__cause__ or error.cause}")
    except RPCError as error:
        raise ReflectionError(f"Temporal failed: {error}. The same command goes on.") from None
    return outcome


async def serve(
    settings: Settings,
    address: str,
    queue: str,
    concurrency: int,
    documents: list[str],
    store: BaseStore | None,
) -> None:
    """Be a worker: run the rows on `queue` until cancelled, with `documents` added to each."""
    client = await connect(address)
    await Run(settings).load_models()

    @cache
    def get_graph(*, derive_checks: bool, **overrides: Any) -> Graph:
        Settings.of(**overrides)  # This refuses a value that the setting does not take.
        job_settings = settings.with_overrides(derive_checks=derive_checks, **overrides)
        return assemble(job_settings, store=store)

    @activity.defn(name=ACTIVITY)
    async def run_job(job: Job) -> Outcome:
        context = _cap_budgets(job["context"], settings)
        # A client of an earlier release sends no settings.
        sent = job.get("settings", {})
        overrides = {name: sent[name] for name in _OVERRIDING_SETTINGS if name in sent}
        try:
            require_format(job["format"], "The row")
            settings.overrides(Context(**context))  # This refuses a model that is not allowed here.
            derive_checks = bool(job["derive"]) or settings.derive_checks
            graph = get_graph(derive_checks=derive_checks, **overrides)
        except SetupError as error:
            return build_failure(str(error)) | {"fatal": True}
        row_input = job["input"] | {"documents": [*documents, *job["input"]["documents"]]}
        outcome = await _run_with_heartbeats(graph, row_input, context)
        return _fit_into_payload(outcome)

    await Worker(
        client,
        task_queue=queue,
        workflows=[RowWorkflow],
        activities=[run_job],
        max_concurrent_activities=concurrency,
        max_cached_workflows=0,  # No row may stay bound to a worker, because that may die.
    ).run()


def _cap_budgets(context: dict[str, Any], worker_settings: Settings) -> dict[str, Any]:
    """Return a job's context within the worker's budgets, which a job may tighten but not loosen."""
    capped = dict(context)
    for name, worker_limit in worker_settings.limits.items():
        if name != "max_iters":
            capped[name] = min(worker_limit, context.get(name, worker_limit))
    return capped


async def _run_with_heartbeats(
    graph: Graph, row_input: dict[str, Any], context: dict[str, Any]
) -> Outcome:
    """Run a row, and meanwhile keep telling Temporal that this worker is alive."""
    task = asyncio.create_task(run_row(graph, row_input, context))
    try:
        while True:
            done, _ = await asyncio.wait([task], timeout=HEARTBEAT_SECONDS)
            if done:
                return task.result()
            activity.heartbeat()
    finally:
        task.cancel()


def _fit_into_payload(outcome: Outcome) -> Outcome:
    """Replace an outcome that is too large to send with a failure that keeps its usage."""
    if not _is_too_large(outcome):
        return outcome
    message = f"Its result is over {MAX_PAYLOAD_BYTES:,} bytes. Run it without --temporal."
    kept = ("iterations", *USAGE_COLUMNS, *CACHE_COUNTS)
    return build_failure(message) | {key: outcome[key] for key in kept}


def _is_too_large(payload: dict[str, Any]) -> bool:
    return len(json.dumps(payload)) > MAX_PAYLOAD_BYTES
