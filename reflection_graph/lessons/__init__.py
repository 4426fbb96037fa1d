"""Lessons: a failure becomes advice, and the next round confirms or refutes it."""

from contextlib import suppress

from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore

from reflection_graph import policy
from reflection_graph.concurrency import in_thread
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.kinds.replies import STRING, json_objects, strict_object
from reflection_graph.lessons import memory
from reflection_graph.models.base import Ask, Request
from reflection_graph.prompts import joined, listed
from reflection_graph.run import Run
from reflection_graph.settings import Settings
from reflection_graph.situation import Situation
from reflection_graph.state import Lesson, Round
from reflection_graph.text import clip

IN_PROMPT = 3
FIELD_CHARS = 400
UNEXPLAINED = "The draft did not meet this requirement."
_SCHEMA = strict_object(cause=STRING, next_time=STRING)


def advice(lessons: list[Lesson]) -> str:
    """The latest lessons that still stand, for a prompt."""
    standing = {x["what_failed"]: _line(x) for x in lessons if x["status"] != "refuted"}
    return listed("Lessons from earlier attempts:", list(standing.values())[-IN_PROMPT:])


def diagnoses(lessons: list[Lesson]) -> list[Lesson]:
    """The lessons that add something for a writer who has the feedback."""
    return [x for x in lessons if x["cause"] != UNEXPLAINED and x["status"] != "confirmed"]


def _line(lesson: Lesson) -> str:
    if lesson["cause"] != UNEXPLAINED:
        return f"{lesson['cause']} {lesson['next_time']}"
    if lesson["next_time"] in lesson["evidence"]:
        return lesson["next_time"]
    return f"Last time: {lesson['evidence']} This time: {lesson['next_time']}"


def _store(settings: Settings) -> BaseStore | None:
    return get_runtime().store if settings.use_lessons and settings.remembers else None


async def recall(task: str, settings: Settings) -> list[Lesson]:
    if (store := _store(settings)) is None:
        return []
    return await in_thread(memory.similar, store, settings.namespace, task, IN_PROMPT)


async def learn(now: Situation, run: Run, subject: Round | None) -> list[Lesson]:
    """The task's lessons after the last round, with a new one on `subject`."""
    new, lessons = now.rounds[-1], [lesson.copy() for lesson in now.state["lessons"]]
    advised = new["action"] not in (*policy.BLIND, *policy.BY_A_PERSON)
    task = now.state["task"]
    improved = new["approved"] or (bool(new["resolved"]) and not new["broke"])
    for lesson in lessons:
        if advised and lesson["status"] == "open":
            held = improved and lesson["what_failed"] not in map(_name, policy.problems(new))
            lesson["status"] = "confirmed" if held else "refuted"
            if held and (store := _store(now.settings)) is not None:
                await in_thread(memory.keep, store, now.settings.namespace, task, lesson)
    if not subject or not (faults := policy.problems(subject)):
        return lessons
    demands = {check.name: check.demand for check in now.checks}
    name, evidence = next(iter(faults.items()))
    lesson = Lesson(
        what_failed=_name(name),
        evidence=clip(" ".join(faults.values()), FIELD_CHARS),
        cause=UNEXPLAINED,
        next_time=clip(" ".join(demands.get(n) or text for n, text in faults.items()), FIELD_CHARS),
        status="open",
        round=new["round"],
    )
    stuck = advised and not new["judged"] and not policy.helped(now.rounds)
    # A small model gives its reasons with the code, in one call.
    explains = now.small and policy.fails_tests(subject)
    diagnosable = now.kind.is_code and policy.failed(subject) and not explains
    if stuck and diagnosable and run.calls_left > 1:
        with suppress(ModelError, BudgetError):  # a lesson is a help, and never worth a halt
            lesson = await _diagnosed(lesson, subject["draft"], evidence, now, run.ask)
    return [*lessons, lesson]


def _name(problem: str) -> str:
    return clip(problem, 100)


async def _diagnosed(lesson: Lesson, draft: str, fault: str, now: Situation, ask: Ask) -> Lesson:
    """The reflector. It is asked only once the feedback alone has failed to help."""
    messages = [("system", now.system_prompt), ("user", now.assignment), ("assistant", draft)]
    messages.append(("user", joined(fault, now.settings.prompts.reflector)))
    match json_objects((await ask(Request(messages, _SCHEMA, name="reflector"))).text):
        case [{"cause": str(cause), "next_time": str(step)}, *_] if cause and step:
            cause, step = clip(cause, FIELD_CHARS), clip(step, FIELD_CHARS)
            return {**lesson, "cause": cause, "next_time": step}
    return lesson
