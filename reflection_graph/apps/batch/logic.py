"""Whether a finished row's verdict still holds under the user's own functions and classes.

A check's name does not change with its logic. So an approved draft meets those checks again, which
also shows a change in a helper or in a list of words. Any other verdict, and that of a function that
asks a model, holds while the function's own code is the same.
"""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType
from typing import Any

from reflection_graph.apps.batch.rows import Outcome
from reflection_graph.checks.base import CheckInput
from reflection_graph.checks.running import Checking
from reflection_graph.documents.text import digest
from reflection_graph.review import review
from reflection_graph.settings.resolved import Settings


def logic_digest(settings: Settings) -> str:
    """A digest of the functions among the checks, or "" if there are none."""
    functions = [check.function for check in settings.checks if check.function]
    return digest(repr([list(_logic_of(x)) for x in functions])) if functions else ""


def _logic_of(function: Callable[..., Any]) -> Iterator[object]:
    """Its code, and the texts that it reads from outside. A number there may be a mere counter."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        yield from _logic_of(function.func)
    elif inspect.isfunction(function) or inspect.ismethod(function):
        outside = inspect.getclosurevars(function)
        values = {**outside.globals, **outside.nonlocals}
        yield sorted((name, value) for name, value in values.items() if isinstance(value, str))
        yield from _instructions(function.__code__)
    elif inspect.isfunction(call := type(function).__call__):
        yield from _logic_of(call)


def _instructions(code: CodeType) -> Iterator[object]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
        else:  # the order within a set differs from one process to the next
            yield sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant


async def still_holds(
    outcome: Outcome, row_input: dict[str, Any], settings: Settings, logic: str
) -> bool:
    if outcome.get("logic", logic) != logic:
        return False
    own = [check for check in settings.checks if not (check.spec or check.asks_a_model)]
    if not (own and outcome["approved"]):
        return True
    subject = CheckInput(outcome["draft"], row_input["task"], tuple(row_input["documents"]))
    reviewed = await review(outcome["draft"], [Checking(own, subject).reviewers])
    return reviewed.verdict.approved
