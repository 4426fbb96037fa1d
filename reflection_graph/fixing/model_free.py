"""Settle a file by its checks alone, as round 0 of the graph would.

Nothing here imports LangGraph or LangChain, which take longer to load than most checks take to
run. A test holds the result to that of the graph.
"""

import asyncio
import json
import logging
import os
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from reflection_graph import policy
from reflection_graph.checks.base import Check, CheckInput
from reflection_graph.checks.running import run_with_fixes, to_record
from reflection_graph.errors import ReflectionError
from reflection_graph.state import FORMAT, Attempt, Result, Round, no_usage, unjudged_round

# Any of these arguments brings in a model, even for a file that passes its checks.
_CALL_FOR_A_MODEL = ("criteria", "documents", "sources", "revise", "derive_checks", "self_tests")
logger = logging.getLogger("reflection_graph")


def checks_decide_alone(arguments: Mapping[str, Any], checks: Sequence[Check]) -> bool:
    """Whether a file that has no task is done once it passes these checks."""
    # A check that was not built from a spec is the user's own function, which may ask a model.
    may_ask_a_model = any(check.needs_judge or not check.spec for check in checks)
    has_other_demands = any(arguments.get(name) for name in _CALL_FOR_A_MODEL)
    return bool(checks) and not may_ask_a_model and not has_other_demands


def with_memory(check: Check) -> Check:
    """The check, made to run only once on each draft if it is costly. An error is kept too."""
    if check.quick:
        return check
    outcomes: dict[object, Any] = {}

    def run(subject: CheckInput) -> Any:
        key = (subject.draft, subject.file)
        if key not in outcomes:
            try:
                outcomes[key] = check.run(subject)
            except ReflectionError as error:
                outcomes[key] = error
        if isinstance(outcomes[key], ReflectionError):
            raise outcomes[key]
        return outcomes[key]

    return replace(check, run=run)


async def settle(
    checks: Sequence[Check], subject: CheckInput, arguments: Mapping[str, Any]
) -> dict[str, Any] | None:
    """The run's result, or None if a fault remains for a model to cure once the checks' fixes are made."""
    started = time.monotonic()
    try:
        async with asyncio.timeout(arguments.get("timeout")):
            fixed, fixes, results = await run_with_fixes(checks, subject)
    except (ReflectionError, TimeoutError):
        return None  # the graph meets the same, and says so in its result
    attempt = Attempt(round=0, action="initial", draft=fixed.text, flaw=None)
    round_ = unjudged_round(attempt)
    round_["checks"] = list(map(to_record, checks, results))
    round_["approved"] = bool(policy.passing_sources(round_)) and not policy.failed_checks(round_)
    is_left_to_the_user = bool(policy.protected_checks(round_)) and not policy.problems(round_)
    if not (round_["approved"] or is_left_to_the_user):
        return None
    round_["removed"] = list(fixed.removed)
    round_["fixes"] = fixes

    result = _build_result(policy.with_critique(round_), subject.task, checks)
    result["usage"]["seconds"] = round(time.monotonic() - started, 4)
    if arguments.get("escalate_to"):
        result["usage"]["strong_tokens"] = 0
    _log(round_, result["stop_reason"])
    return dict(result)


def _build_result(round_: Round, task: str, checks: Sequence[Check]) -> Result:
    approved = round_["approved"]
    query_results = [check["query_rows"] for check in round_["checks"] if "query_rows" in check]
    return Result(
        format=FORMAT,
        task=task,
        draft=round_["draft"],
        critique=round_["critique"],
        iterations=0,
        approved=approved,
        approved_by=policy.approvers(round_),
        stop_reason="approved" if approved else "protected",
        rounds=[round_],
        usage=no_usage(),
        lessons=[],
        error=None,
        derived_checks=[],
        derived_from={},
        query_rows=query_results[0] if query_results else [],
        doubts=[],
        parsed=_parse(round_["draft"], checks) if approved else None,
        skipped=None,
        suspect_tests=[],
        sources=[],
        research=[],
    )


def _parse(draft: str, checks: Sequence[Check]) -> Any:
    """The value of a JSON draft, or None if strict JSON cannot hold it, as with 1e999."""
    parsers = [check.parse for check in checks if check.parse]
    if not parsers:
        return None
    try:
        value = parsers[0](draft)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except (ValueError, RecursionError):
        return None
    return value


def _log(round_: Round, stop_reason: str | None) -> None:
    failures = len(policy.failed_checks(round_))
    event = {
        "task_id": uuid.uuid4().hex,
        "round": 0,
        "is_satisfactory": round_["approved"],
        "issue_count": failures,
        "critical_issues": failures,
        "action": "initial",
        "stop_reason": stop_reason,
    }
    if os.environ.get("REFLECTION_GRAPH_LOG_DRAFTS") == "1":
        event["draft"] = round_["draft"]
    logger.info("reflection_round", extra=event)
