"""A container that reads one page. It speaks DevTools to Chromium, with no driver between."""

import asyncio
import contextlib

from harness.guest.browser.chromium import Chromium, trust
from harness.guest.browser.devtools import Connection, Target
from harness.guest.browser.tab import Tab
from harness.guest.runtime import spawn
from harness.tunnel.frames import Json

REHEARSAL = "<html><h1>Ready</h1><p>Some <b>text</b>, <a href=/>a link</a> and <code>code</code>."


class Reading(Chromium):
    def __init__(
        self, settings: Json, version: str, listener: int, answers: int, commands: int
    ) -> None:
        super().__init__(settings)
        self._version, self._listener, self._pipes = version, listener, (answers, commands)
        self._connection = Connection()

    async def op_start(self, certificates: list[str], rehearse: bool) -> Json:
        await self._connection.open(*self._pipes)
        browser = Target(self._connection)
        first: asyncio.Queue[Json] = asyncio.Queue()
        browser.on("Target.targetCreated", lambda made: first.put_nowait(made["targetInfo"]))
        await asyncio.gather(
            trust(certificates),
            self.listen_socks(self._listener),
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

    async def op_read(self, url: str, timeout: float, wait: float, **options: object) -> Json:
        self.approved = url
        return await self.tab.visit(url, timeout, wait, options)

    async def _attach(self, page: str) -> None:
        attached = await self.devtools.send(
            "Target.attachToTarget", {"targetId": page, "flatten": True}
        )
        session = Target(self._connection, attached["sessionId"])

        def dismiss(dialog: Json) -> None:
            leave = dialog["type"] == "beforeunload"
            spawn(session.send("Page.handleJavaScriptDialog", {"accept": leave}))

        session.on("Page.javascriptDialogOpening", dismiss)
        self.tab = await Tab(session, skips=True).start(self.settings["language"])

    async def _rehearse(self, page: str) -> None:
        """While nobody waits, read a page of our own: every layer is slow the first time."""

        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
                await reader.readuntil(b"\r\n\r\n")
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n" + REHEARSAL.encode())

        self.local = serve
        await self.op_read("http://rehearsal.invalid/", 10, 1)
        self.local = None
        # A blank page keeps its renderer when it goes to a site, so the call gets a new one.
        fresh = await self.devtools.send("Target.createTarget", {"url": "about:blank"})
        await self.devtools.send("Target.closeTarget", {"targetId": page})
        await self._attach(fresh["targetId"])
        content = {"frameId": fresh["targetId"], "html": REHEARSAL}
        await self.tab.session.send("Page.setDocumentContent", content)
        await self.tab.visit(None, 10, 1, {})
