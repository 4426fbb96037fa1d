"""Lessons: a failure becomes advice, and the next round confirms or refutes it."""

from collections.abc import Sequence
from contextlib import suppress

from langgraph.runtime import get_runtime
from langgraph.store.base import BaseStore

from reflection_graph import briefing, policy
from reflection_graph.concurrency import in_thread
from reflection_graph.documents.kinds.replies import STRING_SCHEMA, find_json_objects, object_schema
from reflection_graph.documents.text import clip
from reflection_graph.errors import BudgetError, ModelError
from reflection_graph.models.base import Request
from reflection_graph.prompts import joined, listed
from reflection_graph.run import Run
from reflection_graph.settings.resolved import Settings
from reflection_graph.situation import Situation
from reflection_graph.state import Lesson, Round
from reflection_graph.verdict import Verdict
from reflection_graph.writers.lessons import memory

IN_PROMPT = 3  # lessons at most
NAME_CHARS = 100
FIELD_CHARS = 400
UNEXPLAINED = "The draft did not meet this requirement."
_SCHEMA = object_schema(cause=STRING_SCHEMA, next_time=STRING_SCHEMA)


def advice(lessons: list[Lesson]) -> str:
    """A list for a prompt: the latest lessons that were not refuted, one for each problem."""
    lines = {
        lesson["what_failed"]: _as_advice(lesson)
        for lesson in lessons
        if lesson["status"] != "refuted"
    }
    return listed("Lessons from earlier attempts:", list(lines.values())[-IN_PROMPT:])


def open_diagnoses(lessons: list[Lesson]) -> list[Lesson]:
    """The lessons that tell a writer more than the feedback does, and are not yet acted on."""
    return [lesson for lesson in lessons if lesson["diagnosed"] and lesson["status"] != "confirmed"]


def _as_advice(lesson: Lesson) -> str:
    if lesson["diagnosed"]:
        return f"{lesson['cause']} {lesson['next_time']}"
    if lesson["next_time"] in lesson["evidence"]:  # the two would say the same
        return lesson["next_time"]
    return f"Last time: {lesson['evidence']} This time: {lesson['next_time']}"


def _store(settings: Settings) -> BaseStore | None:
    return get_runtime().store if settings.use_lessons and settings.shares_lessons else None


async def recall(task: str, settings: Settings) -> list[Lesson]:
    """The stored lessons of the most similar tasks."""
    store = _store(settings)
    if store is None:
        return []
    return await in_thread(memory.similar, store, settings.namespace, task, IN_PROMPT)


def _was_advised(round_: Round) -> bool:
    """Whether the writer of this round had seen the lessons."""
    return round_["action"] not in (*policy.INDEPENDENT_ACTIONS, *policy.REVIEW_ACTIONS)


async def update_statuses(situation: Situation) -> list[Lesson]:
    """The run's lessons, with each open one confirmed or refuted by the last round.

    A confirmed lesson also goes to the store, if there is one.
    """
    last = situation.rounds[-1]
    lessons = [lesson.copy() for lesson in situation.state["lessons"]]
    if not _was_advised(last):
        return lessons
    improved = Verdict.of(last).approved or (bool(last["resolved"]) and not last["broke"])
    still_failing = [clip(name, NAME_CHARS) for name in Verdict.of(last).problems]
    store = _store(situation.settings)
    for lesson in lessons:
        if lesson["status"] != "open":
            continue
        worked = improved and lesson["what_failed"] not in still_failing
        lesson["status"] = "confirmed" if worked else "refuted"
        if worked and store is not None:
            namespace = situation.settings.namespace
            await in_thread(memory.keep, store, namespace, situation.state["task"], lesson)
    return lessons


async def draw(failure: Round, situation: Situation, run: Run, *, may_diagnose: bool) -> Lesson:
    """A new lesson from a round that has problems.

    It restates the feedback. A model is asked for the cause only in code, and only once the
    feedback alone has failed to help.
    """
    last = situation.rounds[-1]
    problems = Verdict.of(failure).problems
    demands = {check.name: check.demand for check in situation.checks}
    remedies = [demands.get(name) or feedback for name, feedback in problems.items()]
    first_name, first_feedback = next(iter(problems.items()))
    lesson = Lesson(
        what_failed=clip(first_name, NAME_CHARS),
        evidence=clip(" ".join(problems.values()), FIELD_CHARS),
        cause=UNEXPLAINED,
        next_time=clip(" ".join(remedies), FIELD_CHARS),
        status="open",
        round=last["round"],
        diagnosed=False,
    )
    is_failing_code = situation.kind.is_code and bool(Verdict.of(failure).failed_checks)
    if may_diagnose and is_failing_code and _is_stuck(situation.rounds) and run.calls_left > 1:
        with suppress(ModelError, BudgetError):  # a lesson is a help, and never worth a halt
            return await _diagnose(lesson, failure["draft"], first_feedback, situation, run)
    return lesson


def _is_stuck(rounds: Sequence[Round]) -> bool:
    """Whether the last draft had the feedback, yet did no better on the checks."""
    last = rounds[-1]
    return (
        _was_advised(last) and not Verdict.of(last).judged and not policy.last_round_helped(rounds)
    )


async def _diagnose(
    lesson: Lesson, draft: str, feedback: str, situation: Situation, run: Run
) -> Lesson:
    """The lesson with the cause and the remedy that the writer's model gives, if it gives both."""
    assignment = briefing.assignment(situation)
    messages = [
        ("system", briefing.system_prompt(situation)),
        ("user", assignment),
        ("assistant", draft),
        ("user", joined(feedback, situation.settings.prompts.reflector)),
    ]
    # OpenAI puts a schema before the prompt, so with one it would read the documents again.
    schema = None if situation.sources else _SCHEMA
    cache_points = briefing.cache_points(situation, assignment)
    reply = await run.ask(Request(messages, schema, name="reflector", cache_points=cache_points))
    match find_json_objects(reply.text):
        case [{"cause": str(cause), "next_time": str(remedy)}, *_] if cause and remedy:
            return {
                **lesson,
                "cause": clip(cause, FIELD_CHARS),
                "next_time": clip(remedy, FIELD_CHARS),
                "diagnosed": True,
            }
    return lesson
