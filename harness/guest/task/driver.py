"""Chromium for a task: actions on elements, tabs, pictures and a person's input."""

import asyncio
import base64
import contextlib
import os
import re
from collections.abc import Callable
from typing import Any

from playwright.async_api import CDPSession, Error, Locator, Page, async_playwright

from harness.guest.browser import launch
from harness.guest.browser.chromium import Chromium, trust
from harness.guest.browser.devtools import Failed
from harness.guest.browser.frames import MAX_TEXT
from harness.guest.browser.tab import Tab
from harness.guest.task import signing_in
from harness.tunnel.frames import Json

MAX_TABS = 8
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


class PlaywrightSession:
    """Playwright's DevTools session, as the reader expects one."""

    def __init__(self, session: CDPSession) -> None:
        self._session = session

    async def send(self, method: str, params: Json | None = None) -> Json:
        try:
            return dict(await self._session.send(method, params))
        except Error as error:
            raise Failed(error.message) from None

    def on(self, event: str, handler: Callable[[Json], object]) -> None:
        def heard(params: Json | None = None) -> None:
            handler(params or {})

        self._session.on(event, heard)


class Driver(Chromium):
    page: Page

    async def op_start(self, certificates: list[str], rehearse: bool) -> Json:
        version, _ = launch.installed()
        trusting, (listener, port) = asyncio.create_task(trust(certificates)), launch.listen()
        await self.listen_socks(listener)
        os.environ["NODE_COMPILE_CACHE"] = "/opt/lab/node-cache"
        browser = await (await async_playwright().start()).chromium.launch(
            ignore_default_args=True,
            args=[*launch.switches(port, self.settings), "--no-startup-window"],
        )
        browser.on("disconnected", lambda browser: os._exit(70))
        await trusting
        self.context = await browser.new_context(
            accept_downloads=False, viewport={"width": 1280, "height": 800}
        )
        self.context.set_default_timeout(ACTION_MS)
        await self.intercept(PlaywrightSession(await browser.new_browser_cdp_session()), "Document")
        self.tabs: dict[Page, asyncio.Task[Tab]] = {}
        self.passwords, self.generation = set[str](), 0
        self._seen: object = None
        self.context.on("page", self._adopt)
        await self._tidy_tabs()
        return {"playwright": version, "renderer": await self.renderer()}

    async def op_act(
        self, action: str, view: str, options: Json, given: Json, timeout: float, wait: float
    ) -> Json:
        self.refusal = "BlockedByClient" if action == "open" else "Aborted"
        try:
            async with asyncio.timeout(timeout):
                if action == "open":
                    self.approved = given["url"]
                else:
                    await getattr(self, "do_" + action)(**given)
                    await asyncio.sleep(0 if action == "look" else 0.1)  # For a popup to open.
                await self._tidy_tabs()
                page = await self.tab.visit(
                    given.get("url"),
                    timeout,
                    wait if action == "open" else min(wait, 2),
                    options | {"glance": view == "tree"},
                )
                if action == "sign_in":
                    await signing_in.wipe(self.context, self.passwords)
                if "failure" not in page and view == "tree":
                    tree = await self._tree()
                    page |= {
                        "text": tree[:MAX_TEXT],
                        "headings": [],
                        "anchor": None,
                        "unread": [why for why in page["unread"] if why != "folded"],
                        "overflow": page["overflow"] or len(tree) > MAX_TEXT,
                    }
        except Problem as problem:
            return {"failure": problem.args[0]}
        except TimeoutError:
            return {"failure": "timeout"}
        except (Error, Failed):
            return {"failure": "not_actionable"}  # Playwright's message may quote what was typed.
        finally:
            self.refusal, self.approved = "Aborted", ""
        return page | {"tabs": [[tab.url, tab is self.page] for tab in self.tabs]}

    async def op_number_from(self, first: int) -> None:
        self.generation = first

    async def op_where(self) -> Json:
        return {"url": self.page.url}

    async def op_state(self) -> Json:
        return {"state": await self.context.storage_state()}

    async def op_screenshot(self, full_page: bool) -> Json:
        page = self.page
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
            image = await self.page.screenshot(caret="initial", timeout=3000)
            return {"url": self.page.url, "image": base64.b64encode(image).decode()}
        return {}

    async def op_input(self, kind: str, x: float = 0, y: float = 0, text: str = "") -> None:
        await self._tidy_tabs()
        mouse, keyboard = self.page.mouse, self.page.keyboard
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
        for frame in self.page.frames:
            with contextlib.suppress(Error):
                await frame.evaluate(GIVE_BODY)
        tree = await signing_in.without_passwords(self.page)
        if self._seen != (self.tab, self.tab.documents):
            self._seen, self.generation = (self.tab, self.tab.documents), self.generation + 1
        return tree.replace("[ref=", f"[ref={self.generation}").replace(" [cursor=pointer]", "")

    async def _element(self, ref: str) -> Locator:
        found = re.fullmatch(rf"{self.generation}((?:f\d+)?e\d+)", ref)
        if found and self._seen == (self.tab, self.tab.documents):
            with contextlib.suppress(Error):
                if await (element := self.page.locator(f"aria-ref={found[1]}")).count():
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
            await self.page.keyboard.press(key)
        except Error:
            raise Problem("unknown_key") from None

    async def do_back(self) -> None:
        history = await self.tab.session.send("Page.getNavigationHistory")
        earlier = history["entries"][: history["currentIndex"]]
        if not earlier or not earlier[-1]["url"].startswith("http"):
            raise Problem("no_history")
        await self.page.go_back(wait_until="commit", timeout=0)

    async def do_tabs(self, select: int | None, close: int | None) -> None:
        numbers = range(len(self.tabs))
        if select not in (None, *numbers) or close not in (
            None,
            *(numbers if len(numbers) > 1 else []),
        ):
            raise Problem("no_such_tab")
        if select is not None:
            self.page = list(self.tabs)[select]
        if close is not None:
            await list(self.tabs)[close].close()

    async def do_sign_in(self, origin: str, username: str, password: str) -> None:
        self.passwords.add(password)
        if not await signing_in.submit(self.page, origin, username, password):
            raise Problem("no_sign_in_form")

    async def do_restore(self, origin: str, state: Any) -> None:
        await signing_in.restore(self.page, origin, state)

    async def _adopt(self, page: Page) -> None:
        if len(self.tabs) >= MAX_TABS:
            await page.close()
        elif page not in self.tabs:
            self.tabs[page] = asyncio.create_task(self._attach(page))

    async def _attach(self, page: Page) -> Tab:
        return await Tab(PlaywrightSession(await self.context.new_cdp_session(page))).start(
            self.settings["language"]
        )

    async def _tidy_tabs(self) -> None:
        """A popup that was stopped is left blank. One that loaded is listed, but not entered."""
        for page in list(self.tabs):
            if page is not self.page and not page.url.startswith("http"):
                await page.close()
        self.tabs = {page: tab for page, tab in self.tabs.items() if not page.is_closed()}
        if not self.tabs:
            await self._adopt(await self.context.new_page())
        if getattr(self, "page", None) not in self.tabs:
            self.page = list(self.tabs)[-1]
        self.tab = await asyncio.shield(self.tabs[self.page])


def main(settings: Json) -> None:
    Driver(settings).run()
