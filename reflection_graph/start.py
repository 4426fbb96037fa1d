"""The `start` node: validate the input, and leave nothing of the thread's last task."""

import uuid
from functools import partial
from typing import Annotated, Any, NotRequired, cast

from langgraph.channels import EphemeralValue
from typing_extensions import TypedDict

from reflection_graph import kinds, lessons
from reflection_graph.checks import build_checks
from reflection_graph.checks.derive import derive, derive_with_model
from reflection_graph.concurrency import in_thread
from reflection_graph.errors import BudgetError, ModelError, SetupError
from reflection_graph.run import Run
from reflection_graph.selftests import write_self_tests
from reflection_graph.settings import require_kind, texts
from reflection_graph.state import (
    FORMAT,
    Attempt,
    Brief,
    Kind,
    State,
    Update,
    no_usage,
    require_size,
)

MAX_CHECKS = 200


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
        raise SetupError("The task is blank. Say what to write, as text.")
    if not isinstance(draft, str | None):
        raise SetupError("initial_draft must be a string.")
    require_size("The task", len(task))
    require_size("The draft", len(draft or ""))
    for key in ("documents", "criteria"):
        require_size(f"The list of {key}", sum(map(len, texts(key, given.get(key)))))
    require_kind(given.get("kind") or None)
    if len(specs := texts("checks", given.get("checks"))) > MAX_CHECKS:
        raise SetupError(f"There are {len(specs)} checks; the limit is {MAX_CHECKS}.")
    build_checks(specs)


async def start(given: dict[str, Any], run: Run) -> Update:
    validate(given)
    setup, task = run.setup, given["task"]
    implied = next((check.kind for check in setup.checks if check.kind), None)
    brief = Brief(
        task_id=uuid.uuid4().hex,
        documents=texts("documents", given.get("documents")),
        criteria=[*setup.criteria, *texts("criteria", given.get("criteria"))],
        checks=texts("checks", given.get("checks")),
        kind=given.get("kind") or setup.kind or implied or ("code" if setup.self_tests else "text"),
        self_tests={},
    )
    if implied and brief["kind"] not in ("code", "sql"):
        brief["kind"] = implied
    explicit = [*(check.name for check in setup.checks), *brief["checks"]]
    can_check = bool(explicit or setup.derive_checks or setup.self_tests or setup.retrieve)
    sourced = bool(setup.retrieve or brief["documents"])
    why_skip = partial(
        kinds.reason_to_skip, brief["kind"], criteria=bool(brief["criteria"]), sources=sourced
    )
    if not (run.has_critic or can_check or why_skip(checks=False)):
        raise SetupError("There is no critic and no check, so nothing can judge a draft. Add one.")
    await run.load_models()

    draft = given.get("initial_draft") or ""
    derived = await in_thread(derive, task, explicit) if setup.derive_checks else []
    try:
        if setup.derive_checks and not derived:
            derived = await derive_with_model(task, explicit, run.prompts.derive, run.ask)
        tested = any(name.startswith("pytest=") for name in explicit)
        if setup.self_tests and brief["kind"] == "code" and not tested:
            brief["self_tests"] = await write_self_tests(task, run)
    except (ModelError, BudgetError):
        if not draft.strip():
            raise
    checked = bool(explicit or derived or brief["self_tests"] or setup.retrieve)
    skip = why_skip(checks=checked)
    if not (run.has_critic or checked):
        skip = skip or "There is no critic, and no check could be made from the task."
    initial = Attempt(round=0, action="initial", draft=draft.strip("\n").rstrip(), flaw=None)
    state = State(
        format=FORMAT,
        task=task,
        draft=draft,
        critique="",
        iterations=0,
        approved=False,
        approved_by=[],
        stop_reason=None,
        rounds=[],
        usage=no_usage(),
        lessons=await lessons.recall(task, setup.namespace) if setup.use_lessons else [],
        error=None,
        derived_checks=derived,
        skipped=skip,
        suspect_tests=[],
        sources=[],
        research=[],
        brief=brief,
        settings={},
        pending=initial if draft.strip() else None,
        reviewing=False,
        queries=[task] if setup.retrieve else [],
    )
    return cast(Update, state)
