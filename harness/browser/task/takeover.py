"""A person's side of a task: watching its browser, and taking it over."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable

from harness import loop
from harness.browser.answers import field, listed
from harness.browser.approver import Approve
from harness.browser.task import events
from harness.browser.task.container import TaskContainer
from harness.browser.task.page import TaskPage
from harness.browser.task.screenshots import redraw
from harness.browser.visit import Visit
from harness.errors import Refusal
from harness.tunnel.frames import Json, ProtocolError

_PRESSES = ("down", "key", "text", "accept", "dismiss", "back", "forward", "reload")
_FIELDS = ("select", "date", "time", "datetime-local", "month", "week", "color")
_PICKERS = (*_FIELDS, "file", "files", "folder", "reload")
MAX_ROWS = 10_000  # Of a menu.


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
        self._shown: int | None = None  # The tab in that picture. Mouse events name it.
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
        for file in event.get("files", []):
            self._note_typed(file["name"], True)
        self._note_typed(self._typing, False)  # A page may save a draft at each key.

    async def _show(self, answer: Json) -> bool:
        """Whether the answer could be used."""
        try:
            if "image" in answer and (image := field(answer, "image", str)) != self._picture[0]:
                self._picture = image, (await loop.blocking(redraw, image, "jpeg"))[0]
            if "shown" in answer:
                self._shown = field(answer, "shown", int)
            self._view = {
                "tabs": events.tabs(answer),
                "shown": self._shown,
                "loading": "image" not in answer and "picker" not in answer,
            }
            if "picker" in answer:
                self._view["picker"] = _picker(field(answer, "picker", dict))
        except (ProtocolError, Refusal):
            return False
        match answer.get("dialog"):
            case [str(kind), str(message), str(usual)]:
                asked = {"type": kind, "message": message, "text": usual}
                self._view["dialog"] = {key: events.words(text) for key, text in asked.items()}
        return True


def _picker(told: Json) -> Json:
    """A menu, a calendar or the like, which the live view shows in Chromium's stead."""
    if told.get("type") not in _PICKERS:
        raise ProtocolError("a picker has no known type")
    names = told.keys() & {"type", "value", "min", "max", "step", "accept"}
    picker: Json = {name: events.words(field(told, name, str)) for name in sorted(names)}
    match told.get("at"):
        case [int(left), int(top)]:
            picker["at"] = [left, top]
    picker["rows"] = []
    for row in listed(told, "rows")[:MAX_ROWS]:
        match row:
            case [int(number), str(label), bool(disabled)]:
                picker["rows"].append([number, events.words(label, 200), disabled])
            case _:
                raise ProtocolError("a menu's row is not a number, a label and a flag")
    return picker
