"""Run the arms on each task, and score what they return."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any

from reflection_graph.checks import build_checks
from reflection_graph.checks.base import Check, CheckInput
from reflection_graph.checks.running import run_checks
from reflection_graph.errors import FATAL, ModelError, ReflectionError, SetupError
from reflection_graph.evaluation.alone import situation_of
from reflection_graph.evaluation.arms import ARMS, Trace
from reflection_graph.evaluation.cache import with_cache
from reflection_graph.judging.grounded import with_judge
from reflection_graph.kinds import KINDS
from reflection_graph.kinds.replies import json_objects, strict_object
from reflection_graph.models.base import Request
from reflection_graph.prompts import joined, quoted
from reflection_graph.run import Run
from reflection_graph.settings import Settings
from reflection_graph.state import FORMAT, no_usage

Row = dict[str, Any]
_WINNER = strict_object(winner={"type": "string", "enum": ["A", "B", "tie"]})


@dataclass(frozen=True)
class Case:
    id: str
    given: dict[str, Any]  # the graph's input, without checks
    checks: Sequence[Check] = ()
    hidden: Sequence[Check] = ()
    error: str | None = None  # why the row could not be read


async def _with_judge(
    checks: Sequence[Check], case: Case, settings: Settings, db: Connection
) -> list[Check]:
    """For scoring, which no arm's budget pays for."""
    own, _ = await with_cache(settings, db)
    unbounded = dict.fromkeys(["max_calls", "max_total_tokens", "max_cost", "timeout"])
    run = Run(own.with_overrides(**unbounded, checks=checks, derive_checks=False, self_tests=False))
    now = await situation_of(case.given, run)
    return [with_judge(check, now, run) for check in checks]


async def score(arm: str, case: Case, settings: Settings, db: Connection) -> Row:
    """One arm on one task. A crash counts as unsolved."""
    own, models = await with_cache(settings, db)
    own = own.with_overrides(checks=build_checks([*settings.checks, *case.checks]))
    scorer = case.hidden or own.checks
    trace, curve = Trace([], [], no_usage(), error=case.error), []
    try:
        if not case.error:
            trace = await ARMS[arm](own, case.given)
        task, documents = case.given.get("task", ""), tuple(case.given.get("documents") or ())
        solved = {}
        if not case.error and any(check.needs_judge for check in scorer):
            scorer = await _with_judge(scorer, case, settings, db)
        for draft in {draft for _, draft in trace.answers if draft.strip()}:
            records = await run_checks(scorer, CheckInput(draft, task, documents))
            solved[draft] = all(entry["passed"] for entry in records)
        curve = [(calls, solved.get(draft, False)) for calls, draft in trace.answers]
    except ReflectionError as error:
        if isinstance(error, ModelError) and error.cause in FATAL:
            raise
        trace = trace._replace(error=str(error))
    steps = list(zip(trace.failures, trace.failures[1:], strict=False))
    return {
        "format": FORMAT,
        "id": case.id,
        "arm": arm,
        "scored_by": "hidden" if case.hidden or case.error else "visible" if scorer else None,
        "solved": bool(curve and curve[-1][1] and not trace.error),
        "curve": curve,
        "actions": list(trace.actions),
        "approved_in": trace.approved_in,
        "repeated_errors": sum(len(before & after) for before, after in steps),
        "new_errors": sum(len(after - before) for before, after in steps),
        **trace.usage,
        "seconds": round(trace.usage["seconds"] + sum(m.seconds_saved for m in models), 2),
        "error": trace.error,
        "draft": trace.answers[-1][1] if trace.answers else "",
    }


async def judge(case: Case, ours: str, theirs: str, settings: Settings, db: Connection) -> str:
    """Whether `reflect` wins, ties or loses. The judge is blind, and must agree in both orders."""
    if ours == theirs:
        return "tie"
    own, _ = await with_cache(settings, db)
    run, picks = await Run(own).load_models(), []
    for first, second in ((ours, theirs), (theirs, ours)):
        shown = joined(quoted("task", case.given["task"]), quoted("A", first), quoted("B", second))
        request = Request([("system", own.prompts.judge), ("user", shown)], _WINNER, 0.0)
        try:
            reply = await run.ask(request, "critic")
        except ModelError:
            return "unjudged"
        picks.append(next((str(found.get("winner")) for found in json_objects(reply.text)), ""))
    if not set(picks) <= {"A", "B", "tie"}:
        return "unjudged"
    return {"AB": "win", "BA": "loss"}.get("".join(picks), "tie")


async def evaluate(
    cases: Sequence[Case],
    settings: Settings,
    db: Connection,
    arms: Sequence[str],
    concurrency: int = 1,
    judged: bool | None = None,
    on_task: Callable[[list[Row]], None] = lambda rows: None,
) -> list[Row]:
    """Rows for every task and arm. By default, prose without hidden checks is also judged."""
    if unknown := set(arms) - ARMS.keys():
        raise SetupError(f"Unknown arm {min(unknown)!r}. Choose from: {', '.join(ARMS)}.")
    if "strong" in arms and not settings.escalate_to:
        raise SetupError("The arm strong needs a model. Name it with --escalate-to.")
    await Run(settings).load_models()
    slots = asyncio.Semaphore(concurrency)

    async def one(case: Case) -> list[Row]:
        async with slots:  # the arms take turns, so that the first pays for what they share
            rows = {arm: await score(arm, case, settings, db) for arm in arms}
            implied = [check.kind for check in (*settings.checks, *case.checks)]
            kinds = filter(None, [case.given.get("kind"), settings.kind, *implied])
            prose = not any(KINDS[kind].is_code or kind == "tool-args" for kind in kinds)
            if "reflect" in rows and prose and (not case.hidden if judged is None else judged):
                ours = rows["reflect"]
                for row in rows.values():
                    if row is not ours and not (row["error"] or ours["error"]):
                        row["judged"] = await judge(case, ours["draft"], row["draft"], settings, db)
        on_task(list(rows.values()))
        return list(rows.values())

    return [row for rows in await asyncio.gather(*map(one, cases)) for row in rows]
