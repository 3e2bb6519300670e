"""Asking a task's container to act or to look, and making a result of what it says.

The whole text comes to the host, and is cut, searched and compared only once it is masked. Cut
first, a password could be read a few letters at a time.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from harness.browser import failures as results
from harness.browser.read.cache import KeptPages
from harness.browser.read.page import Page, Window
from harness.browser.read.tree import Changes
from harness.browser.task import events as news
from harness.browser.task.events import News
from harness.browser.visit import Visit
from harness.errors import Refusal
from harness.tunnel.frames import Json

TREE_CHARS = 8000
_TREE = Window(max_chars=TREE_CHARS, format="tree")


class Acting:
    news: News  # The present call's.

    def __init__(
        self, ask: Callable[..., Awaitable[Json]], visit: Visit, timing: Json, *, changes: bool
    ) -> None:
        """`ask` calls the container, and masks the answer."""
        self.ask, self.visit, self.kept, self._timing = ask, visit, KeptPages(), timing
        self._changes = Changes() if changes else None
        self._tabs: list[Json] = []

    def judge(self, answer: Json) -> str:
        """The answer's URL. A blank tab holds only what an approved page wrote into it."""
        blank = "failure" not in answer and answer.get("url") == "about:blank"
        if blank and not self.visit.record.exhausted:
            return "about:blank"
        return self.visit.check_answer(answer)

    async def act(self, action: str, given: Json) -> Json:
        self.kept.clear()
        page = await self._load(action, given, _TREE)
        return self._after(page, whole=action == "open", tabs=action == "tabs")

    async def look(self, window: Window) -> Json:
        if shown := self.kept.recall(window.key(""), window):
            shown["blocked"] = results.blocked(self.visit.record)
            return self._result(shown, window, tabs=False)
        self.kept.forget(window.key(""))
        shown = (await self._load("look", {}, window)).show(window)
        all_of_it = not (window.offset or window.find or shown["truncated"])
        if self._changes and window.format == "tree" and all_of_it:
            self._changes.take()
        return self._result(shown, window, tabs=len(self._tabs) > 1)

    async def wait(self, text: str | None, gone: str | None, seconds: float) -> Json:
        self.kept.clear()
        ends, seen = time.monotonic() + seconds, False
        await asyncio.sleep(0 if text or gone else seconds)
        while True:
            began = time.monotonic()
            page = await self._load("look", {}, _TREE, wait=0.05)
            there = bool(gone and page.tree.says(gone))
            unsure = bool(gone and page.has_gaps)
            if not (there or unsure) and (not text or page.tree.says(text)):
                if gone and not seen:
                    self.news.notice("Those words were not on the page when the wait began.")
                return self._after(page)
            if began >= ends:
                why = "are still there" if there else "did not appear"
                why = "may be in a part that was not read" if unsure and not there else why
                raise Refusal(
                    "timeout", f"After {seconds:g} s, those words {why}; take a snapshot."
                )
            seen, now = seen or there, time.monotonic()
            await asyncio.sleep(min(max(now - began, 0.1), max(ends - now, 0)))

    async def _load(self, action: str, given: Json, window: Window, **timing: float) -> Page:
        view = "tree" if window.format == "tree" else "text"
        request = {"action": action, "view": view, "given": given, "options": window.options}
        answer = await self.ask("act", **request, **self._timing | timing)
        self.news.hear(answer, action)
        page = Page(answer, self.judge(answer), self.visit.record, window)
        self._tabs = news.tabs(answer)
        self.kept.keep(window.key(""), page)
        if self._changes and view == "tree":
            self._changes.see(page.tree)
        return page

    def _after(self, page: Page, *, whole: bool = False, tabs: bool = False) -> Json:
        shown, changed = page.show(_TREE), self._changes and self._changes.take()
        if changed and not whole and len(changed) <= TREE_CHARS:
            shown = {k: v for k, v in shown.items() if k not in ("next_offset", "total_chars")}
            shown |= {"text": changed, "truncated": page.overflow, "changes": True}
        return self._result(shown, _TREE, tabs=tabs or len(self._tabs) > 1)

    def _result(self, shown: Json, window: Window, *, tabs: bool) -> Json:
        if window.format == "tree":
            shown = {
                "snapshot" if k == "text" else k: v for k, v in shown.items() if k != "outline"
            }
        if stopped := self.visit.record.stopped:
            shown["stopped"] = f"A page or frame from {stopped} was stopped; see blocked."
        return shown | ({"tabs": self._tabs} if tabs else {})
