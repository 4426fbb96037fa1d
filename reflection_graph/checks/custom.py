"""Turn a user's own function into a check."""

import asyncio
import inspect
import math
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from reflection_graph.checks.base import PASS, Check, CheckInput, CheckResult
from reflection_graph.concurrency import in_thread
from reflection_graph.errors import CheckError, SetupError
from reflection_graph.models.base import Request


def function_check(function: Callable[..., Any]) -> Check:
    """Build a check from a function, sync or async, whose first argument is the draft.

    The function may also take `task`, `documents` and `ask`. It returns a bool, a string of
    feedback (which fails the draft) or a `CheckResult`.
    """
    name = getattr(function, "__name__", type(function).__name__)
    keywords = _find_keywords(function, name)

    async def run(subject: CheckInput) -> CheckResult:
        available = {
            "task": subject.task,
            "documents": list(subject.documents),
            "ask": _build_ask(subject),
        }
        arguments = {keyword: available[keyword] for keyword in keywords}
        answer = await in_thread(function, subject.draft, **arguments)
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, CheckResult):
            return _validate_result(answer, name, subject.draft)
        return _convert_answer(answer, name)

    return Check(
        name, run, _read_demand(function), function=function, asks_a_model="ask" in keywords
    )


def _find_keywords(function: Callable[..., Any], name: str) -> list[str]:
    """Return which of `task`, `documents` and `ask` to pass to the function.

    Raise SetupError if it cannot be called with the draft and those alone.
    """
    signature = inspect.signature(function)
    after_draft = list(signature.parameters.values())[1:]
    keywords = []
    for parameter in after_draft:
        is_required_ask = parameter.name == "ask" and parameter.default is parameter.empty
        if parameter.name in ("task", "documents") or is_required_ask:
            keywords.append(parameter.name)
    try:
        signature.bind("", **dict.fromkeys(keywords))
    except TypeError as error:
        raise SetupError(
            f"The check {name} must take the draft, and may take `task`, `documents` and `ask`: {error}."
        ) from None
    return keywords


def _read_demand(function: Callable[..., Any]) -> str:
    """Return the first line of the function's docstring, which tells the writer what is wanted."""
    # The docstring of any other callable, such as a `partial`, describes its class.
    if not (inspect.isfunction(function) or inspect.ismethod(function)):
        return ""
    docstring = inspect.cleandoc(function.__doc__ or "")
    return docstring.partition("\n")[0]


def _validate_result(result: CheckResult, name: str, draft: str) -> CheckResult:
    """Return the user's result with built-in types, or raise CheckError if a field is invalid."""
    result = replace(result, passed=_unwrap_scalar(result.passed), spans=tuple(result.spans))
    if not isinstance(result.passed, bool) or not 0 <= result.distance < math.inf:
        raise CheckError(f"The check {name} needs a bool and a distance of 0 or more.")
    if not all(0 <= start <= end <= len(draft) for start, end in result.spans):
        raise CheckError(f"The check {name} needs spans that lie within the draft.")
    return result


def _convert_answer(answer: Any, name: str) -> CheckResult:
    """Turn a bool or a string of feedback into a result. Raise CheckError for anything else."""
    answer = _unwrap_scalar(answer)
    if answer is True:
        return PASS
    if answer is False:
        return CheckResult(passed=False)
    if isinstance(answer, str):
        return CheckResult(passed=False, feedback=answer)
    raise CheckError(
        f"The check {name} returned {answer!r:.60}. "
        "It must return True, False, a feedback string or a CheckResult."
    )


def _unwrap_scalar(value: Any) -> Any:
    """Convert the scalar that a comparison gives in NumPy, pandas or PyTorch to a Python value."""
    is_array_scalar = getattr(value, "shape", None) == ()
    return value.item() if is_array_scalar else value


def _build_ask(subject: CheckInput) -> Callable[[str], Any]:
    """Build the `ask(question)` with which a user's check gets an answer from the run's model.

    An async check runs on the event loop's thread, and is given a coroutine to await. A sync
    check runs on another thread, where `ask` blocks until the answer comes.
    """
    loop = asyncio.get_running_loop()
    loop_thread = threading.get_ident()

    async def ask_model(question: str) -> str:
        assert subject.ask
        reply = await subject.ask(Request([("user", question)], temperature=0.0))
        if reply.flaw:
            raise CheckError(f"A check's question got no whole answer. {reply.flaw}")
        return reply.text.strip()

    def ask(question: str) -> Any:
        if threading.get_ident() == loop_thread:
            return ask_model(question)
        return asyncio.run_coroutine_threadsafe(ask_model(question), loop).result()

    return ask
