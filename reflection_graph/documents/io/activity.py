"""What the program is doing just now, for a status line to show. Unless one is shown, nothing is kept."""

import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

Item = TypeVar("Item")
T = TypeVar("T")


@dataclass(eq=False)
class Activity:
    """A piece of work, and those of its parts that are going on."""

    label: str
    began: float = field(default_factory=time.monotonic)
    parts: list["Activity"] = field(default_factory=list)

    def oldest_branch(self) -> list["Activity"]:
        """The part that began first, that one's first part, and so on."""
        return [step for part in self.parts[:1] for step in (part, *part.oldest_branch())]


_current: ContextVar[Activity | None] = ContextVar("activity", default=None)


@contextmanager
def tracking(activity: Activity) -> Iterator[Activity]:
    """What is done within the block, in any thread or task that it starts, is part of `activity`."""
    token = _current.set(activity)
    try:
        yield activity
    finally:
        _current.reset(token)


@contextmanager
def doing(label: str) -> Iterator[None]:
    """Name the work of the block, as a part of what is going on."""
    whole = _current.get()
    if whole is None:
        yield
        return
    with tracking(Activity(label)) as part:
        whole.parts.append(part)
        try:
            yield
        finally:
            whole.parts.remove(part)


async def one_by_one(
    noun: str, work: Callable[[Item], Awaitable[T]], items: Sequence[Item]
) -> list[T]:
    """Await `work` for each item, as "claim 3 of 9"."""
    results = []
    for number, item in enumerate(items, 1):
        with doing(f"{noun} {number} of {len(items)}"):
            results.append(await work(item))
    return results
