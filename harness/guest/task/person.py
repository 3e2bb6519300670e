"""What a person sees of a task's browser, and does to it once they have control."""

import asyncio
import base64
import contextlib
from collections.abc import Awaitable, Callable

from playwright.async_api import Dialog, Error, FileChooser

from harness.guest.browser.devtools import Failed
from harness.guest.task import keyboard
from harness.guest.task.elements import Problem, TaskTab
from harness.guest.task.tabs import Tabs
from harness.tunnel.frames import Json


class Person:
    def __init__(self, tabs: Tabs, current: Callable[[], Awaitable[TaskTab]]) -> None:
        self._tabs, self._current = tabs, current
        self.in_control = False
        self.chooser: FileChooser | None = None  # One that the person has opened.
        self._asked: tuple[Dialog, asyncio.Future[Json]] | None = None
        self._opened = asyncio.Event()
        self._known: set[str] = set()
        self._turn = asyncio.Lock()

    async def ask(self, dialog: Dialog) -> Json:
        """The page waits, as it would in any browser, until they answer or hand back."""
        async with self._turn:
            self._asked = dialog, asyncio.Future()
            self._opened.set()
            try:
                return await self._asked[1] if self.in_control else {}
            finally:
                self._asked = None
                self._opened.clear()

    async def frame(self) -> Json:
        """A page that is asking something cannot be drawn, so then there is no picture."""
        for slot in self._tabs.all.values():
            if (
                self.in_control
                and slot.id not in self._known
                and slot.tab.done()
                and not slot.led_nowhere
            ):
                self._tabs.current = slot  # A popup comes to the front.
                self._known.add(slot.id)
        seen = await self._unless_asked(self._picture()) or {}
        if self._asked:
            dialog = self._asked[0]
            seen["dialog"] = [dialog.type, dialog.message[:20_000], dialog.default_value[:20_000]]
        return seen | {"tabs": self._tabs.listed(tell=False)}

    async def input(self, kind: str, text: str = "", **event: float) -> None:
        if kind == "control":
            self.in_control, self._known = bool(event["person"]), set(self._tabs.all)
        if kind in ("control", "accept", "dismiss"):
            if self._asked and not self._asked[1].done():
                answer = {"dialog": kind.replace("control", "dismiss"), "dialog_text": text}
                self._asked[1].set_result(answer)
        elif kind in ("tab", "close"):
            with contextlib.suppress(Problem):
                slot = self._tabs.numbered(int(event["number"]))
                if kind == "close" and len(self._tabs.all) > 1:
                    await self._tabs.close(slot)
                elif slot.tab.done():
                    self._tabs.current = slot
        elif not self._asked:
            await self._unless_asked(self._forward(kind, text, event))

    async def _unless_asked(self, work: Awaitable[Json | None]) -> Json | None:
        """A click that opens a dialog does not end until the dialog does."""
        doing, asked = asyncio.ensure_future(work), asyncio.create_task(self._opened.wait())
        doing.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([doing, asked], timeout=8, return_when=asyncio.FIRST_COMPLETED)
        asked.cancel()
        with contextlib.suppress(Error, Failed):
            return doing.result() if doing.done() else None
        return None

    async def _picture(self) -> Json:
        if self._asked:
            return {}
        image = await (await self._current()).page.screenshot(caret="initial", timeout=3000)
        return {"image": base64.b64encode(image).decode()}

    async def _forward(self, kind: str, text: str, event: dict[str, float]) -> None:
        tab = await self._current()
        await tab.release_input()
        mouse, x, y = tab.page.mouse, event.get("x", 0), event.get("y", 0)
        if kind in ("down", "up", "move"):
            await mouse.move(x, y)
        if kind == "down":
            with contextlib.suppress(Failed):
                await (await tab.element_at(x, y)).call("drawMenus")
        if kind in ("down", "up"):
            await (mouse.down if kind == "down" else mouse.up)(
                button="right" if event.get("button") == 2 else "left",
                click_count=int(event.get("count", 1)),
            )
        elif kind == "wheel":
            await mouse.wheel(x, y)
        elif kind == "key":
            await tab.page.keyboard.press(text)
        elif kind == "text":  # A short paste is typed, so that it fills a code's boxes.
            for piece in text if len(text) <= 12 else [text]:
                await keyboard.send(tab, piece)
