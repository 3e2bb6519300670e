"""Chromium for a task: actions on elements, tabs, pictures and a person's input."""

import asyncio
import base64
import contextlib
import re
from typing import Any

from playwright.async_api import Error, Locator, Page

from harness.guest.browser.chromium import Chromium
from harness.guest.browser.tab import Tab
from harness.guest.task import signing_in
from harness.tunnel.frames import Json

MAX_TABS = 8
MAX_TEXT = 1_000_000
ACTION_MS = 4000
# Playwright's snapshot waits for every frame to have a body, which an SVG document never gets.
GIVE_BODY = """() => {
  if (document.body || document.readyState === "loading") return;
  const make = (name) => document.createElementNS("http://www.w3.org/1999/xhtml", name);
  const [html, body] = [make("html"), make("body")];
  html.style.cssText = body.style.cssText = "margin: 0; height: 100%; display: grid";
  html.append(body);
  body.append(...document.children);
  document.append(html);
}"""


class Problem(Exception):
    """Its one argument is a code that the host knows."""


class Driver(Chromium):
    async def op_start(self, *arguments: Any, **settings: Any) -> Json:
        about = await super().op_start(*arguments, **settings)
        if "chromium" in about:
            self.tabs, self.passwords, self.generation = [self.tab], set[str](), 0
            self._seen: object = None
            self.context.set_default_timeout(ACTION_MS)
            self.context.on("page", self._adopt)
        return about

    async def op_act(
        self, action: str, view: str, links: bool, given: Json, timeout: float, wait: float
    ) -> Json:
        whole = {"offset": 0, "max_chars": MAX_TEXT, "links": links}
        self.refusal = "BlockedByClient" if action == "open" else "Aborted"
        try:
            async with asyncio.timeout(timeout):
                if action == "open":
                    self._approved = given["url"]
                else:
                    await getattr(self, "do_" + action)(**given)
                    await asyncio.sleep(0 if action == "look" else 0.1)  # For a popup to open.
                await self._tidy_tabs()
                page = await self.tab.visit(
                    given.get("url"), timeout, wait if action == "open" else min(wait, 2), whole
                )
                if action == "sign_in":
                    await signing_in.wipe(self.context, self.passwords)
                if "failure" not in page and view == "tree":
                    tree = await self._tree()
                    page |= {
                        "text": tree[:MAX_TEXT],
                        "overflow": page["overflow"] or len(tree) > MAX_TEXT,
                    }
        except Problem as problem:
            return {"failure": problem.args[0]}
        except TimeoutError:
            return {"failure": "timeout"}
        except Error:
            return {"failure": "not_actionable"}  # Playwright's message may quote what was typed.
        finally:
            self.refusal, self._approved = "Aborted", ""
        return page | {"tabs": [[tab.page.url, tab is self.tab] for tab in self.tabs]}

    async def op_number_from(self, first: int) -> None:
        self.generation = first

    async def op_where(self) -> Json:
        return {"url": self.tab.page.url}

    async def op_state(self) -> Json:
        return {"state": await self.context.storage_state()}

    async def op_screenshot(self, full_page: bool) -> Json:
        page = self.tab.page
        try:
            await signing_in.wipe(self.context, self.passwords)
            image = await page.screenshot(
                full_page=full_page,
                clip={"x": 0, "y": 0, "width": 1280, "height": 16_000},
                mask=signing_in.to_cover(page, self.passwords),
                timeout=10_000,
            )
        except Error:
            return {"failure": "timeout"}
        if len(image) > 15_000_000:
            return {"failure": "too_large"}
        return {"url": page.url, "image": base64.b64encode(image).decode()}

    async def op_frame(self) -> Json:
        with contextlib.suppress(Error):
            image = await self.tab.page.screenshot(caret="initial", timeout=3000)
            return {"url": self.tab.page.url, "image": base64.b64encode(image).decode()}
        return {}

    async def op_input(self, kind: str, x: float = 0, y: float = 0, text: str = "") -> None:
        await self._tidy_tabs()
        mouse, keyboard = self.tab.page.mouse, self.tab.page.keyboard
        with contextlib.suppress(Error):
            if kind in ("down", "up"):
                await mouse.move(x, y)
                await (mouse.down() if kind == "down" else mouse.up())
            elif kind == "wheel":
                await mouse.wheel(x, y)
            else:
                await (keyboard.type(text) if kind == "text" else keyboard.press(text))

    async def _tree(self) -> str:
        """Playwright numbers each document's elements from 1, so a ref also names its document."""
        await signing_in.wipe(self.context, self.passwords)
        for frame in self.tab.page.frames:
            with contextlib.suppress(Error):
                await frame.evaluate(GIVE_BODY)
        tree = await signing_in.without_passwords(self.tab.page)
        if self._seen != (self.tab, self.tab.documents):
            self._seen, self.generation = (self.tab, self.tab.documents), self.generation + 1
        return tree.replace("[ref=", f"[ref={self.generation}").replace(" [cursor=pointer]", "")

    async def _element(self, ref: str) -> Locator:
        found = re.fullmatch(rf"{self.generation}((?:f\d+)?e\d+)", ref)
        if found and self._seen == (self.tab, self.tab.documents):
            with contextlib.suppress(Error):
                if await (element := self.tab.page.locator(f"aria-ref={found[1]}")).count():
                    return element
        raise Problem("stale_ref")

    async def do_look(self) -> None:
        """Every action ends by looking."""

    async def do_click(self, ref: str) -> None:
        await (await self._element(ref)).click(no_wait_after=True)

    async def do_type(self, ref: str, text: str, submit: bool) -> None:
        await (element := await self._element(ref)).fill(text)
        if submit:
            await element.press("Enter", no_wait_after=True)

    async def do_select(self, ref: str, option: str) -> None:
        await (await self._element(ref)).select_option(option)

    async def do_press(self, key: str) -> None:
        try:
            await self.tab.page.keyboard.press(key)
        except Error:
            raise Problem("unknown_key") from None

    async def do_back(self) -> None:
        devtools = await self.context.new_cdp_session(self.tab.page)
        history = await devtools.send("Page.getNavigationHistory")
        await devtools.detach()
        earlier = history["entries"][: history["currentIndex"]]
        if not earlier or not earlier[-1]["url"].startswith("http"):
            raise Problem("no_history")
        await self.tab.page.go_back(wait_until="commit", timeout=0)

    async def do_tabs(self, select: int | None, close: int | None) -> None:
        numbers = range(len(self.tabs))
        if select not in (None, *numbers) or close not in (
            None,
            *(numbers if len(numbers) > 1 else []),
        ):
            raise Problem("no_such_tab")
        if select is not None:
            self.tab = self.tabs[select]
        if close is not None:
            await self.tabs[close].page.close()

    async def do_sign_in(self, origin: str, username: str, password: str) -> None:
        self.passwords.add(password)
        if not await signing_in.submit(self.tab.page, origin, username, password):
            raise Problem("no_sign_in_form")

    async def do_restore(self, origin: str, state: Any) -> None:
        await signing_in.restore(self.tab.page, origin, state)

    async def _adopt(self, page: Page) -> None:
        if len(self.tabs) >= MAX_TABS:
            await page.close()
        else:
            self.tabs.append(Tab(page))

    async def _tidy_tabs(self) -> None:
        """A popup that was stopped is left blank. One that loaded is listed, but not entered."""
        for tab in self.tabs:
            if tab is not self.tab and not tab.page.url.startswith("http"):
                await tab.page.close()
        self.tabs = [tab for tab in self.tabs if not tab.page.is_closed()]
        if not self.tabs:
            await self.context.new_page()
        if self.tab not in self.tabs:
            self.tab = self.tabs[-1]


def main() -> None:
    Driver().run()
