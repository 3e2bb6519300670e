"""A task's container: claimed at its first page, and held until it closes, dies or times out."""

import asyncio
import contextlib
import math
import time

from harness import loop
from harness.browser.answers import MAX_ANSWER
from harness.browser.containers import Containers
from harness.browser.failures import refusal
from harness.browser.visit import Visit
from harness.sandbox.link import Link
from harness.tunnel.frames import Json, ProtocolError

BRIEF_SECONDS = 10  # For what needs no page to load.
REFS_APART = 10_000  # So that no ref from an earlier browser means anything in the next.


class TaskContainer:
    def __init__(self, containers: Containers, visit: Visit, idle: float, total: float) -> None:
        self._containers, self._visit, self._idle, self._total = containers, visit, idle, total
        self._link: Link | None = None
        self._holding: asyncio.Task[None] | None = None
        self._starts, self._closed = 0, False
        self._last_used = math.inf
        self._idle_clock = visit.record.approvals.clock  # It stops while a person is being asked.

    @property
    def is_running(self) -> bool:
        return self._running_link() is not None

    async def start(self) -> None:
        """Claim a container, unless one is running. Raises Refusal if none can be had."""
        if self._closed:
            raise refusal("closed")
        if self.is_running:
            return
        self._link, ready = None, asyncio.get_running_loop().create_future()
        self._holding = holding = loop.spawn(self._containers.admit(lambda: self._hold(ready)))
        try:
            await asyncio.wait([ready, holding], return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not ready.done():
                holding.cancel()
        if not ready.done():
            if holding.cancelled():
                raise refusal("closed")
            holding.result()
        if self._starts:
            await self.try_call("number_from", first=self._starts * REFS_APART)
        self._starts += 1

    def require_running(self) -> Link:
        if link := self._running_link():
            return link
        if self._closed:
            raise refusal("closed")
        raise refusal("task_ended" if self._holding else "no_page")

    async def call(self, op: str, seconds: float, **request: object) -> Json:
        """The masked answer. Raises Refusal or ProtocolError."""
        return await self._visit.call(self.require_running(), op, request, seconds)

    async def try_call(self, op: str, **request: object) -> Json | None:
        """For what may be missed, such as one picture of the live view. A failure ends nothing."""
        with contextlib.suppress(OSError, ProtocolError):
            if link := self._running_link():
                async with asyncio.timeout(BRIEF_SECONDS):
                    answer = await link.tunnel.call(op, request, MAX_ANSWER)
                return await self._visit.without_secrets(answer)
        return None

    def suspend_idle_deadline(self) -> None:
        self._last_used = math.inf

    def restart_idle_deadline(self) -> None:
        self._last_used = self._idle_clock()

    async def stop(self) -> None:
        """Destroy the container. `start` would claim another."""
        if self._holding:
            self._holding.cancel()
            await asyncio.wait([self._holding])
        if self._link:
            await asyncio.shield(self._link.close())

    async def close(self) -> None:
        self._closed = True
        await self.stop()

    def _running_link(self) -> Link | None:
        link, holding = self._link, self._holding
        return link if link and holding and not (holding.done() or link.running.done()) else None

    async def _hold(self, ready: asyncio.Future[None]) -> None:
        async with self._containers.claim(self._total) as link:
            self._visit.attach(link)
            self._link = link
            ends = time.monotonic() + self._total
            ready.set_result(None)
            while not link.running.done():
                until_idle = self._last_used + self._idle - self._idle_clock()
                if (left := min(until_idle, self._idle, ends - time.monotonic())) <= 0:
                    break
                await asyncio.wait([link.running], timeout=max(left, 0.05))
