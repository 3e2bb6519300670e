"""Calling the operator's `approve` function, which may be sync or async."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable

from harness import loop
from harness.gateway.approval import Ask, HeldRequest

Approve = Callable[[HeldRequest], bool | Awaitable[bool]]


def asking(approve: Approve, callers_loop: asyncio.AbstractEventLoop | None) -> Ask:
    """A sync function gets a thread, so that it may block. An async one runs on the caller's loop,
    where whatever it waits for lives.
    """

    async def finish(answer: Awaitable[bool]) -> bool:
        return await answer

    async def ask(request: HeldRequest) -> object:
        answer = await loop.blocking(approve, request)
        if not inspect.isawaitable(answer):
            return answer
        if callers_loop is None or not callers_loop.is_running():
            return await answer
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(finish(answer), callers_loop)
        )

    return ask
