"""One async body for each node serves `invoke` and `ainvoke` alike."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
INLINE_CHARS = 10_000
caller_is_sync = contextvars.ContextVar("caller_is_sync", default=False)
_abandoned: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("abandoned")
_depth = contextvars.ContextVar("depth", default=0)
_starting = threading.Lock()


@cache
def _shared_loop(process: int, depth: int) -> asyncio.AbstractEventLoop:
    """A fork does not inherit the thread, and work that waits for other work blocks its loop."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="reflection-graph", daemon=True).start()
    return loop


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work` on a loop of our own, which a notebook's running loop does not disturb."""

    async def marked() -> T:
        caller_is_sync.set(True)
        _depth.set(_depth.get() + 1)
        return await work

    with _starting:
        loop = _shared_loop(os.getpid(), _depth.get())
    future = asyncio.run_coroutine_threadsafe(marked(), loop)
    try:
        return future.result()
    finally:
        future.cancel()


async def in_thread(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Like `asyncio.to_thread`, but a call that hangs never holds up a pool or the exit."""
    future: Future[T] = Future()
    event = threading.Event()

    def work() -> None:
        _abandoned.set(event)
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*args, **kwargs))
            except BaseException as error:
                # These two would stop the event loop, or leave the future pending for ever.
                unsafe = isinstance(error, SystemExit | StopIteration)
                future.set_exception(RuntimeError(repr(error)) if unsafe else error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    try:
        return await asyncio.wrap_future(future)
    finally:
        event.set()


async def sized(characters: int, function: Callable[..., T], *args: Any) -> T:
    """Linear work on a text: at once if it is short, else in a thread, to keep the loop free."""
    return function(*args) if characters < INLINE_CHARS else await in_thread(function, *args)


def abandoned() -> bool:
    """Inside `in_thread`: whether the caller has stopped waiting."""
    event = _abandoned.get(None)
    return event is not None and event.is_set()
