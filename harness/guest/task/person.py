"""What a person sees of a task's browser, and does to it once they have control."""

import asyncio
import base64
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any, Literal

from playwright.async_api import Dialog, Error, FileChooser, FilePayload

from harness.guest.browser.devtools import Failed
from harness.guest.task import keyboard
from harness.guest.task.elements import Problem, TaskTab
from harness.guest.task.pickers import open_picker
from harness.guest.task.tabs import Slot, Tabs
from harness.tunnel.frames import Json

_BUTTONS: dict[int, Literal["left", "middle", "right"]] = {0: "left", 1: "middle", 2: "right"}


class Person:
    def __init__(self, tabs: Tabs, current: Callable[[], Awaitable[TaskTab]]) -> None:
        self._tabs, self._current = tabs, current
        self.in_control = False
        self.chooser: FileChooser | None = None  # One that the person has opened.
        self._reloading: TaskTab | None = None  # One whose form a reload would send again.
        self._pressed: set[int] = set()  # The mouse buttons whose press reached the page.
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

    async def input(self, kind: str, text: str = "", **event: Any) -> None:
        if kind == "control":
            self.in_control, self._known = bool(event["person"]), set(self._tabs.all)
            self.chooser = self._reloading = None
        if kind in ("control", "accept", "dismiss") and self._asked:
            if not self._asked[1].done():
                answer = {"dialog": kind.replace("control", "dismiss"), "dialog_text": text}
                self._asked[1].set_result(answer)
        elif kind in ("tab", "close"):
            self.chooser = self._reloading = None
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
        tab, slot = await self._current(), self._tabs.current
        assert slot
        image = await tab.page.screenshot(caret="initial", timeout=3000)
        # Asked afterwards, so that no picture holds a picker that could not be clicked.
        if self.in_control and (picker := await self._picker(tab)):
            return {"picker": picker}
        return {"image": base64.b64encode(image).decode(), "shown": _number(slot)}

    async def _picker(self, tab: TaskTab) -> Json | None:
        """What Chromium would show in a window of its own, for the live view to show instead."""
        if self._reloading:
            return {"type": "reload"}
        if self.chooser:
            try:
                return await _describe_chooser(self.chooser)
            except Error:  # Its page has gone.
                self.chooser = None
        picker = await open_picker(tab)
        return await picker.describe() if picker else None

    async def _forward(self, kind: str, text: str, event: Json) -> None:
        tab = await self._current()
        await tab.release_input()
        if kind in ("control", "accept", "dismiss"):
            await self._answer(tab, kind == "accept", text, event.get("files", []))
        elif kind in ("down", "up", "move", "wheel"):
            await self._mouse(kind, event)
        elif kind in ("back", "forward"):
            await _step_in_history(tab, -1 if kind == "back" else 1)
        elif kind == "reload" and tab.traffic.shown.method != "GET":
            self._reloading = tab
        elif kind == "reload":
            await tab.session.send("Page.reload")
        elif kind == "key":
            await tab.page.keyboard.press(text)
        elif kind == "text":  # A short paste is typed, so that it fills a code's boxes.
            for piece in text if len(text) <= 12 else [text]:
                await keyboard.send(tab, piece)

    async def _answer(self, tab: TaskTab, accept: bool, text: str, files: list[Json]) -> bool:
        """Close what `_picker` describes. Returns whether there was anything."""
        reloading, chooser = self._reloading, self.chooser
        self._reloading = self.chooser = None
        if reloading or chooser:
            if accept and reloading:
                await reloading.session.send("Page.reload")
            elif accept and chooser:
                await chooser.set_files(list(map(_payload, files)))
            return True
        if picker := await open_picker(tab):
            await (picker.choose(text) if accept else picker.close())
        return picker is not None

    async def _mouse(self, kind: str, event: Json) -> None:
        """It goes to the tab in the person's picture, though another may have come to the front."""
        slots = {_number(slot): slot for slot in self._tabs.all.values()}
        slot = slots.get(event["shown"]) if "shown" in event else self._tabs.current
        if not slot or not (tab := await asyncio.shield(slot.tab)):
            return
        mouse, x, y, button = tab.page.mouse, event["x"], event["y"], event.get("button", 0)
        if kind == "down" and await self._answer(tab, False, "", []):
            return  # The click only closes the picker.
        for key in event.get("keys", []):
            tab.keys_down.append(key)
            await tab.page.keyboard.down(key)
        await (mouse.wheel(x, y) if kind == "wheel" else mouse.move(x, y))
        if kind == "down":
            self._pressed.add(button)
            await mouse.down(button=_BUTTONS[button], click_count=event.get("count", 1))
        elif kind == "up" and button in self._pressed:
            self._pressed.remove(button)
            await mouse.up(button=_BUTTONS[button], click_count=event.get("count", 1))
        await tab.release_keys()


def _number(slot: Slot) -> int:
    """A tab's id as a number, which the mask of secrets cannot change."""
    return int(slot.id[:12], 16)


async def _describe_chooser(chooser: FileChooser) -> Json:
    if await chooser.element.get_attribute("webkitdirectory") is not None:
        return {"type": "folder"}
    accept = await chooser.element.get_attribute("accept") or ""
    return {"type": "files" if chooser.is_multiple() else "file", "accept": accept[:1000]}


def _payload(file: Json) -> FilePayload:
    content = base64.b64decode(file["content"])
    return {"name": file["name"], "mimeType": file["type"], "buffer": content}


async def _step_in_history(tab: TaskTab, step: int) -> None:
    """Not back to the blank page with which every tab begins."""
    history = await tab.session.send("Page.getNavigationHistory")
    entry = dict(enumerate(history["entries"])).get(history["currentIndex"] + step)
    if entry and entry["url"].startswith("http"):
        await tab.session.send("Page.navigateToHistoryEntry", {"entryId": entry["id"]})
