"""Work on several files at once, and print what each has to say in the order of the files."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar
from typing import TypeVar

from reflection_graph.documents.io.activity import doing

Item = TypeVar("Item")
T = TypeVar("T")


class _HeldOutput:
    """What one file prints. It is kept back until that file's turn, and from then on printed at once."""

    def __init__(self) -> None:
        self._prints: list[Callable[[], object]] = []
        self._is_released = False
        self._lock = threading.Lock()  # a check may warn from a thread of its own

    def add(self, print_it: Callable[[], object]) -> None:
        with self._lock:
            self._prints.append(print_it)
        if self._is_released:
            self.release()

    def release(self) -> None:
        with self._lock:
            self._is_released = True
            prints = self._prints
            self._prints = []
            for print_it in prints:
                print_it()


_current_output: ContextVar[_HeldOutput | None] = ContextVar("output", default=None)


def in_turn(print_it: Callable[[], object]) -> None:
    """Call a function that prints: now, or once the files before the current one are done."""
    output = _current_output.get()
    if output:
        output.add(print_it)
    else:
        print_it()


async def map_in_order(
    work: Callable[[Item], Awaitable[T]], items: Sequence[Item], concurrency: int
) -> list[T]:
    """Await `work` for each item, that many at once. An error in one cancels the others."""
    outputs = [_HeldOutput() for _ in items]
    waiting = iter(enumerate(items))
    results: dict[int, T] = {}
    turn = 0

    def pass_the_turn() -> None:
        nonlocal turn
        while turn < len(items):
            outputs[turn].release()
            if turn not in results:
                break
            turn += 1

    async def worker() -> None:
        for index, item in waiting:
            _current_output.set(outputs[index])
            with doing(f"file {index + 1} of {len(items)}"):
                results[index] = await work(item)
            pass_the_turn()
            await asyncio.sleep(0)  # work that never waits could not be interrupted otherwise

    pass_the_turn()
    workers = [asyncio.create_task(worker()) for _ in range(min(concurrency, len(items)))]
    try:
        await asyncio.gather(*workers)
    finally:
        for task in workers:
            task.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
        for output in outputs:  # a later file may have been written, and must be reported
            output.release()
    return [results[index] for index in range(len(items))]
