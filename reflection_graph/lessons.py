"""Lessons: a failure becomes advice, and the next round confirms or refutes it."""

from contextlib import suppress

from langgraph.runtime import get_runtime

from reflection_graph import memory, policy
from reflection_graph.brief import assignment, checks_of, system_prompt
from reflection_graph.concurrency import in_thread
from reflection_graph.critique import STRING, json_objects, strict_object
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.models.base import Request
from reflection_graph.prompts import joined, listed
from reflection_graph.run import Run
from reflection_graph.state import Action, Lesson, Round, State
from reflection_graph.text import clip

IN_PROMPT = 3
FIELD_CHARS = 400
UNEXPLAINED = "The draft did not meet this requirement."
_SCHEMA = strict_object(cause=STRING, next_time=STRING)


def advice(lessons: list[Lesson], action: Action) -> str:
    """The latest lessons that still stand, for a prompt."""
    standing = [lesson for lesson in lessons if lesson["status"] != "refuted"]
    if action in ("repair", "extend"):  # it has the feedback, so only a diagnosis adds to that
        standing = [x for x in standing if x["cause"] != UNEXPLAINED and x["status"] != "confirmed"]
    lines = [
        f"{x['cause']} {x['next_time']}" if x["cause"] != UNEXPLAINED else _plain(x)
        for x in {x["what_failed"]: x for x in standing}.values()
    ]
    return (
        "" if action == "resample" else listed("Lessons from earlier attempts:", lines[-IN_PROMPT:])
    )


def _plain(lesson: Lesson) -> str:
    return (
        lesson["next_time"]
        if lesson["next_time"] in lesson["evidence"]
        else (f"Last time: {lesson['evidence']} This time: {lesson['next_time']}")
    )


async def recall(task: str, namespace: str) -> list[Lesson]:
    store = get_runtime().store
    return (
        [] if store is None else await in_thread(memory.similar, store, namespace, task, IN_PROMPT)
    )


async def learn(state: State, run: Run, rounds: list[Round], *, going_on: bool) -> list[Lesson]:
    """The task's lessons after this round."""
    new, lessons = rounds[-1], [lesson.copy() for lesson in state["lessons"]]
    if new["action"] in ("repair", "patch", "extend", "restart"):
        improved = new["approved"] or (bool(new["resolved"]) and not new["broke"])
        for lesson in lessons:
            if lesson["status"] == "open":
                held = improved and lesson["what_failed"] not in map(_name, policy.problems(new))
                lesson["status"] = "confirmed" if held else "refuted"
                if held and (store := get_runtime().store) is not None:
                    await in_thread(memory.keep, store, run.setup.namespace, state["task"], lesson)
    subject = policy.best(rounds) if policy.next_action(rounds) == "repair" else new
    faults = policy.problems(subject)
    if not going_on or not faults or policy.next_action(rounds) == "resample":
        return lessons
    demands = {check.name: check.demand for check in checks_of(state, run)}
    name, evidence = next(iter(faults.items()))
    lesson = Lesson(
        what_failed=_name(name),
        evidence=clip(" ".join(faults.values()), FIELD_CHARS),
        cause=UNEXPLAINED,
        next_time=clip(" ".join(demands.get(n) or text for n, text in faults.items()), FIELD_CHARS),
        status="open",
        round=new["round"],
    )
    stuck = new["action"] in ("repair", "restart") and not policy.helped(rounds)
    diagnosable = state["brief"]["kind"] in ("code", "sql") and bool(policy.failed(subject))
    # A small model gives its reasons with the code, in one call.
    diagnosable = diagnosable and not (policy.fails_tests(subject) and await run.has_small_model())
    if stuck and diagnosable and not new["judged"] and run.calls_left > 1:
        with suppress(ModelError, BudgetError):  # a lesson is a help, and never worth a halt
            await _diagnose(lesson, subject["draft"], evidence, state, run)
    return [*lessons, lesson]


def _name(problem: str) -> str:
    return clip(problem, 100)


async def _diagnose(lesson: Lesson, draft: str, evidence: str, state: State, run: Run) -> None:
    """The reflector. It is asked only once the feedback alone has failed to help."""
    messages = [
        ("system", system_prompt(state, run)),
        ("user", assignment(state, run)),
        ("assistant", draft),
        ("user", joined(evidence, run.prompts.reflector)),
    ]
    reply = await run.ask(Request(messages, _SCHEMA))
    for found in json_objects(reply.text)[:1]:
        if all(isinstance(found.get(key), str) and found[key] for key in ("cause", "next_time")):
            lesson["cause"] = clip(found["cause"], FIELD_CHARS)
            lesson["next_time"] = clip(found["next_time"], FIELD_CHARS)
