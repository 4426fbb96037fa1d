"""Bridges between sync and async code, so that one async body serves `invoke` and `ainvoke`."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
INLINE_CHARS = 10_000  # Work on a shorter text is too brief to be worth a thread.

# This is true inside `run_sync`.
caller_is_sync = contextvars.ContextVar("caller_is_sync", default=False)
# This counts the calls of `run_sync` that the current code is inside.
_nesting_depth = contextvars.ContextVar("nesting_depth", default=0)
# Inside `in_thread`, this event is set once the caller has stopped waiting.
_caller_left: contextvars.ContextVar[threading.Event] = contextvars.ContextVar("caller_left")
_loop_creation_lock = threading.Lock()


@cache
def _background_loop(process_id: int, nesting_depth: int) -> asyncio.AbstractEventLoop:
    """Return an event loop that runs in its own thread. The arguments are only the cache's key.

    Each process needs a loop, because a fork does not inherit the thread. So does each depth of
    nesting, because the outer work may block its loop while it waits for the inner work.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="reflection-graph", daemon=True).start()
    return loop


def run_sync(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine from sync code, and return its result.

    It runs on a background loop, so this also works where a loop is already running, as in a
    notebook.
    """

    async def run_for_sync_caller() -> T:
        caller_is_sync.set(True)
        _nesting_depth.set(_nesting_depth.get() + 1)
        return await work

    with _loop_creation_lock:
        loop = _background_loop(os.getpid(), _nesting_depth.get())
    future = asyncio.run_coroutine_threadsafe(run_for_sync_caller(), loop)
    try:
        return future.result()
    finally:
        future.cancel()  # This stops the work if the wait was interrupted, as by Ctrl-C.


async def in_thread(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Call a blocking function in a daemon thread of its own, and return its result.

    Unlike with `asyncio.to_thread`, a call that hangs never holds up a pool or the program's exit.
    """
    future: Future[T] = Future()
    caller_left = threading.Event()

    def call_function() -> None:
        _caller_left.set(caller_left)
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(function(*args, **kwargs))
        except (SystemExit, StopIteration) as error:
            # The first would stop the event loop, and the second would leave the future pending.
            future.set_exception(RuntimeError(repr(error)))
        except BaseException as error:
            future.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(call_function,), daemon=True).start()
    try:
        return await asyncio.wrap_future(future)
    finally:
        caller_left.set()


async def in_thread_if_long(characters: int, function: Callable[..., T], *args: Any) -> T:
    """Call a function whose time is linear in a text of this many `characters`.

    For a long text it is called in a thread, to keep the event loop free.
    """
    if characters < INLINE_CHARS:
        return function(*args)
    return await in_thread(function, *args)


def is_abandoned() -> bool:
    """Return whether this code runs inside an `in_thread` whose caller has stopped waiting."""
    caller_left = _caller_left.get(None)
    return caller_left is not None and caller_left.is_set()
