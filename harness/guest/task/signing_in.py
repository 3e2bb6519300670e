"""Sending a saved login, and knowing whether it was sent."""

import asyncio
import base64
import contextlib
import json
from urllib.parse import unquote_plus

from playwright.async_api import Request

from harness.guest import clock
from harness.guest.browser.devtools import Failed
from harness.guest.browser.frames import Frame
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


async def _password_field(tab: TaskTab, origin: str, ref: str | None) -> Element:
    """The one that `ref` names, or else the only one in sight: the page's own, or its frames'."""
    if ref is not None:
        if field := await (await tab.element(ref)).find("passwordField", origin=origin):
            return field
        raise Problem("no_sign_in_form")
    top, *inner = tab.frames.readable()
    for frames in [top], inner:
        holders = []
        for frame in frames:
            with contextlib.suppress(Failed):
                count = (await tab.call(frame, "countPasswordFields", {"origin": origin}))["count"]
                holders += [frame] * count if count and await _is_shown(tab, frame) else []
        if len(holders) > 1:
            break
        if holders and (field := await tab.find(holders[0], "passwordField", {"origin": origin})):
            return field
    raise Problem("no_sign_in_form")


async def _is_shown(tab: TaskTab, frame: Frame) -> bool:
    while frame.parent in tab.frames.all:
        owner = Element(tab, tab.frames.all[frame.parent], await tab.frames.owner(frame))
        if not (await owner.call("isSeen"))["seen"]:
            return False
        frame = owner.frame
    return True


async def submit(tab: TaskTab, origin: str, username: str, password: str, ref: str | None) -> None:
    """No frame is sent the password until it has been seen to be on `origin`."""
    field = await _password_field(tab, origin, ref)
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
