"""SIGTERM ends a command as Ctrl-C does, even where SIGINT is ignored, as in a background job."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")


@contextmanager
def handling(
    number: signal.Signals, handler: Callable[[int, Any], Any] = signal.default_int_handler
) -> Iterator[None]:
    """Within the block the signal goes to `handler`, which by default raises KeyboardInterrupt."""
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield
        return
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)


def run_until_stopped(work: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`. Either signal cancels `work`, so that it can save what it has."""

    async def main() -> T:
        loop = asyncio.get_running_loop()
        task = asyncio.current_task()
        assert task
        with handling(signal.SIGTERM, lambda *_: loop.call_soon_threadsafe(task.cancel)):
            return await work

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
