"""The `start` node: validate the input, and leave nothing of the thread's last task."""

import logging
import uuid
from typing import Annotated, Any, NotRequired

from langgraph.channels import EphemeralValue
from typing_extensions import TypedDict

from reflection_graph.checks import NEEDS_TASK_AND_DOCUMENT, build_checks, name_of
from reflection_graph.concurrency import in_thread
from reflection_graph.documents import kinds
from reflection_graph.documents.io.documents import (
    document_list,
    may_be_file_name,
    refuse_file_names,
)
from reflection_graph.documents.kinds import Kind
from reflection_graph.documents.limits import require_size, text_list
from reflection_graph.errors import BudgetError, ModelError, SetupError
from reflection_graph.judge.selftests import write_self_tests
from reflection_graph.loop.playbook import playbook_for
from reflection_graph.prompts import NO_CONVERSATION
from reflection_graph.run import Run
from reflection_graph.settings.resolved import NO_JUDGE, Settings
from reflection_graph.state import Brief, Update, blank_result, own_draft
from reflection_graph.writers import lessons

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


def validate(graph_input: dict[str, Any]) -> None:
    """Raise a `SetupError` that names the fix, if the input is not valid."""
    task = graph_input.get("task")
    draft = graph_input.get("initial_draft")
    if not isinstance(task, str) or not task.strip():
        raise SetupError(
            "The task is blank. Say what to write, as text. For messages, use build_chat_graph."
        )
    if not isinstance(draft, str | None):
        raise SetupError("initial_draft must be a string.")
    require_size("The task", len(task))
    require_size("The draft", len(draft or ""))
    for key in ("documents", "criteria"):
        require_size(f"The list of {key}", sum(map(len, text_list(key, graph_input.get(key)))))
    kinds.require_kind(graph_input.get("kind") or None)
    specs = text_list("checks", graph_input.get("checks"))
    if len(specs) > MAX_CHECKS:
        raise SetupError(f"There are {len(specs)} checks; the limit is {MAX_CHECKS}.")
    build_checks(specs)


async def start(graph_input: dict[str, Any], run: Run) -> Update:
    settings = run.settings
    brief = _make_brief(graph_input, settings)
    tasks_own = brief["documents"][len(settings.documents) :]
    if any(map(may_be_file_name, tasks_own)):
        await in_thread(refuse_file_names, tasks_own)
    _require_a_judge(brief, settings)
    _require_something_to_cover(brief, settings)
    draft = graph_input.get("initial_draft") or ""
    if not draft.strip():
        _require_no_check_of_meaning(brief, settings)
    await run.load_models()

    task = graph_input["task"]
    topic = settings.conversation.with_topic(task)
    derived: dict[str, str] = {}
    try:
        derived = await _derive_checks(task, brief, run)
        brief["self_tests"] = await _write_self_tests(topic, brief, run)
    except (ModelError, BudgetError):
        if not draft.strip():  # the user's own draft is returned even if the model fails
            raise
    has_checks = any(
        [settings.checks, brief["checks"], derived, brief["self_tests"], settings.retrieve]
    )
    skipped = _reason_to_skip(brief, settings, has_checks=has_checks)
    if not (skipped or settings.has_critic or has_checks):
        skipped = "There is no critic, and no check could be made from the task."
    initial = own_draft(0, "initial", draft.strip("\n").rstrip())
    return {
        **blank_result(task),  # whatever the thread's last task left there
        "plan": None,
        "escalated_after": None,
        "reviewing": False,
        "draft": draft,
        "brief": brief,
        "iterations": settings.hand_back.drafts_before if settings.hand_back else 0,
        "lessons": await lessons.recall(task, settings),
        "derived_checks": list(derived),
        "derived_from": derived,
        "skipped": skipped,
        "pending": initial if draft.strip() or settings.subject.is_patch else None,
        "queries": list(dict.fromkeys([task, topic])) if settings.retrieve else [],
    }


def _make_brief(graph_input: dict[str, Any], settings: Settings) -> Brief:
    """Validate the input, and combine it with what the graph demands of every task."""
    documents = [*settings.documents, *document_list(graph_input.get("documents"))]
    validate(graph_input | {"documents": documents})
    named_kind = graph_input.get("kind") or settings.kind
    implied_kinds = [
        check.kind
        for check in settings.checks
        # A command may as well check prose, so it suggests a kind only where none is named.
        if check.kind and not (named_kind and check.any_language)
    ]
    return Brief(
        task_id=settings.hand_back.task_id if settings.hand_back else uuid.uuid4().hex,
        documents=list(map(str, documents)),
        document_names=[getattr(document, "source", "") for document in documents],
        criteria=[*settings.criteria, *text_list("criteria", graph_input.get("criteria"))],
        checks=text_list("checks", graph_input.get("checks")),
        kind=kinds.choose_kind(named_kind, implied_kinds, settings.self_tests),
        self_tests={},
    )


def _reason_to_skip(brief: Brief, settings: Settings, *, has_checks: bool) -> str | None:
    return kinds.reason_to_skip(
        brief["kind"],
        checks=has_checks,
        criteria=bool(brief["criteria"]),
        sources=bool(settings.retrieve or brief["documents"]),
    )


def _require_a_judge(brief: Brief, settings: Settings) -> None:
    """Refuse a task that nothing could judge, unless it is of a kind that gets one pass anyway."""
    if settings.has_critic:
        return
    may_have_checks = bool(brief["checks"]) or settings.has_checks
    if not may_have_checks and not _reason_to_skip(brief, settings, has_checks=False):
        raise SetupError(NO_JUDGE)
    if brief["criteria"]:
        logger.warning(
            "There is no critic, so nothing will judge the criteria. They are only told to the writer."
        )


def _names_of_checks(brief: Brief, settings: Settings) -> list[str]:
    return [*(check.name for check in settings.checks), *map(name_of, brief["checks"])]


def _require_something_to_cover(brief: Brief, settings: Settings) -> None:
    """A chat may have no documents in one turn, and tool results in the next."""
    is_a_chat = settings.conversation is not NO_CONVERSATION
    has_sources = brief["documents"] or settings.retrieve or is_a_chat
    if "complete" in _names_of_checks(brief, settings) and not has_sources:
        raise SetupError(NEEDS_TASK_AND_DOCUMENT)


def _require_no_check_of_meaning(brief: Brief, settings: Settings) -> None:
    if "keeps-meaning" in _names_of_checks(brief, settings):
        raise SetupError(
            "The check keeps-meaning compares with your original, and there is none. Give it as "
            "initial_draft (--draft), or use `fix`."
        )


async def _derive_checks(task: str, brief: Brief, run: Run) -> dict[str, str]:
    if not run.settings.derive_checks:
        return {}
    # Its patterns are slow to compile, and most runs need none of them.
    from reflection_graph.loop.deriving import derive_checks

    specs = [check.spec for check in run.settings.checks if check.spec]
    return await derive_checks(task, [*specs, *brief["checks"]], run)


async def _write_self_tests(task: str, brief: Brief, run: Run) -> dict[str, str]:
    has_real_tests = any(check.runs_tests for check in run.settings.checks)
    if not run.settings.self_tests or brief["kind"] != "code" or has_real_tests:
        return {}
    return await write_self_tests(task, run, playbook_for(run).adapt_writer(run.ask))
