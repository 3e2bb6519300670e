"""One container, held for a task until it is closed, dies or reaches a deadline."""

import asyncio
import time

from harness import loop
from harness.browser.containers import Containers
from harness.browser.failures import refusal
from harness.browser.visit import Visit
from harness.sandbox.link import Link
from harness.tunnel.frames import Json


class HeldContainer:
    link: Link

    def __init__(self, containers: Containers, visit: Visit, idle: float, total: float) -> None:
        self.used = time.monotonic()  # Infinite during a call, and while a person has control.
        self._ready = asyncio.get_running_loop().create_future()
        self._holding = loop.spawn(
            containers.admit(lambda: self._hold(containers, visit, idle, total))
        )

    @property
    def live(self) -> bool:
        return self._ready.done() and not (self._holding.done() or self.link.running.done())

    async def started(self) -> None:
        """Raises Refusal if no container can be had."""
        try:
            await asyncio.wait([self._ready, self._holding], return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not self._ready.done():
                self._holding.cancel()
        if not self._ready.done():
            if self._holding.cancelled():
                raise refusal("closed")
            self._holding.result()

    async def close(self) -> None:
        self._holding.cancel()
        await asyncio.wait([self._holding])
        if self._ready.done():
            await asyncio.shield(self.link.close())

    async def _hold(self, containers: Containers, visit: Visit, idle: float, total: float) -> Json:
        async with containers.claim(total) as self.link:
            self.link.tunnel.serve = visit.serve
            self.used = began = time.monotonic()
            self._ready.set_result(None)
            while (left := min(self.used + idle, began + total) - time.monotonic()) > 0:
                if (await asyncio.wait([self.link.running], timeout=min(left, idle)))[0]:
                    break
        return {}
