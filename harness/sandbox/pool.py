"""Containers started ahead of time. Each is handed out once, and none ever comes back."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Coroutine
from typing import Any

from harness import loop
from harness.errors import SandboxError
from harness.sandbox.link import Link

IDLE_SECONDS = 600
_ENDING_AT_ONCE = "Warm containers keep ending as soon as they start. Run `harness doctor`."


class Pool:
    def __init__(
        self,
        start: Callable[[bool], Coroutine[Any, Any, Link]],
        size: int,
        refill_after: float | None = 0.25,
    ) -> None:
        """`start` is given True if no call has waited lately, so that it may take its time.

        A spare that was taken is replaced when it ends, or after `refill_after` seconds.
        """
        self._waiting, self._last_waited = 0, -math.inf
        self._start, self._size, self._refill_after = start, size, refill_after
        # Each spare, with a future that is done when a call takes it.
        self._spares: dict[asyncio.Task[Link], asyncio.Future[None]] = {}
        self._maintainers: list[asyncio.Task[None]] = []
        self._removals: set[asyncio.Task[None]] = set()
        self._requested = asyncio.Event()
        self._failure: BaseException | None = None

    def start(self) -> None:
        """Begin to keep the spares, without waiting for them."""
        if not self._maintainers:
            self._maintainers = [loop.spawn(self._maintain_spare()) for _ in range(self._size)]

    async def fill(self) -> None:
        """Return when every spare is ready. Raises what kept one from starting."""
        self.start()
        self._failure = None
        self._requested.set()
        while len(self.ready) < self._size:
            await asyncio.sleep(0.01)
            if self._failure:
                raise self._failure

    @property
    def ready(self) -> list[Link]:
        return [spare.result() for spare in self._spares if _usable(spare)]

    async def take(self) -> Link:
        self.start()
        self._requested.set()
        ready = [spare for spare in self._spares if _usable(spare)]
        starting = [spare for spare in self._spares if not spare.done()]
        if ready + starting:
            spare = (ready + starting)[0]
            self._spares.pop(spare).set_result(None)
        else:
            spare = loop.spawn(self._start(False))
        self._waiting += 1
        try:
            return await spare
        except asyncio.CancelledError:
            self._abandon(spare)
            raise
        finally:
            self._waiting -= 1
            if not ready:
                self._last_waited = time.monotonic()

    def discard(self, link: Link) -> asyncio.Task[None]:
        return self._track(link.close())

    async def close(self) -> None:
        self._size = 0
        for maintainer in self._maintainers:
            maintainer.cancel()
        while self._spares:
            self._abandon(self._spares.popitem()[0])
        while self._removals:
            await asyncio.wait(self._removals)

    async def _maintain_spare(self) -> None:
        """Keep one spare, replacing it when it is taken, dies or grows old."""
        early_exits = 0
        while True:
            is_quiet = not self._waiting and time.monotonic() > self._last_waited + 1
            spare = loop.spawn(self._start(is_quiet))
            taken = asyncio.get_running_loop().create_future()
            self._spares[spare] = taken
            await asyncio.wait([spare])
            if spare.cancelled() or spare.exception():
                self._spares.pop(spare, None)
                await self._back_off(None if spare.cancelled() else spare.exception())
                continue
            link = spare.result()
            events = [taken, link.running]
            await asyncio.wait(events, timeout=IDLE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
            early_exits = early_exits + 1 if link.running.done() and not taken.done() else 0
            if self._spares.pop(spare, None):
                await asyncio.shield(self.discard(link))
            else:  # A start takes a whole core, so let a quick call finish first.
                await asyncio.wait([link.running], timeout=self._refill_after)
            if early_exits >= 3:
                await self._back_off(SandboxError(_ENDING_AT_ONCE))

    async def _back_off(self, failure: BaseException | None) -> None:
        """Try again when a container is next wanted, or in a while."""
        self._failure = failure
        if failure:
            self._requested.clear()
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._requested.wait(), 30)

    def _abandon(self, spare: asyncio.Task[Link]) -> None:
        async def undo() -> None:
            await asyncio.wait([spare])
            if not spare.cancelled() and not spare.exception():
                await spare.result().close()

        spare.cancel()
        self._track(loop.spawn(undo()))

    def _track(self, task: asyncio.Task[None]) -> asyncio.Task[None]:
        self._removals.add(task)
        task.add_done_callback(self._removals.discard)
        return task


def _usable(spare: asyncio.Task[Link]) -> bool:
    started = spare.done() and not spare.cancelled() and not spare.exception()
    return started and not spare.result().running.done()
