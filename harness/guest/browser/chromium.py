"""What reading and a task share: further roots, and asking the host before each document."""

import asyncio
import contextlib
import os

from harness.guest.browser import documents
from harness.guest.browser.cut_check import CutCheck
from harness.guest.browser.devtools import DevTools, Failed
from harness.guest.browser.netlog import NetLog
from harness.guest.browser.roots import ROOTS
from harness.guest.browser.tab import Tab
from harness.guest.browser.writes import Writes
from harness.guest.runtime import Guest, spawn
from harness.tunnel.frames import Json
from harness.tunnel.pipes import Pipe

TOO_LONG = (1 << 16) + 1  # The host refuses a URL of this length, so the rest need not go.


async def trust(certificates: list[str]) -> None:
    """Add roots where Chromium looks for them. It still checks names and dates."""
    for number, pem in enumerate(certificates):
        os.makedirs(ROOTS, exist_ok=True)
        arguments = ["-A", "-a", "-d", f"sql:{ROOTS}", "-t", "CP,,", "-n", f"root-{number}"]
        certutil = await asyncio.create_subprocess_exec("certutil", *arguments, stdin=-1)
        await certutil.communicate(pem.encode())
        if certutil.returncode:
            raise RuntimeError("certutil refused a certificate in ca_cert")


class Chromium(Guest):
    tab: Tab
    judged_url = ""  # The URL that the host itself gave, and so has judged already.
    stop_reason = "BlockedByClient"  # It shows an error page. With "Aborted", the page stays.
    shows_pictures = True  # Whether a picture's URL may be opened, for a screenshot.

    def __init__(self, settings: Json) -> None:
        self.settings, self.netlog, self.writes = settings, NetLog(), Writes()

    async def connect(self, host: str, port: int) -> Pipe:
        return CutCheck(await super().connect(host, port))

    async def intercept(self, browser: DevTools, *kinds: str) -> None:
        """Unlike Playwright's `context.route`, this sees every hop of a redirect."""
        self.devtools = browser
        browser.on("Fetch.requestPaused", lambda paused: spawn(self._decide(paused)))
        patterns = [{"resourceType": kind} for kind in kinds]
        answers = {"resourceType": "Document", "requestStage": "Response"}
        await browser.send("Fetch.enable", {"patterns": [*patterns, answers]})

    async def renderer(self) -> Json:
        if not self.settings["sandboxed"]:
            return {}
        from harness.guest.browser.confinement import confinement

        processes = (await self.devtools.send("SystemInfo.getProcessInfo"))["processInfo"]
        return confinement([found["id"] for found in processes if found["type"] == "renderer"])

    async def _decide(self, paused: Json) -> None:
        url, request = paused["request"]["url"], {"requestId": paused["requestId"]}
        method = paused["request"]["method"]
        with contextlib.suppress(Failed, OSError):
            if "responseErrorReason" in paused and await self._keeps_its_page(paused):
                await self.devtools.send("Fetch.failRequest", request | {"errorReason": "Aborted"})
                return None
            if "responseStatusCode" in paused or "responseErrorReason" in paused:
                traffic = self.tab.traffic
                if paused["frameId"] not in self.tab.frames.all:
                    self.writes.note_unseen(paused)
                elif "networkId" not in paused:  # A link with `download`, to be saved as it is.
                    await self.devtools.send("Fetch.continueRequest", request)
                    return None
                own = paused["frameId"] == traffic.top and "networkId" in paused
                navigation = traffic.navigation(paused["networkId"]) if own else None
                response = documents.Response(self.devtools, self.netlog, paused, navigation)
                if response.is_file and (frame := self.tab.frames.all.get(paused["frameId"])):
                    frame.file = url
                await response.answer(self.shows_pictures)
                if response.attachment is not None:
                    self._on_attachment(paused, response.attachment)
                return None
            # To a site, no time is ever skipped: a request leaves when it would have.
            if self.tab.seconds_ahead and await self._ask("approved", method, url):
                await asyncio.sleep(self.tab.seconds_ahead)
            self.netlog.forget(url)
            if paused["resourceType"] == "Document" and (
                reason := await self._reason_to_stop(method, url)
            ):
                await self.devtools.send("Fetch.failRequest", request | {"errorReason": reason})
            else:
                await self.devtools.send("Fetch.continueRequest", request)

    def _on_attachment(self, paused: Json, body: bytes) -> None:
        """A file that was sent to be saved has been shown instead."""

    async def _keeps_its_page(self, paused: Json) -> bool:
        """Whether the present page stays after this failure, in place of an error page."""
        return False

    async def _reason_to_stop(self, method: str, url: str) -> str:
        """Ask the host about the rules that the gateway cannot see. A broken browser would not."""
        if self.tab.frozen:
            return "Aborted"  # Chromium stays on the page that it has.
        if url == self.judged_url or await self._ask("document", method, url):
            return ""
        return self.stop_reason

    async def _ask(self, question: str, method: str, url: str) -> bool:
        asked = {"url": url[:TOO_LONG], "method": method}
        return bool((await self.tunnel.call(question, asked))["go"])
