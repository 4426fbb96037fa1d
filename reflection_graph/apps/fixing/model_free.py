"""Settle a file by its checks alone, with the review that round 0 of the graph would give it.

Nothing here imports LangGraph or LangChain, which take longer to load than most checks take to run.
"""

import asyncio
import time
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from reflection_graph import policy, views
from reflection_graph.checks.base import Check, CheckInput
from reflection_graph.checks.running import Checking
from reflection_graph.errors import ReflectionError, SetupError
from reflection_graph.review import review
from reflection_graph.state import Round, blank_result, new_round, own_draft

BLOCKING_CHARS = 200_000  # a shorter file is checked before a thread would have paid off
# Any of these arguments brings in a model, even for a file that passes its checks.
_CALL_FOR_A_MODEL = ("criteria", "documents", "sources", "revise", "derive_checks", "self_tests")


def checks_decide_alone(arguments: Mapping[str, Any], checks: Sequence[Check]) -> bool:
    """Whether a file that has no task is done if it passes these checks as it stands."""
    # A check that was not built from a spec is the user's own function, which may ask a model.
    may_ask_a_model = any(check.needs_judge or not check.spec for check in checks)
    has_other_demands = any(arguments.get(name) for name in _CALL_FOR_A_MODEL)
    return bool(checks) and not may_ask_a_model and not has_other_demands


async def settle(
    checks: Sequence[Check],
    subject: CheckInput,
    arguments: Mapping[str, Any],
    no_model: SetupError | None = None,
) -> dict[str, Any] | None:
    """The run's result, or None if a fault remains for a model to cure once the checks' fixes are made.

    If there is `no_model`, those fixes are the result, provided that there are any.
    """
    started = time.monotonic()
    checking = Checking(checks, subject, may_block=len(subject.draft) < BLOCKING_CHARS)
    try:
        async with asyncio.timeout(arguments.get("timeout")):
            draft, fixes, removed = await checking.corrected(subject.draft)
            reviewed = await review(draft, [checking.reviewers])
    except (ReflectionError, TimeoutError):
        return None  # the graph meets the same, and says so in its result
    stop = policy.settled(reviewed.verdict)
    if no_model and fixes:
        stop = "error"
    if reviewed.error or not stop:
        return None
    as_given = new_round(own_draft(0, "initial", draft))
    round_: Round = {**as_given, "findings": reviewed.findings, "fixes": fixes, "removed": removed}
    views.log_round(round_, uuid.uuid4().hex, stop)
    result = blank_result(subject.task)
    result["rounds"] = [views.of_round(round_)]
    result["stop_reason"] = stop
    result["error"] = str(no_model) if no_model else None
    if stop == "approved":
        result["parsed"] = views.parsed(draft, [check.parse for check in checks if check.parse])
    result["usage"]["seconds"] = round(time.monotonic() - started, 4)
    if arguments.get("escalate_to"):
        result["usage"]["strong_tokens"] = 0
    return {**result, **views.of_best(draft, reviewed.verdict)}
