"""Run the arms on each task, and score what they return."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from sqlite3 import Connection
from typing import Any

from reflection_graph.apps.evaluation.alone import situation_of
from reflection_graph.apps.evaluation.arms import ARMS, Trace
from reflection_graph.apps.evaluation.cache import with_cache
from reflection_graph.checks import build_checks
from reflection_graph.checks.base import Check, CheckInput
from reflection_graph.checks.running import Checking
from reflection_graph.documents.kinds import KINDS
from reflection_graph.documents.kinds.replies import find_json_objects, object_schema
from reflection_graph.documents.limits import FORMAT
from reflection_graph.errors import FATAL, ModelError, ReflectionError, SetupError
from reflection_graph.judge.reviewers import Panel
from reflection_graph.loop.playbook import playbook_for
from reflection_graph.models.base import Request
from reflection_graph.prompts import joined, quoted
from reflection_graph.review import Stage, review
from reflection_graph.run import Run
from reflection_graph.settings.resolved import Settings
from reflection_graph.state import no_usage

Row = dict[str, Any]
_WINNER = object_schema(winner={"type": "string", "enum": ["A", "B", "tie"]})


@dataclass(frozen=True)
class Case:
    """One task of a suite."""

    id: str
    given: dict[str, Any]  # the graph's input, without checks
    checks: Sequence[Check] = ()
    hidden: Sequence[Check] = ()  # they score the task, and no arm sees them
    error: str | None = None  # why the row could not be read


async def _scorers(
    checks: Sequence[Check], case: Case, settings: Settings, db: Connection
) -> Stage:
    """The checks as reviewers, with a judge whose calls no arm's budget pays for."""
    documents = tuple(case.given.get("documents") or ())
    subject = CheckInput("", case.given.get("task", ""), documents)
    reviewers = Checking([check for check in checks if not check.needs_judge], subject).reviewers
    if not any(check.needs_judge for check in checks):
        return reviewers
    settings, _ = await with_cache(settings, db)
    no_budgets = dict.fromkeys(["max_calls", "max_total_tokens", "max_cost", "timeout"])
    run = Run(
        settings.with_overrides(**no_budgets, checks=checks, derive_checks=False, self_tests=False)
    )
    situation = await situation_of(case.given, run)
    return [*reviewers, *Panel(situation, run, playbook_for(run).judges, has_critic=False).checks]


async def _curve(trace: Trace, scorers: Stage) -> list[tuple[int, bool]]:
    """For each of the arm's answers: the calls spent until then, and whether it solves the task."""
    solves = {}
    for draft in {answer.draft for answer in trace.answers if answer.draft.strip()}:
        scored = await review(draft, [scorers])
        solves[draft] = not scored.verdict_or_raise().failed_checks
    return [(answer.calls, solves.get(answer.draft, False)) for answer in trace.answers]


async def score(arm: str, case: Case, settings: Settings, db: Connection) -> Row:
    """Run one arm on one task, and score it. A crash counts as unsolved."""
    arm_settings, models = await with_cache(settings, db)
    visible = build_checks([*settings.checks, *case.checks])
    scorer = case.hidden or visible
    trace = Trace([], [], no_usage(), error=case.error)
    curve = []
    if not case.error:
        try:
            trace = await ARMS[arm](arm_settings.with_overrides(checks=visible), case.given)
            curve = await _curve(trace, await _scorers(scorer, case, settings, db))
        except ReflectionError as error:
            if isinstance(error, ModelError) and error.cause in FATAL:
                raise
            trace = trace._replace(error=str(error))

    scored_by = "visible" if scorer else None
    if case.hidden or case.error:
        scored_by = "hidden"
    last_answer_solves = bool(curve) and curve[-1][1]
    steps = list(pairwise(trace.failures))
    seconds = trace.usage["seconds"] + sum(model.seconds_saved for model in models)
    return {
        "format": FORMAT,
        "id": case.id,
        "arm": arm,
        "scored_by": scored_by,
        "solved": last_answer_solves and not trace.error,
        "curve": curve,
        "actions": list(trace.actions),
        "approved_in": trace.approved_in,
        "repeated_errors": sum(len(before & after) for before, after in steps),
        "new_errors": sum(len(after - before) for before, after in steps),
        **trace.usage,
        "seconds": round(seconds, 2),
        "error": trace.error,
        "draft": trace.answers[-1].draft if trace.answers else "",
    }


async def compare(case: Case, ours: str, theirs: str, settings: Settings, db: Connection) -> str:
    """Whether our draft is a win, a tie or a loss beside theirs; or "unjudged".

    The critic is not told whose each is, and has to pick the same draft in both orders.
    """
    if ours == theirs:
        return "tie"
    settings, _ = await with_cache(settings, db)
    run = await Run(settings).load_models()
    picks = []
    for first, second in ((ours, theirs), (theirs, ours)):
        prompt = joined(quoted("task", case.given["task"]), quoted("A", first), quoted("B", second))
        messages = [("system", settings.prompts.judge), ("user", prompt)]
        try:
            reply = await run.ask(Request(messages, _WINNER, temperature=0.0), "critic")
        except ModelError:
            return "unjudged"
        objects = find_json_objects(reply.text)
        picks.append(str(objects[0].get("winner")) if objects else "")
    if not set(picks) <= {"A", "B", "tie"}:
        return "unjudged"
    if picks == ["A", "B"]:
        return "win"
    return "loss" if picks == ["B", "A"] else "tie"


def _is_prose(case: Case, settings: Settings) -> bool:
    implied = [check.kind for check in (*settings.checks, *case.checks)]
    kinds = [kind for kind in (case.given.get("kind"), settings.kind, *implied) if kind]
    return not any(KINDS[kind].is_code or kind == "tool-args" for kind in kinds)


async def evaluate(
    cases: Sequence[Case],
    settings: Settings,
    db: Connection,
    arms: Sequence[str],
    concurrency: int = 1,
    judged: bool | None = None,
    on_task: Callable[[list[Row]], None] = lambda rows: None,
) -> list[Row]:
    """A row for every task and arm.

    If `judged`, a model also compares the loop's prose with that of each other arm. By default it
    does so for the tasks that have no hidden checks.
    """
    if unknown := set(arms) - ARMS.keys():
        raise SetupError(f"Unknown arm {min(unknown)!r}. Choose from: {', '.join(ARMS)}.")
    if "strong" in arms and not settings.escalate_to:
        raise SetupError("The arm strong needs a model. Name it with --escalate-to.")
    await Run(settings).load_models()
    slots = asyncio.Semaphore(concurrency)

    async def run_case(case: Case) -> list[Row]:
        async with slots:  # the arms take turns, so that the first pays for what they share
            rows = {arm: await score(arm, case, settings, db) for arm in arms}
            is_compared = not case.hidden if judged is None else judged
            ours = rows.get("reflect")
            if ours and not ours["error"] and is_compared and _is_prose(case, settings):
                rivals = [row for row in rows.values() if row is not ours and not row["error"]]
                for row in rivals:
                    row["judged"] = await compare(case, ours["draft"], row["draft"], settings, db)
        on_task(list(rows.values()))
        return list(rows.values())

    rows_by_case = await asyncio.gather(*map(run_case, cases))
    return [row for rows in rows_by_case for row in rows]
