"""One event loop, on a thread of its own, runs all of the harness's I/O.

So one implementation serves sync and async callers, inside a notebook's running loop too, and
warm containers are looked after while the caller is busy with something else.
"""

import asyncio
import contextlib
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")

# Within work that was awaited from another event loop, that loop.
callers_loop = ContextVar[asyncio.AbstractEventLoop | None]("callers_loop", default=None)

_lock = threading.Lock()
_thread: threading.Thread | None = None
_loop: asyncio.AbstractEventLoop
_tasks: set[asyncio.Task[Any]] = set()


def _after_fork() -> None:
    """The loop's thread is not in the child, and another thread may have held the lock."""
    global _lock, _thread
    _lock, _thread = threading.Lock(), None


os.register_at_fork(after_in_child=_after_fork)


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    global _loop, _thread
    with _lock:
        if _thread is None:
            _loop = asyncio.new_event_loop()
            _thread = threading.Thread(target=_loop.run_forever, name="harness", daemon=True)
            _thread.start()
    return asyncio.run_coroutine_threadsafe(work, _loop)


def run(work: Coroutine[Any, Any, T]) -> T:
    """Wait for `work`. An interrupt cancels it, which destroys its containers."""
    if threading.current_thread() is _thread:
        work.close()
        raise RuntimeError("This code runs on the harness's own loop: await the async form.")
    future = submit(work)
    try:
        return future.result()
    finally:
        future.cancel()


async def arun(work: Coroutine[Any, Any, T]) -> T:
    if threading.current_thread() is _thread:
        return await work
    before = callers_loop.set(asyncio.get_running_loop())
    try:
        return await asyncio.wrap_future(submit(work))
    finally:
        callers_loop.reset(before)


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start a task that may outlive its caller: asyncio alone holds tasks only weakly."""
    task = asyncio.create_task(work)
    _tasks.add(task)
    task.add_done_callback(_forget)
    return task


def _forget(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled():
        task.exception()  # Or asyncio would log that nobody retrieved it.


async def settle(seconds: float) -> None:
    """Wait up to `seconds` until every spawned task has ended."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while _tasks:
                await asyncio.wait(_tasks)


async def blocking(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Like `asyncio.to_thread`, but a stuck call fills no pool and never delays exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return await asyncio.wrap_future(future)
