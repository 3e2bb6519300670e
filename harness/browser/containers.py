"""Giving out containers that hold a browser.

Invariants:
- A container has no network, is given out once, and is destroyed when its user is done.
- At most `concurrency` are in use, each until it is gone, and at most `queue` calls wait.
"""

import asyncio
import contextlib
import functools
import logging
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, TypeVar

from harness import loop
from harness.browser.failures import refusal
from harness.browser.profile import Profile
from harness.errors import ConfigError, SandboxError
from harness.resources import PLAYWRIGHT_VERSION
from harness.sandbox import pool
from harness.sandbox.link import START_SECONDS, Link
from harness.sandbox.sandbox import Sandbox
from harness.text import printable

T = TypeVar("T")

TASK_GUEST = "task.driver"


class Containers:
    def __init__(
        self,
        sandbox: Sandbox,
        profile: Profile,
        seconds: float,
        warm: int,
        concurrency: int,
        queue: int,
    ) -> None:
        """`seconds` is the longest that one read may take."""
        self.sandbox, self.profile = sandbox, profile
        self.check_sandbox()
        life = seconds + (pool.IDLE_SECONDS if warm else 0)
        self.pool = spares = pool.Pool(functools.partial(launch, sandbox, profile, life), warm)
        for_tasks: dict[float, pool.Pool] = {}  # By how long the task may last.
        self._warm, self._for_tasks = warm, for_tasks
        self.closed = False
        self._slots, self._capacity = asyncio.Semaphore(concurrency), concurrency + queue
        self._calls: set[asyncio.Task[Any]] = set()
        # A Browser that is dropped unclosed, as when a cell is rerun, must not stay warm for ever.
        self._dropped = weakref.finalize(self, lambda: loop.submit(_close(spares, for_tasks)))
        self._dropped.atexit = False

    def check_sandbox(self) -> None:
        if not isinstance(self.sandbox, Sandbox) or self.sandbox.declaration.network:
            raise ConfigError(
                "sandbox must be a Sandbox with network=False: with a network of its own, "
                "the browser could go around the gateway."
            )

    async def expect_task(self, seconds: float) -> None:
        """With `warm`, keep one container ready for a task that may last so long."""
        if seconds not in self._for_tasks and len(self._for_tasks) < self._warm and not self.closed:
            life = seconds + pool.IDLE_SECONDS
            start = functools.partial(launch, self.sandbox, self.profile, life, guest=TASK_GUEST)
            self._for_tasks[seconds] = pool.Pool(start, 1, refill_after=None)
            self._for_tasks[seconds].start()

    async def admit(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """Run a call if there is room for it, in a task that `close` can end."""
        if self.closed or len(self._calls) >= self._capacity:
            raise refusal("closed" if self.closed else "busy")
        call = loop.spawn(work())
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        try:
            await asyncio.wait([call])
        finally:
            call.cancel()
        if call.cancelled():
            raise refusal("closed")
        return call.result()

    @contextlib.asynccontextmanager
    async def claim(self, task_seconds: float = 0) -> AsyncIterator[Link]:
        """A container that nothing has used: for one read, or for a task that may last so long."""
        slots = self._slots
        await slots.acquire()
        try:
            if not task_seconds:
                link = await self.pool.take()
            elif task_seconds in self._for_tasks:
                link = await self._for_tasks[task_seconds].take()
            else:
                link = await launch(self.sandbox, self.profile, task_seconds, False, TASK_GUEST)
        except BaseException as error:
            slots.release()
            if isinstance(error, SandboxError):
                # The remedy is for the operator, not for the model.
                logging.getLogger("harness").error("%s", error)
                raise refusal("no_sandbox") from error
            raise
        try:
            yield link
        finally:
            self.pool.discard(link).add_done_callback(lambda gone: slots.release())

    async def close(self) -> None:
        self.closed = True
        self._dropped.detach()
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await asyncio.shield(loop.spawn(_close(self.pool, self._for_tasks)))


async def _close(for_reads: pool.Pool, for_tasks: dict[float, pool.Pool]) -> None:
    await asyncio.gather(*(one.close() for one in (for_reads, *for_tasks.values())))


async def launch(
    sandbox: Sandbox,
    profile: Profile,
    seconds: float,
    spare: bool,
    guest: str = "browser.launch",
) -> Link:
    settings = {"certificates": profile.certificates, "rehearse": spare}
    sandboxed = sandbox.declaration.chromium_sandbox
    language = (profile.language or "").replace(" ", "")
    early = {"sandboxed": sandboxed, "user_agent": profile.user_agent, "language": language}
    early["timezone"] = profile.timezone
    link = await Link.start(
        sandbox.changed(hosts_file=False), guest, settings, START_SECONDS + seconds, repr(early)
    )
    if (found := link.about.get("playwright")) != PLAYWRIGHT_VERSION:
        await asyncio.shield(link.close())
        raise SandboxError(
            f"{sandbox.declaration.image} has Playwright {printable(str(found)[:20])}, and this "
            f"harness needs {PLAYWRIGHT_VERSION}. Rebuild it: `harness setup --rebuild`."
        )
    walls = link.about.get("renderer")
    if sandboxed and not (isinstance(walls, dict) and walls and all(walls.values())):
        await asyncio.shield(link.close())
        raise SandboxError(
            f"Chromium's sandbox could not be shown to confine its renderer: {walls!r:.300}. "
            "It needs Linux 5.9 or later, and not gVisor. Otherwise turn chromium_sandbox off."
        )
    return link
