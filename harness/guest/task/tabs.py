"""A task's tabs. One counts from the moment that it is asked for, before it has a page."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from playwright.async_api import BrowserContext, CDPSession, Error, Page

from harness.guest.browser.devtools import DevTools, Failed
from harness.guest.runtime import spawn
from harness.guest.task.elements import Problem, TaskTab
from harness.tunnel.frames import Json

MAX_TABS = 8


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


@dataclass(eq=False)
class Slot:
    id: str
    url: str = ""  # Chromium's word for it, which may be where it is only heading.
    requested_url: str = ""  # The last document that it asked for.
    led_nowhere: bool = False  # That led to a refusal or to a file.
    shows_file: bool = False  # We wrote one into it, and it has no address.
    page: Page | None = None
    tab: asyncio.Future[TaskTab | None] = field(default_factory=asyncio.Future)

    @property
    def blank(self) -> bool:
        return not self.shows_file and (self.page is None or self.page.url in ("", "about:blank"))


class Tabs:
    def __init__(
        self,
        context: BrowserContext,
        context_id: str,
        browser: DevTools,
        attach: Callable[[Page, DevTools], Awaitable[TaskTab]],
        notice: Callable[..., None],
    ) -> None:
        self._context, self._browser, self._attach, self._notice = context, browser, attach, notice
        self._context_id = context_id
        self.all: dict[str, Slot] = {}
        self.current: Slot | None = None
        self._announced, self._gone = set[str](), set[str]()

    async def start(self) -> None:
        for event in ("Target.targetCreated", "Target.targetInfoChanged"):
            self._browser.on(event, self._on_target)
        self._browser.on("Target.targetDestroyed", lambda event: self._forget(event["targetId"]))
        self._browser.on("Fetch.requestPaused", self._on_request)
        self._context.on("page", self._adopt)
        await self._browser.send("Target.setDiscoverTargets", {"discover": True})

    def give_up(self, url: str) -> None:
        """This URL will give no page, so a tab that was opened for it has no use."""
        for slot in self.all.values():
            slot.led_nowhere |= slot.requested_url.partition("#")[0] == url.partition("#")[0]

    def stop_script(self, page: Page | None) -> None:
        for slot in self.all.values():
            if slot.page is page and slot.tab.done() and (tab := slot.tab.result()):
                spawn(tab.session.send("Runtime.terminateExecution"))

    async def current_tab(self) -> TaskTab:
        """There is always one. Blank tabs that led nowhere are closed first."""
        await self.close_useless()
        while True:
            if not self.all:
                await self._context.new_page()
            elif not self.current or self.current.id not in self.all:
                if self.current:
                    self._notice("tab_closed")
                self.current = list(self.all.values())[-1]
            elif tab := await asyncio.shield(self.current.tab):
                return tab

    async def close_useless(self) -> None:
        for slot in list(self.all.values()):
            if slot.led_nowhere and slot.blank and slot is not self.current:
                await self.close(slot)

    async def choose(self, select: int | None, close: int | None) -> None:
        chosen, closed = (None if n is None else self.numbered(n) for n in (select, close))
        if closed and (len(self.all) == 1 or closed is chosen):
            raise Problem("no_such_tab")
        if chosen:
            await asyncio.shield(chosen.tab)  # If it never opens, we stay where we are.
            self.current = chosen
        if closed:
            await self.close(closed)

    def numbered(self, number: int) -> Slot:
        if not 0 <= number < len(self.all):
            raise Problem("no_such_tab")
        return list(self.all.values())[number]

    async def close(self, slot: Slot) -> None:
        self._forget(slot.id)
        if slot is self.current:
            self.current = None
        with contextlib.suppress(Failed):
            await self._browser.send("Target.closeTarget", {"targetId": slot.id})

    def listed(self, *, tell: bool = True) -> list[list[object]]:
        """Each tab's address, whether it is the current one, and whether it is still opening."""
        for number, slot in enumerate(self.all.values()):
            if tell and slot.id not in self._announced and slot is not self.current:
                self._notice("tab_opening" if slot.blank else "tab_opened", str(number))
        self._announced = set(self.all) if tell else self._announced
        return [
            [
                (slot.requested_url if slot.blank else slot.url) or "about:blank",
                slot is self.current,
                slot.blank and bool(slot.requested_url) and not slot.led_nowhere,
            ]
            for slot in self.all.values()
        ]

    def _on_target(self, event: Json) -> None:
        target = event["targetInfo"]
        is_ours = target["type"] == "page" and target["browserContextId"] == self._context_id
        if is_ours and (slot := self._slot(target["targetId"])):
            slot.url = target["url"]

    def _slot(self, identity: str) -> Slot | None:
        if identity not in self.all and identity not in self._gone:
            self.all[identity] = slot = Slot(identity)
            if len(self.all) > MAX_TABS:
                self._notice("too_many_tabs")
                self._forget(identity)
                spawn(self.close(slot))
        return self.all.get(identity)

    def _forget(self, identity: str) -> None:
        if slot := self.all.pop(identity, None):
            self._gone.add(identity)
            if not slot.tab.done():
                slot.tab.set_result(None)

    def _on_request(self, paused: Json) -> None:
        if slot := self.all.get(paused["frameId"]):
            slot.requested_url, slot.led_nowhere = paused["request"]["url"], False

    async def _adopt(self, page: Page) -> None:
        with contextlib.suppress(Error, Failed):
            session = PlaywrightSession(await self._context.new_cdp_session(page))
            target = (await session.send("Target.getTargetInfo"))["targetInfo"]
            if slot := self._slot(target["targetId"]):
                slot.page, slot.url = page, target["url"]
                tab = await self._attach(page, session)
                if not slot.tab.done():
                    slot.tab.set_result(tab)
