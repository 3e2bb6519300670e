"""A person's side of a task: watching its browser, and taking it over."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from harness import loop
from harness.browser.answers import field
from harness.browser.approver import Approve
from harness.browser.task import events
from harness.browser.task.container import TaskContainer
from harness.browser.task.page import TaskPage
from harness.browser.task.screenshots import redraw
from harness.browser.visit import Visit
from harness.errors import Refusal
from harness.tunnel.frames import Json, ProtocolError

_PRESSES = ("down", "key", "text", "accept", "dismiss")


class Takeover:
    def __init__(
        self,
        container: TaskContainer,
        page: TaskPage,
        visit: Visit,
        note_typed: Callable[[str, bool], None],
    ) -> None:
        self._container, self._page, self._visit = container, page, visit
        self._record, self._note_typed, self._typing = visit.record, note_typed, ""
        self._turn = asyncio.Lock()  # Held by the call that is running.
        self._agent_may_act = asyncio.Event()
        self._agent_may_act.set()
        self._taking = asyncio.Lock()
        self._picture = "", b""  # The last one, as it came and as it is shown.
        self._view: Json = {}

    @property
    def person_has_control(self) -> bool:
        return not self._agent_may_act.is_set()

    @contextlib.asynccontextmanager
    async def agents_turn(self) -> AsyncIterator[None]:
        """Around a tool call. It waits for earlier calls, and for a person to hand back."""
        async with self._turn:
            await self._agent_may_act.wait()
            self._container.suspend_idle_deadline()
            try:
                yield
            finally:
                self._container.restart_idle_deadline()

    async def take_control(self) -> None:
        async with self._taking:
            if not self.person_has_control:
                async with self._turn:  # Calls already made finish first.
                    await self._container.try_call("input", kind="control", person=True)
                    self._agent_may_act.clear()
                    self._container.suspend_idle_deadline()
                    self._page.forget()

    async def hand_back(self) -> None:
        if self.person_has_control:
            await self._container.try_call("input", kind="control", person=False)
            self._note_typed(self._typing, True)
            self._typing = ""
            self._agent_may_act.set()
            self._container.restart_idle_deadline()

    async def frame(self) -> tuple[Json, bytes]:
        """What to show, and the picture. Watching is not use, so the idle deadline holds."""
        answer = await self._container.try_call("frame")
        if not self._container.is_running:
            self._view, self._picture = {}, ("", b"")
        elif answer is None or not await self._show(answer):
            self._view = self._view | {"loading": True}
        return self._view | {"stopped": self._record.stopped}, self._picture[1]

    async def send(self, event: Json) -> None:
        if self.person_has_control:
            if event["kind"] in _PRESSES:  # Each has the limits to itself, as a call has.
                self._record.renew_limits()
                self._record.stopped = ""
            self._follow_typing(event)
            await self._container.try_call("input", **event)

    def offer_approval(self, approve: Approve | None) -> None:
        """While a person is watching, they are asked about what nobody else is asked about."""
        self._visit.watcher_approves = approve

    def _follow_typing(self, event: Json) -> None:
        """A person's text comes a key at a time, and ends at a click or a key such as Enter."""
        text = str(event.get("text", "")).removeprefix("Shift+")
        if event["kind"] == "text" or (event["kind"] == "key" and len(text) == 1):
            self._typing = (self._typing + text)[-10_000:]
        elif text == "Backspace":
            self._typing = self._typing[:-1]
        elif event["kind"] in _PRESSES:
            self._note_typed(text if event["kind"] == "accept" else self._typing, True)
            self._typing = ""
        self._note_typed(self._typing, False)  # A page may save a draft at each key.

    async def _show(self, answer: Json) -> bool:
        """Whether the answer could be used."""
        try:
            if "image" in answer and (image := field(answer, "image", str)) != self._picture[0]:
                self._picture = image, (await loop.blocking(redraw, image, "jpeg"))[0]
            self._view = {"tabs": events.tabs(answer), "loading": "image" not in answer}
        except (ProtocolError, Refusal):
            return False
        match answer.get("dialog"):
            case [str(kind), str(message), str(usual)]:
                asked = {"type": kind, "message": message, "text": usual}
                self._view["dialog"] = {key: events.words(text) for key, text in asked.items()}
        return True
