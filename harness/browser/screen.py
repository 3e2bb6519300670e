"""A person's side of a task: watching its browser, and taking it over."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from harness import loop
from harness.browser.results import field
from harness.browser.screenshots import redraw
from harness.errors import Refusal
from harness.text import well_formed
from harness.tunnel.frames import Json, ProtocolError


class Screen:
    def __init__(self, ask: Callable[..., Awaitable[Json]], touch: Callable[[], None]) -> None:
        """`ask` calls the task's container. `touch` tells the task that it is in use."""
        self._ask, self._touch = ask, touch
        self.turn = asyncio.Lock()  # Held by the call that is running.
        self.agents = asyncio.Event()  # Set while the browser is the agent's.
        self.agents.set()

    async def give_control(self, *, person: bool) -> None:
        if not person:
            self.agents.set()
        elif self.agents.is_set():
            async with self.turn:  # Calls already made finish first.
                self.agents.clear()

    async def frame(self) -> tuple[str, bytes]:
        """The address and the picture. Watching is not use, so the idle deadline holds."""
        try:
            answer = await asyncio.wait_for(self._ask("frame"), 4)
            image, _ = await loop.blocking(redraw, field(answer, "image", str), "jpeg")
            return well_formed(field(answer, "url", str)[:200]), image
        except (OSError, ProtocolError, Refusal) as error:
            closed = isinstance(error, Refusal) and error.code == "task_ended"
            return "No page is open." if closed else "Loading...", b""

    async def send(self, event: Json) -> None:
        if not self.agents.is_set():
            self._touch()
            with contextlib.suppress(OSError, Refusal):
                await asyncio.wait_for(self._ask("input", **event), 10)
