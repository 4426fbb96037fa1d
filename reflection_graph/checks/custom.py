"""A user's own function as a check."""

import inspect
import math
from collections.abc import Callable
from typing import Any

from reflection_graph.checks.base import Check, CheckResult, Subject, verdict
from reflection_graph.concurrency import in_thread
from reflection_graph.errors import CheckError, SetupError


def function_check(function: Callable[..., Any]) -> Check:
    name = getattr(function, "__name__", type(function).__name__)
    signature = inspect.signature(function)
    wanted = [key for key in list(signature.parameters)[1:] if key in ("task", "documents")]
    try:
        signature.bind("", **dict.fromkeys(wanted))
    except TypeError as error:
        raise SetupError(
            f"The check {name} must take the draft, and may take `task` and `documents`: {error}."
        ) from None
    own_doc = function.__doc__ if inspect.isfunction(function) or inspect.ismethod(function) else ""
    demand = inspect.cleandoc(own_doc or "").partition("\n")[0]

    async def run(subject: Subject) -> CheckResult:
        known = {"task": subject.task, "documents": list(subject.documents)}
        answer = await in_thread(function, subject.draft, **{key: known[key] for key in wanted})
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, CheckResult):
            if not isinstance(answer.passed, bool) or not 0 <= answer.distance < math.inf:
                raise CheckError(f"The check {name} needs a bool and a distance of 0 or more.")
            return answer
        if isinstance(answer, bool | str):
            return verdict(answer is True, answer if isinstance(answer, str) else "")
        raise CheckError(
            f"The check {name} returned {answer!r:.60}. "
            "It must return True, False, a feedback string or a CheckResult."
        )

    return Check(name, run, demand)
