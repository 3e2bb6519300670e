"""Sending a saved login, and knowing whether it was sent."""

import asyncio
import base64
import contextlib
import json
from typing import Any
from urllib.parse import unquote_plus

from playwright.async_api import Page, Request

from harness.guest import clock
from harness.guest.browser.devtools import Failed
from harness.guest.task.elements import Element, Problem, TaskTab
from harness.guest.task.mouse import click, move_to


class _Attempt:
    """What shows that a form was sent. A page may poll, so not every request does."""

    def __init__(self, field: Element, username: str, password: str) -> None:
        basic = base64.b64encode(f"{username}:{password}".encode()).decode()
        self._field, self._forms = field, (password, json.dumps(password)[1:-1], basic)
        self.sure = self.posted = self.requested = False
        self.state: dict[str, bool] = {}

    def hear(self, request: Request) -> None:
        body = (request.post_data_buffer or b"").decode(errors="replace")
        whole = f"{request.url} {body} {request.headers.get('authorization')}"
        leaves = request.is_navigation_request() and not request.frame.parent_frame
        self.sure |= leaves or any(form in whole + unquote_plus(whole) for form in self._forms)
        self.posted |= request.method != "GET" and request.resource_type != "ping"
        self.requested |= request.resource_type in ("fetch", "xhr", "document")

    async def watch(self, seconds: float) -> bool:
        """Whether there is no more to do: it went, or the browser refused it."""
        ends = clock.now() + seconds
        while clock.now() < ends:
            await asyncio.sleep(0.05)
            try:
                self.state = self.state if self.sure else await self._field.call("signInState")
            except Failed:  # The page has gone on.
                self.sure = True
            self.sure |= self.state.get("gone", False)
            if self.sure or self.state["rejected"]:
                return True
        return False


async def submit(tab: TaskTab, origin: str, username: str, password: str) -> None:
    """Only the top frame is searched, and only a lone, visible password field will do."""
    if not (field := await tab.find(tab.frames.top, "passwordField", {"origin": origin})):
        raise Problem("no_sign_in_form")
    attempt, clicked = _Attempt(field, username, password), False
    tab.page.on("request", attempt.hear)
    try:
        filled = await field.call("fillLogin", origin=origin, username=username, password=password)
        if "problem" in filled:
            raise Problem(filled["problem"])
        over = await attempt.watch(0.05)  # A button may be enabled only now.
        if not over and filled["enter"]:
            await tab.page.keyboard.press("Enter")
            over = await attempt.watch(0.4)
        if not (over or attempt.state["submit"]) and (button := await field.find("signInButton")):
            with contextlib.suppress(Problem):
                await move_to(button)
                await click(tab)
                clicked = True
        if not over:
            await attempt.watch(1.5)
    finally:
        tab.page.remove_listener("request", attempt.hear)
    if attempt.sure:
        return
    state = attempt.state
    tried = not state["rejected"] and (clicked or state["submit"] or attempt.posted)
    if not (tried and (attempt.requested or state["answered"])):
        tab.notices += (await field.call("notices", may_submit=True))["notices"]
        await field.call("undoLogin")
        raise Problem("not_submitted")
    tab.notices.append(["sign_in_unseen"])


async def restore(page: Page, origin: str, state: Any) -> None:
    await page.context.add_cookies(state["cookies"])
    store = """([origin, items]) => location.origin === origin
      && items.forEach((item) => localStorage.setItem(item.name, item.value))"""
    for saved in state["origins"]:
        await page.evaluate(store, [origin, saved["localStorage"]])
    await page.reload(wait_until="commit", timeout=0)
