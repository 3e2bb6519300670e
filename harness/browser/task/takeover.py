"""A person's side of a task: watching its browser, and taking it over."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from harness import loop
from harness.browser.failures import field
from harness.browser.task import events as news
from harness.browser.task.screenshots import redraw
from harness.errors import Refusal
from harness.gateway.record import Record
from harness.tunnel.frames import Json, ProtocolError

_PRESSES = ("down", "key", "text", "accept", "dismiss")


class Screen:
    def __init__(
        self, ask: Callable[..., Awaitable[Json]], touch: Callable[[], None], record: Record
    ) -> None:
        """`ask` calls the task's container. `touch` tells the task that it is in use."""
        self._ask, self._touch, self._record = ask, touch, record
        self.turn = asyncio.Lock()  # Held by the call that is running.
        self.agents = asyncio.Event()  # Set while the browser is the agent's.
        self.agents.set()
        self._changing = asyncio.Lock()
        self._drawn = "", b""  # The last picture, as it came and as it is shown.
        self._seen: Json = {}

    async def give_control(self, *, person: bool) -> None:
        if not person and not self.agents.is_set():
            await self._tell(kind="control", person=False)
            self.agents.set()
            self._touch()
        elif person:
            async with self._changing:
                if self.agents.is_set():
                    async with self.turn:  # Calls already made finish first.
                        await self._tell(kind="control", person=True)
                        self.agents.clear()
                        self._touch()

    async def frame(self) -> tuple[Json, bytes]:
        """What to show, and the picture. Watching is not use, so the idle deadline holds."""
        try:
            answer = await asyncio.wait_for(self._ask("frame"), 10)
            if "image" in answer and (came := field(answer, "image", str)) != self._drawn[0]:
                self._drawn = came, (await loop.blocking(redraw, came, "jpeg"))[0]
            self._seen = {"tabs": news.tabs(answer), "loading": "image" not in answer}
            match answer.get("dialog"):
                case [str(kind), str(message), str(usual)]:
                    asked = {"type": kind, "message": message, "text": usual}
                    self._seen["dialog"] = {key: news.words(text) for key, text in asked.items()}
        except (OSError, ProtocolError, Refusal) as error:
            if isinstance(error, Refusal) and error.code == "task_ended":
                self._seen, self._drawn = {}, ("", b"")
            else:
                self._seen = self._seen | {"loading": True}
        return self._seen | {"stopped": self._record.stopped}, self._drawn[1]

    async def send(self, event: Json) -> None:
        if not self.agents.is_set():
            self._touch()
            if event["kind"] in _PRESSES:  # Each has the limits to itself, as a call has.
                self._record.renew_limits()
                self._record.stopped = ""
            await self._tell(**event)

    async def _tell(self, **event: object) -> None:
        with contextlib.suppress(OSError, ProtocolError, Refusal):
            await asyncio.wait_for(self._ask("input", **event), 10)
