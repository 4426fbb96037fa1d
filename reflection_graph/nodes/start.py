"""The `start` node: validate the input, and leave nothing of the thread's last task."""

import logging
import uuid
from functools import partial
from typing import Annotated, Any, NotRequired

from langgraph.channels import EphemeralValue
from typing_extensions import TypedDict

from reflection_graph import kinds, lessons
from reflection_graph.checks import build_checks
from reflection_graph.errors import BudgetError, ModelError, SetupError
from reflection_graph.judging.selftests import write_self_tests
from reflection_graph.run import Run
from reflection_graph.settings import NO_JUDGE
from reflection_graph.state import FORMAT, Attempt, Brief, Kind, Update, require_size, texts

MAX_CHECKS = 200
logger = logging.getLogger("reflection_graph")


class Input(TypedDict):
    """A task, and what "done" means."""

    # Ephemeral values last for one step, so the next task on the thread cannot inherit them.
    task: str
    initial_draft: NotRequired[Annotated[str | None, EphemeralValue]]
    documents: NotRequired[Annotated[list[str], EphemeralValue]]
    criteria: NotRequired[Annotated[list[str], EphemeralValue]]
    checks: NotRequired[Annotated[list[str], EphemeralValue]]
    kind: NotRequired[Annotated[Kind | None, EphemeralValue]]


class StartState(Input):
    format: int


def validate(given: dict[str, Any]) -> None:
    task, draft = given.get("task"), given.get("initial_draft")
    if not isinstance(task, str) or not task.strip():
        raise SetupError(
            "The task is blank. Say what to write, as text. For messages, use build_chat_graph."
        )
    if not isinstance(draft, str | None):
        raise SetupError("initial_draft must be a string.")
    require_size("The task", len(task))
    require_size("The draft", len(draft or ""))
    for key in ("documents", "criteria"):
        require_size(f"The list of {key}", sum(map(len, texts(key, given.get(key)))))
    kinds.require_kind(given.get("kind") or None)
    if len(specs := texts("checks", given.get("checks"))) > MAX_CHECKS:
        raise SetupError(f"There are {len(specs)} checks; the limit is {MAX_CHECKS}.")
    build_checks(specs)


async def start(given: dict[str, Any], run: Run) -> Update:
    settings = run.settings
    documents = [*settings.documents, *texts("documents", given.get("documents"))]
    validate(given | {"documents": documents})
    task, topic = given["task"], settings.conversation.with_topic(given["task"])
    named = given.get("kind") or settings.kind
    # A command may as well check prose, so it suggests a kind only where none is named.
    implied = [c.kind for c in settings.checks if c.kind and not (named and c.any_language)]
    brief = Brief(
        task_id=uuid.uuid4().hex,
        documents=documents,
        criteria=[*settings.criteria, *texts("criteria", given.get("criteria"))],
        checks=texts("checks", given.get("checks")),
        kind=kinds.chosen(named, implied, settings.self_tests),
        self_tests={},
    )
    explicit = [*(check.name for check in settings.checks), *brief["checks"]]
    can_check = bool(explicit or settings.has_checks)
    sourced = bool(settings.retrieve or brief["documents"])
    why_skip = partial(
        kinds.reason_to_skip, brief["kind"], criteria=bool(brief["criteria"]), sources=sourced
    )
    if not (settings.has_critic or can_check or why_skip(checks=False)):
        raise SetupError(NO_JUDGE)
    if brief["criteria"] and not settings.has_critic:
        logger.warning(
            "There is no critic, so nothing will judge the criteria. They are only told to the writer."
        )
    await run.load_models()

    draft = given.get("initial_draft") or ""
    derived: dict[str, str] = {}
    try:
        if settings.derive_checks:
            # Its patterns are slow to compile, and most runs need none of them.
            from reflection_graph.nodes.deriving import derived_checks

            derived = await derived_checks(task, explicit, run)
        tested = any(check.runs_tests for check in settings.checks)
        if settings.self_tests and brief["kind"] == "code" and not tested:
            brief["self_tests"] = await write_self_tests(topic, run)
    except (ModelError, BudgetError):
        if not draft.strip():
            raise
    checked = bool(explicit or derived or brief["self_tests"] or settings.retrieve)
    skip = why_skip(checks=checked)
    if not (settings.has_critic or checked):
        skip = skip or "There is no critic, and no check could be made from the task."
    initial = Attempt(round=0, action="initial", draft=draft.strip("\n").rstrip(), flaw=None)
    return {
        **{key: [] for key in ("approved_by", "rounds", "suspect_tests", "sources", "research")},
        **dict.fromkeys(["stop_reason", "error", "plan", "parsed", "escalated_after"]),
        "format": FORMAT,
        "task": task,
        "draft": draft,
        "critique": "",
        "iterations": 0,
        "approved": False,
        "lessons": await lessons.recall(task, settings),
        "derived_checks": list(derived),
        "derived_from": derived,
        "query_rows": [],
        "skipped": skip,
        "brief": brief,
        "pending": initial if draft.strip() else None,
        "reviewing": False,
        "queries": [*dict.fromkeys([task, topic])] if settings.retrieve else [],
    }
