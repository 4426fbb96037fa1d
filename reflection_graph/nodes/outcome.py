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
    """The result as it stands. It stays open if a person is yet to review it."""
    top = policy.best(rounds)
    pausing = policy.needs_review(rounds, stop, run.settings.review)
    approved = top["approved"] and not pausing
    stubborn = [] if top["approved"] else policy.always_failing(rounds, "checks")
    update: Update = {
        "draft": top["draft"],
        "critique": top["critique"],
        "rounds": rounds,
        "approved": approved,
        "approved_by": policy.approvers(top) if approved else [],
        "stop_reason": None if pausing else stop,
        "reviewing": pausing,
        "query_rows": next((c["query_rows"] for c in top["checks"] if "query_rows" in c), []),
        "suspect_tests": selftests.doubtful(rounds) + stubborn,
    }
    if state["sources"]:
        update["sources"] = mark_cited(state["sources"], top["draft"])
    return await closed(state, run, update) if update["stop_reason"] else update


async def closed(state: State, run: Run, update: Update) -> Update:
    """The last update of a run."""
    approved, checks = update.get("approved", False), checks_of(state, run.settings)
    parsers = [check.parse for check in checks if check.parse and approved]
    parse = next((own for own in parsers if own is not json.loads), json.loads)  # a type says more
    draft = update.get("draft", state["draft"])
    parsed = await in_thread(_storable, parse, draft) if parsers else None
    run.tell("stop", state, stop_reason=update["stop_reason"], approved=approved)
    return update | {"parsed": parsed}


def _storable(parse: Callable[[str], Any], draft: str) -> Any:
    """JSON allows more than a checkpointer or a strict reader takes, such as the number 1e999."""
    try:
        value = parse(draft)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
        JsonPlusSerializer().dumps_typed(value)
    except (TypeError, ValueError, RecursionError) as error:
        logger.warning("The draft's value cannot be stored (%s), so `parsed` is null.", error)
        return None
    return value
