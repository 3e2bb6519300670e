"""Chromium for a task: each action, and what is told of it afterwards."""

import asyncio
import contextlib
import inspect
import itertools
import os
from typing import Any

from playwright.async_api import Dialog, Error, FileChooser, Page, async_playwright

from harness.guest import clock
from harness.guest.browser import launch, rehearsal
from harness.guest.browser.chromium import Chromium, trust
from harness.guest.browser.devtools import DevTools, Failed
from harness.guest.runtime import spawn
from harness.guest.task import actions, file_pages, forms, mouse, screenshots
from harness.guest.task.console import MAX_CHARS, Console, unless_shortened
from harness.guest.task.downloads import Download, Downloads
from harness.guest.task.elements import Problem, TaskTab
from harness.guest.task.person import Person
from harness.guest.task.reactions import Reactions
from harness.guest.task.tabs import PlaywrightSession, Tabs
from harness.guest.task.toasts import Toasts
from harness.guest.task.uploads import Uploads
from harness.tunnel.frames import Json

MAX_EVENTS = 20  # Of dialogs, and of notices, between two calls.
SETTLE = 2  # Seconds that an action waits for what it set off. browser_wait is for longer.


class Driver(Chromium):
    tab: TaskTab
    current_action: asyncio.Task[Any] | None = None
    refused_url = ""  # Where the present action would have led, had the gateway let it.

    async def op_start(self, certificates: list[str], rehearse: bool) -> Json:
        version, _ = launch.installed()
        trusting, (listener, port) = asyncio.create_task(trust(certificates)), launch.listen()
        await self.listen_socks(listener)
        launch.wait_for_addresses()
        await self.netlog.open(launch.open_netlog())
        launch.set_timezone(self.settings)
        os.environ["NODE_COMPILE_CACHE"] = "/opt/lab/node-cache"
        self.browser = browser = await (await async_playwright().start()).chromium.launch(
            ignore_default_args=True,
            args=[*launch.switches(port, self.settings), "--no-startup-window"],
        )
        browser.on("disconnected", lambda browser: os._exit(70))
        await trusting
        self.context = await browser.new_context(
            accept_downloads=False,  # `Downloads` takes them.
            viewport={"width": mouse.WIDTH, "height": mouse.HEIGHT},
            # The clipboard is this Chromium's own. A page reads it only when a paste is pressed.
            permissions=["clipboard-write"],
        )
        self.context.set_default_timeout(mouse.PATIENCE * 1000)
        await self.intercept(PlaywrightSession(await browser.new_browser_cdp_session()), "Document")
        self.passwords, self.numbers = set[str](), itertools.count(1)
        self.console, self.reactions, self.toasts = Console(), Reactions(), Toasts()
        self.dialog_answer: Json = {}  # How the present action wants dialogs answered.
        self.dialogs: list[list[str]] = []
        self.notices: list[list[str]] = []
        (context_id,) = (await self.devtools.send("Target.getBrowserContexts"))["browserContextIds"]
        self.tabs = Tabs(self.context, context_id, self.devtools, self._attach, self._notice)
        self.uploads = Uploads()
        self.downloads = Downloads(
            self.devtools, context_id, self._notice, lambda: self.tab.page.url, self._on_download
        )
        self.person = Person(self.tabs, self._current)
        self.context.on("dialog", self._on_dialog)
        self.context.on("page", self._on_page)
        await asyncio.gather(self.tabs.start(), self.downloads.start())
        await self._current()
        if rehearse:
            await self._rehearse()
        return {"playwright": version, "renderer": await self.renderer()}

    async def _rehearse(self) -> None:
        """While nobody waits, open a page of our own: every layer is slow the first time."""
        self.local = rehearsal.serve
        for url in rehearsal.URLS:
            await asyncio.create_task(self.op_act("open", "tree", {}, {"url": url}, 10, 1))
        self.local = None
        await self.tabs.close(self.tabs.numbered(0))  # Its history goes with it.
        tab = await self._current()
        await tab.page.set_content(rehearsal.PAGE, timeout=0)  # The site will get this renderer.
        await asyncio.create_task(self.op_act("look", "tree", {}, {}, 10, 1))
        await tab.page.set_content("", timeout=0)
        self.numbers = itertools.count(1)
        self.console.take(masking=False)

    async def op_act(
        self,
        action: str,
        view: str,
        options: Json,
        given: Json,
        timeout: float,
        wait: float,
        masking: bool = False,
    ) -> Json:
        before, self.current_action = self.current_action, asyncio.current_task()
        if before and not before.done():  # Its caller gave up, and it is still clearing up.
            await asyncio.wait([before])
        self.stop_reason = "BlockedByClient" if action == "open" else "Aborted"
        self.refused_url = ""
        self.dialog_answer = {
            name: given.pop(name) for name in ("dialog", "dialog_text") if name in given
        }
        began, tab = clock.now(), self.tab
        latest = tab.traffic.latest
        try:
            async with asyncio.timeout(timeout):
                page = await self._act(action, view, options, given, timeout, wait)
            after = tab.traffic.latest
            is_file = after is not latest and (after.status, after.failure) == (200, "ERR_ABORTED")
            left = min(wait, began + timeout - 1 - clock.now())
            await self.downloads.wait(began, left, is_expected=is_file)
            await self.tabs.close_useless()
        except Problem as problem:
            page = {"failure": problem.name, **problem.details}
        except TimeoutError:
            page = {"failure": "timeout"}
        except (Error, Failed):
            page = {"failure": "interrupted"}  # Playwright's message may quote what was typed.
        finally:
            self.stop_reason, self.judged_url, self.dialog_answer = "Aborted", "", {}
        if self.refused_url and action != "look":
            page = {"failure": "ERR_BLOCKED_BY_CLIENT", "url": self.refused_url}
        if action == "sign_in" and "failure" in page:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.tab.wipe(), 0.5)
        return page | self._events(masking)

    def _events(self, masking: bool) -> Json:
        """What has happened since the last answer."""
        tabs = self.tabs.listed()  # It may add notices.
        if masking:
            self.dialogs = [list(map(unless_shortened, dialog)) for dialog in self.dialogs]
        events = {
            "tabs": tabs,
            "writes": self.writes.take(),
            "dialogs": self.dialogs,
            "notices": self.tab.notices + self.notices,
            "downloads": self.downloads.listed(),
            "toasts": self.toasts.take(),
        }
        self.dialogs, self.notices, self.tab.notices, self.tab.touched = [], [], [], []
        return events

    async def _act(
        self, action: str, view: str, options: Json, given: Json, timeout: float, wait: float
    ) -> Json:
        tab, began = await self._current(), clock.now()
        await tab.frames.release()
        if action != "look":
            self.toasts.early_until = 0  # What comes now is this action's.
            await tab.release_input()
        tab.may_submit = action == "click" or given.get("submit", False)
        if action == "open":
            self.judged_url = given["url"]
            with contextlib.suppress(Error, TimeoutError):  # Or the new page begins with a hover.
                async with asyncio.timeout(0.2):
                    await tab.page.mouse.move(-1, -1)
        elif action != "look":
            await self._do(action, given)
            only_typed = action == "type" and not given["submit"]
            await self.reactions.wait(tab, began, for_workers=not only_typed)
        if not view:
            return await forms.end_step(tab)
        wanted = options | {"skip_scrolling": view == "tree", "tree": view == "tree"}
        wanted["since"] = None if action in ("open", "look", "back", "tabs") else began
        if wait < 1:  # A brief look, of which more will follow.
            wanted["socket_seconds"] = 0
        while True:
            tab, slot = await self._current(), self.tabs.current
            assert slot
            seconds = wait if action == "open" else min(wait, SETTLE)
            reading = asyncio.ensure_future(
                tab.load_and_read(given.get("url"), timeout, seconds, wanted)
            )
            try:
                while not reading.done() and slot.id in self.tabs.all:  # It may close itself.
                    await asyncio.wait([reading], timeout=0.1)
                if slot.id in self.tabs.all:
                    return reading.result()
            finally:
                reading.cancel()
            given = {}

    async def _do(self, action: str, given: Json) -> None:
        if action == "sign_in":
            self.passwords.add(given["password"])
        if action == "upload":
            await self.uploads.upload(self.tab, **given)
        elif action == "tabs":
            await self.tabs.choose(**given)
        elif action == "tick":
            await forms.tick(self.tab, **given)
        elif action != "settle":
            await getattr(actions, "do_" + action)(self.tab, **given)

    async def _keeps_its_page(self, paused: Json) -> bool:
        """A form that was not approved stays, with what was typed, so that it can be put right."""
        method, url = paused["request"]["method"], paused["request"]["url"]
        if self.stop_reason != "Aborted" or not await self._ask("refused", method, url):
            return False
        self.tabs.give_up(url)
        if paused["frameId"] == self.tab.traffic.top:
            self.refused_url = url
        return True

    async def op_number_from(self, first: int) -> None:
        self.numbers = itertools.count(first + 1)

    async def op_where(self) -> Json:
        tab = await self._current()
        frames = [frame.url[:2000] for frame in tab.frames.readable()]
        return {"url": tab.page.url, "frames": frames}

    async def op_state(self, **given: Any) -> Json:
        return await actions.saved_state(await self._current(), **given)

    async def op_console(self, masking: bool = False) -> Json:
        return self.console.take(masking)

    async def op_screenshot(self, full_page: bool, masking: bool = False) -> Json:
        tab = await self._current()
        return await screenshots.take(tab, full_page, masking) | self._events(masking)

    async def op_fields(self, question: str, fields: list[Json]) -> Json:
        return await forms.ask(await self._current(), question, fields)

    async def op_read_download(self, identity: str, options: Json) -> Json:
        if file := self.downloads.kept.get(identity):
            return await file_pages.read(self.browser, file, options)
        return {"failure": "gone"}

    async def op_downloads(self) -> Json:
        return {"downloads": self.downloads.listed()}

    async def op_download_part(self, identity: str, start: int, size: int) -> Json:
        return {"content": self.downloads.part(identity, start, size)}

    async def op_frame(self) -> Json:
        return await self.person.frame()

    async def op_input(self, **event: Any) -> None:
        await self.person.input(**event)

    async def _current(self) -> TaskTab:
        self.tab = await self.tabs.current_tab()
        return self.tab

    async def _attach(self, page: Page, session: DevTools) -> TaskTab:
        tab = TaskTab(
            page,
            session,
            lambda: next(self.numbers),
            self.passwords,
            self.writes,
            lambda: self.netlog.failed(self.devtools),
        )
        await asyncio.gather(self.console.listen(session), tab.start(self.settings["language"]))
        await asyncio.gather(self.reactions.listen(session), self.toasts.listen(session))
        session.on("Page.domContentEventFired", lambda event: self._on_loaded(tab))
        return tab

    async def _reason_to_stop(self, method: str, url: str) -> str:
        if reason := await super()._reason_to_stop(method, url):
            self.tabs.give_up(url)
            self.downloads.give_up(url)
        return reason

    def _notice(self, *notice: str) -> None:
        if len(self.notices) < MAX_EVENTS:
            self.notices.append([part[:MAX_CHARS] for part in notice])

    def _on_page(self, page: Page) -> None:
        page.on("filechooser", self._on_chooser)

    def _on_attachment(self, paused: Json, body: bytes) -> None:
        if paused["responseStatusCode"] == 200:
            self.downloads.add(paused, body)

    def _on_loaded(self, tab: TaskTab) -> None:
        if self.current_action and self.current_action.done() and tab is self.tab:
            spawn(self.toasts.watch(tab))

    async def _on_download(self, file: Download) -> None:
        """A tab that was opened for the file shows it, or has no use."""
        if (slot := self.tabs.all.get(file.frame)) and slot.blank:
            slot.shows_file = await file_pages.show_if_pdf(slot, file)
            slot.led_nowhere = not slot.shows_file

    def _on_chooser(self, chooser: FileChooser) -> None:
        if self.uploads.take(chooser):
            return
        if self.person.in_control:
            self.person.chooser = chooser
        else:
            self._notice("file_chooser")

    async def _on_dialog(self, dialog: Dialog) -> None:
        """Only the action's own tab gets its answer. Opening another page is a wish to leave."""
        answer = self.dialog_answer if dialog.page is self.tab.page else {}
        if self.person.in_control:
            answer = await self.person.ask(dialog)
        usual = "accept" if dialog.type == "beforeunload" else "dismiss"
        choice, text = answer.get("dialog", usual), answer.get("dialog_text")
        if len(self.dialogs) < MAX_EVENTS:
            self.dialogs.append([dialog.type, dialog.message[:MAX_CHARS], choice])
        elif not self.person.in_control:
            self._notice("more_dialogs")
            self.tabs.stop_script(dialog.page)  # Or a loop of them would hold the page for good.
        with contextlib.suppress(Error):
            if choice == "accept":
                await dialog.accept(dialog.default_value if text is None else text)
            else:
                await dialog.dismiss()


def main(settings: Json) -> None:
    # Playwright reads the stack at each call, for a trace that nobody sees. It is slow.
    inspect.stack = lambda context=1: []
    Driver(settings).run()
