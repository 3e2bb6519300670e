"""The page that a task has open: acting on it, looking at it, and making a result of what it is.

The whole text comes to the host, and is cut, searched and compared only once it is masked. Cut
first, a password could be read a few letters at a time.
"""

import asyncio
import threading
from typing import Any, cast

from harness import loop
from harness.browser.read import awaiting
from harness.browser.read.cache import PageCache, mark_cached
from harness.browser.read.page import Page, Window
from harness.browser.task import console, events
from harness.browser.task.changes import Changes
from harness.browser.task.container import TaskContainer
from harness.browser.task.events import Events
from harness.browser.task.screenshots import Screenshots
from harness.browser.visit import Visit
from harness.errors import Refusal
from harness.policy.urls import MAX_URL_LENGTH
from harness.results import ActionResult, ConsoleResult, ImageFormat, PageResult, Screenshot, Tab
from harness.tunnel.frames import Json

TREE_CHARS = 8000
_TREE = Window(max_chars=TREE_CHARS, format="tree")


class TaskPage:
    def __init__(
        self,
        container: TaskContainer,
        visit: Visit,
        events: Events,
        timing: dict[str, float],
        *,
        only_changes: bool,
        reading: Json,
    ) -> None:
        self._reading = reading
        self._container, self._visit, self._events, self._timing = container, visit, events, timing
        self._changes = Changes() if only_changes else None
        self._comparing = threading.Lock()  # A cancelled call's thread may still be at work.
        self._cache = PageCache(visit.mask)
        self._tabs: list[Tab] = []

    def forget(self) -> None:
        """The page may have changed, so no copy of it will do."""
        self._cache.clear()

    async def open(self, url: str, window: Window = _TREE) -> ActionResult:
        url = self._visit.check_url(url)
        await self._container.start()
        return await self._after_action(await self._do("open", {"url": url}), window, whole=True)

    async def act(self, action: str, **given: object) -> ActionResult:
        """Have `do_ACTION` in guest/task/actions.py called with these arguments."""
        if given.get("dialog_text") is not None and given["dialog"] != "accept":
            raise Refusal("invalid_argument", 'dialog_text needs dialog="accept".')
        result = await self._after_action(await self._do(action, given))
        if action == "tabs":
            result["tabs"] = self._tabs
        return result

    async def step(self, action: str, given: Json, about: str, *, look: bool) -> list[str]:
        """One action of several. Returns the names of its notices, which begin with `about`.

        With `look`, the page settles, and what is new on it gets refs.
        """
        self.forget()
        answer = await self._act(action, given, "tree" if look else "", {})
        notices = self._events.collect(answer, action, about)
        self._visit.check_answer(answer)
        return notices

    async def ask(self, op: str, **request: object) -> Json:
        """The masked answer of `op_OP` in guest/task/driver.py."""
        return await self._container.call(op, self._timing["timeout"], **request)

    async def read(self, window: Window) -> PageResult:
        if page := self._cache.get(window.key(""), window):
            shown = mark_cached(await loop.blocking(page.show, window), page)
            shown["blocked"] = self._visit.record.list_blocked()
        else:
            page = await self._act_and_look("look", {}, window)
            shown = await loop.blocking(page.show, window)
        return await self._with_links_and_tabs(page, shown)

    async def read_when(self, words: str, window: Window) -> PageResult:
        """Read once the page shows these words, or say that it did not."""

        async def look() -> Page:
            return await self._act_and_look("look", {}, Window(), wait=awaiting.LOOK_SECONDS)

        clock = self._visit.record.approvals.clock
        appeared = await awaiting.appear(words, look, self._timing["timeout"], clock)
        self.forget()
        shown = await self.read(window)
        if not appeared:
            awaiting.say_missing(shown)
        return shown

    async def snapshot(self, window: Window) -> ActionResult:
        shown = await self.read(window)
        if not (window.offset or window.find or shown["truncated"]):  # The caller has seen it all.
            await loop.blocking(self._take_changes)
        return _as_snapshot(shown)

    async def wait(self, text: str | None, gone: str | None, seconds: float) -> ActionResult:
        self.forget()
        clock = self._visit.record.approvals.clock
        ends, was_there = clock() + seconds, False
        await asyncio.sleep(0 if text or gone else seconds)
        while True:
            began = clock()
            page = await self._act_and_look("look", {}, _TREE, wait=0.05)
            is_there = await _says(page, gone) if gone else False
            if is_there:
                problem = "are still there"
            elif gone and page.has_gaps:
                problem = "may be in a part that was not read"
            elif text and not await _says(page, text):
                problem = "did not appear"
            else:
                break
            if began >= ends:
                reason = f"After {seconds:g} s, those words {problem}; take a snapshot."
                raise Refusal("timeout", reason)
            was_there, now = was_there or is_there, clock()
            await asyncio.sleep(min(max(now - began, 0.1), max(ends - now, 0)))
        if gone and not was_there:
            self._events.add_notice("Those words were not on the page when the wait began.")
        return await self._after_action(page)

    async def console(self) -> ConsoleResult:
        answer = await self.ask("console", masking=bool(self._visit.mask))
        return console.result(answer, self._visit.record.list_blocked())

    async def screenshot(self, shots: Screenshots, kind: ImageFormat, whole: bool) -> Screenshot:
        answer = await self.ask("screenshot", full_page=whole, masking=bool(self._visit.mask))
        self._events.collect(answer, "screenshot")
        url = self._visit.check_answer(answer)[:MAX_URL_LENGTH]
        result = await loop.blocking(shots.save_answer, url, answer, kind)
        result["blocked"] = self._visit.record.list_blocked()
        return result

    async def _act(
        self, action: str, given: Json, view: str, options: Json, **timing: float
    ) -> Json:
        return await self.ask(
            "act",
            action=action,
            given=given,
            view=view,
            options=self._reading | options,
            masking=bool(self._visit.mask),
            **self._timing | timing,
        )

    async def _do(self, action: str, given: Json) -> Page:
        self.forget()
        return await self._act_and_look(action, given, _TREE)

    async def _act_and_look(
        self, action: str, given: Json, window: Window, **timing: float
    ) -> Page:
        view = "tree" if window.format == "tree" else "text"
        answer = await self._act(action, given, view, window.options, **timing)
        self._events.collect(answer, action)
        page = await self._visit.accept(answer, window)
        self._tabs = events.tabs(answer)
        self._cache.put(window.key(""), page)
        if window.format == "tree":
            await loop.blocking(self._note_changes, page)
        return page

    async def _after_action(
        self, page: Page, window: Window = _TREE, *, whole: bool = False
    ) -> ActionResult:
        shown = await loop.blocking(page.show, window)
        changed = await loop.blocking(self._take_changes)
        if self._changes:  # So that the caller knows what a whole snapshot would cost.
            shown["total_chars"] = page.total_chars
        if not changed or whole or len(changed) > TREE_CHARS:
            return _as_snapshot(await self._with_links_and_tabs(page, shown))
        shown["text"], shown["truncated"] = changed, page.overflow
        shown.pop("next_offset", None)
        result = _as_snapshot(await self._with_links_and_tabs(page, shown))
        result["changes"] = True
        return result

    async def _with_links_and_tabs(self, page: Page, shown: PageResult) -> PageResult:
        await self._visit.report_links(page, shown["text"])
        if stopped := self._visit.mask(self._visit.record.stopped):
            shown["stopped"] = f"A page or frame from {stopped} was stopped; see blocked."
        if len(self._tabs) > 1 and "cached" not in shown:
            shown["tabs"] = self._tabs
        return shown

    def _note_changes(self, page: Page) -> None:
        if self._changes:
            with self._comparing:
                self._changes.see(page.tree)

    def _take_changes(self) -> str | None:
        with self._comparing:
            return self._changes.take() if self._changes else None


async def _says(page: Page, words: str) -> bool:
    return await loop.blocking(lambda: page.tree.says(words))


def _as_snapshot(shown: PageResult) -> ActionResult:
    renamed: dict[str, Any] = {"snapshot" if k == "text" else k: v for k, v in shown.items()}
    return cast(ActionResult, renamed)
