"""A user's own function as a check."""

import asyncio
import inspect
import math
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from reflection_graph.checks.base import Check, CheckInput, CheckResult, verdict
from reflection_graph.concurrency import in_thread
from reflection_graph.errors import CheckError, SetupError
from reflection_graph.models.base import Request


def function_check(function: Callable[..., Any]) -> Check:
    name = getattr(function, "__name__", type(function).__name__)
    signature = inspect.signature(function)
    others = list(signature.parameters.values())[1:]
    wanted = [p.name for p in others if p.name in ("task", "documents")]
    wanted += [p.name for p in others if p.name == "ask" and p.default is p.empty]
    try:
        signature.bind("", **dict.fromkeys(wanted))
    except TypeError as error:
        raise SetupError(
            f"The check {name} must take the draft, and may take `task`, `documents` and `ask`: {error}."
        ) from None
    own_doc = function.__doc__ if inspect.isfunction(function) or inspect.ismethod(function) else ""
    demand = inspect.cleandoc(own_doc or "").partition("\n")[0]

    async def run(subject: CheckInput) -> CheckResult:
        known = {"task": subject.task, "documents": list(subject.documents), "ask": _asker(subject)}
        answer = await in_thread(function, subject.draft, **{key: known[key] for key in wanted})
        if inspect.isawaitable(answer):
            answer = await answer
        if isinstance(answer, CheckResult):
            answer = replace(answer, passed=_native(answer.passed), spans=tuple(answer.spans))
            if not isinstance(answer.passed, bool) or not 0 <= answer.distance < math.inf:
                raise CheckError(f"The check {name} needs a bool and a distance of 0 or more.")
            if not all(0 <= start <= end <= len(subject.draft) for start, end in answer.spans):
                raise CheckError(f"The check {name} needs spans that lie within the draft.")
            return answer
        answer = _native(answer)
        if isinstance(answer, bool | str):
            return verdict(answer is True, answer if isinstance(answer, str) else "")
        raise CheckError(
            f"The check {name} returned {answer!r:.60}. "
            "It must return True, False, a feedback string or a CheckResult."
        )

    return Check(name, run, demand)


def _native(value: Any) -> Any:
    """A comparison in NumPy, pandas or PyTorch gives a scalar of their own."""
    return value.item() if getattr(value, "shape", None) == () else value


def _asker(subject: CheckInput) -> Callable[[str], Any]:
    """`ask(question)` gives the model's answer; in an async check, when awaited."""
    loop, loop_thread = asyncio.get_running_loop(), threading.get_ident()

    async def answer(question: str) -> str:
        assert subject.ask
        reply = await subject.ask(Request([("user", question)], temperature=0.0))
        if reply.flaw:
            raise CheckError(f"A check's question got no whole answer. {reply.flaw}")
        return reply.text.strip()

    def ask(question: str) -> Any:
        if threading.get_ident() == loop_thread:
            return answer(question)
        return asyncio.run_coroutine_threadsafe(answer(question), loop).result()

    return ask
