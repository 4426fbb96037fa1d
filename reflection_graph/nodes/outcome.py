"""The result of a run, from its rounds."""

import json
import logging
from collections.abc import Callable
from typing import Any

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from reflection_graph import policy
from reflection_graph.concurrency import in_thread
from reflection_graph.judging import selftests
from reflection_graph.research.citations import mark_cited
from reflection_graph.run import Run
from reflection_graph.situation import checks_of
from reflection_graph.state import Round, State, StopReason, Update

logger = logging.getLogger("reflection_graph")


async def outcome(state: State, run: Run, rounds: list[Round], stop: StopReason | None) -> Update:
    """The result as it stands. It has no stop reason while a person is yet to review it."""
    top = policy.best(rounds)
    pauses = policy.needs_review(rounds, stop, run.settings.review)
    approved = top["approved"] and not pauses
    suspect_tests = selftests.doubtful_tests(rounds)
    if not top["approved"]:
        suspect_tests += policy.always_failing(rounds, "checks")
    query_results = [check["query_rows"] for check in top["checks"] if "query_rows" in check]
    update: Update = {
        "draft": top["draft"],
        "critique": top["critique"],
        "rounds": rounds,
        "approved": approved,
        "approved_by": policy.approvers(top) if approved else [],
        "stop_reason": None if pauses else stop,
        "reviewing": pauses,
        "query_rows": query_results[0] if query_results else [],
        "doubts": policy.doubts(top),
        "suspect_tests": suspect_tests,
    }
    if state["sources"]:
        update["sources"] = mark_cited(state["sources"], top["draft"])
    if update["stop_reason"] is None:
        return update
    return await finish(state, run, update)


async def finish(state: State, run: Run, update: Update) -> Update:
    """Complete the last update of a run with `parsed`, and announce the stop."""
    approved = update.get("approved", False)
    parse = _parser(state, run) if approved else None
    draft = update.get("draft", state["draft"])
    parsed = await in_thread(_storable_value, parse, draft) if parse else None
    doubts = update.get("doubts", state.get("doubts", []))
    facts = {"approved": approved, "draft": draft, "doubts": doubts}
    run.emit("stop", state, stop_reason=update["stop_reason"], **facts)
    return update | {"parsed": parsed}


def _parser(state: State, run: Run) -> Callable[[str], Any] | None:
    """How the checks parse a draft. A type's parser beats plain JSON, as it also converts values."""
    parsers = [check.parse for check in checks_of(state, run.settings) if check.parse]
    typed = [parse for parse in parsers if parse is not json.loads]
    return next(iter(typed or parsers), None)


def _storable_value(parse: Callable[[str], Any], draft: str) -> Any:
    """The draft's value, or None if a checkpointer or a strict reader would refuse it.

    JSON allows more than those do, such as the number 1e999, or half of a surrogate pair.
    """
    try:
        value = parse(draft)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        JsonPlusSerializer().dumps_typed(value)
    except (TypeError, ValueError, RecursionError) as error:
        logger.warning("The draft's value cannot be stored (%s), so `parsed` is null.", error)
        return None
    return value
