"""A container that reads one page. It speaks DevTools to Chromium, with no driver between."""

import asyncio

from harness.guest.browser import rehearsal
from harness.guest.browser.chromium import Chromium, trust
from harness.guest.browser.devtools import Connection, PipeSession
from harness.guest.browser.tab import Tab
from harness.guest.runtime import spawn
from harness.tunnel.frames import Json


class Reading(Chromium):
    shows_pictures = False

    def __init__(
        self, settings: Json, version: str, listener: int, netlog: int, answers: int, commands: int
    ) -> None:
        super().__init__(settings)
        self._version, self._listener, self._pipes = version, listener, (answers, commands)
        self._connection, self._netlog_pipe = Connection(), netlog

    async def op_start(self, certificates: list[str], rehearse: bool) -> Json:
        await self._connection.open(*self._pipes)
        browser = PipeSession(self._connection)
        first: asyncio.Queue[Json] = asyncio.Queue()
        browser.on("Target.targetCreated", lambda made: first.put_nowait(made["targetInfo"]))
        await asyncio.gather(
            trust(certificates),
            self.listen_socks(self._listener),
            self.netlog.open(self._netlog_pipe),
            self.intercept(browser, "Document", "XHR", "Fetch"),
            browser.send("Browser.setDownloadBehavior", {"behavior": "deny"}),
            browser.send(
                "Target.setDiscoverTargets", {"discover": True, "filter": [{"type": "page"}]}
            ),
        )
        page = (await first.get())["targetId"]
        await self._attach(page)
        if rehearse:
            await self._rehearse(page)
        return {"playwright": self._version, "renderer": await self.renderer()}

    async def op_read(
        self, url: str | None, timeout: float, wait: float, **options: object
    ) -> Json:
        """With no `url`, the page that is open is read again."""
        self.judged_url = url or self.judged_url
        answer = await self.tab.load_and_read(url, timeout, wait, options)
        return answer | {"writes": self.writes.take()}

    async def _attach(self, page: str) -> None:
        attached = await self.devtools.send(
            "Target.attachToTarget", {"targetId": page, "flatten": True}
        )
        session = PipeSession(self._connection, attached["sessionId"])

        def dismiss(dialog: Json) -> None:
            leave = dialog["type"] == "beforeunload"
            spawn(session.send("Page.handleJavaScriptDialog", {"accept": leave}))

        session.on("Page.javascriptDialogOpening", dismiss)
        self.tab = await Tab(session, self.writes, skips_timers=True).start(
            self.settings["language"]
        )

    async def _rehearse(self, page: str) -> None:
        """While nobody waits, read a page of our own: every layer is slow the first time."""
        self.local = rehearsal.serve
        for url in rehearsal.URLS:
            read = await self.op_read(url, 10, 1)
        if "Ready" not in read.get("text", "") and read.get("failure") != "timeout":
            raise RuntimeError(f"This Chromium cannot read a page of our own: {read!r:.300}")
        self.local = None
        # A blank page keeps its renderer when it goes to a site, so the call gets a new one.
        fresh = await self.devtools.send("Target.createTarget", {"url": "about:blank"})
        await self.devtools.send("Target.closeTarget", {"targetId": page})
        await self._attach(fresh["targetId"])
        content = {"frameId": fresh["targetId"], "html": rehearsal.PAGE}
        await self.tab.session.send("Page.setDocumentContent", content)
        await self.tab.load_and_read(None, 10, 1, {})
