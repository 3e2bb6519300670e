"""One container kept for a run of calls, with its deadlines and its gateway."""

import asyncio
import functools
import time

from harness import loop
from harness.browser.browser import Browser, launch
from harness.browser.results import refusal
from harness.browser.screenshots import Screenshots
from harness.gateway.gateway import Gateway, Refusal
from harness.policy.masking import Mask
from harness.sandbox.link import START_SECONDS, Link
from harness.tunnel.frames import Json
from harness.tunnel.streams import Stream

MAX_ANSWER = 32 << 20


class Session:
    def __init__(self, browser: Browser, shots: Screenshots, mask: Mask) -> None:
        self.browser, self.shots, self.mask = browser, shots, mask
        self.gateway = self._new_gateway()
        self.used = time.monotonic()
        self.ended = asyncio.Event()
        self.link: Link
        self._holding: asyncio.Task[None] | None = None

    async def start(self, idle: float, total: float) -> None:
        ready = asyncio.get_running_loop().create_future()
        self._holding = loop.spawn(self._hold(ready, idle, total))
        try:
            await asyncio.wait([ready, self._holding], return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not ready.done():
                self._holding.cancel()
        if not ready.done():
            if self._holding.cancelled():
                raise refusal("closed")
            self._holding.result()

    async def close(self) -> None:
        if self._holding:
            self._holding.cancel()
            await asyncio.wait([self._holding])
        if hasattr(self, "link"):
            await asyncio.shield(self.link.close())

    async def ask(self, op: str, **arguments: object) -> Json:
        """What comes back has had the passwords taken out, before anything else is done to it."""
        answer = await self.link.tunnel.call(op, arguments, MAX_ANSWER)
        kept = {key: answer.pop(key) for key in ("image", "state") if key in answer}
        return dict(self.mask(answer)) | kept

    def next_gateway(self) -> None:
        """Limits, and the list of what was blocked, are for one call at a time."""
        self.gateway = self._new_gateway()

    def _new_gateway(self) -> Gateway:
        gateway = self.browser._new_gateway()
        record = gateway.audit
        gateway.audit = lambda event: record(self.mask(event))
        gateway.stops_documents = True
        return gateway

    async def _serve(self, request: Json, stream: Stream) -> None:
        await self.browser._serve(self.gateway, request, stream)

    async def _hold(self, ready: asyncio.Future[None], idle: float, total: float) -> None:
        browser, life = self.browser, total + START_SECONDS

        async def work() -> Json:
            start = functools.partial(
                launch, browser._sandbox, browser._certificates, life, False, "task.driver"
            )
            async with browser._container(self.gateway, start) as self.link:
                self.link.tunnel.serve = self._serve
                self.used = began = time.monotonic()
                ready.set_result(None)
                while (left := min(self.used + idle, began + total) - time.monotonic()) > 0:
                    if (await asyncio.wait([self.link.running], timeout=min(left, idle)))[0]:
                        break
            return {}

        try:
            await browser._admit(work)
        except Refusal:
            if not ready.done():
                raise
        finally:
            self.ended.set()
