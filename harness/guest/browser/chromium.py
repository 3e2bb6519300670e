"""What reading and a task share: further roots, and asking the host before each document."""

import asyncio
import contextlib
import os
from contextvars import ContextVar

from harness.guest.browser import documents
from harness.guest.browser.devtools import DevTools, Failed
from harness.guest.browser.roots import ROOTS
from harness.guest.browser.tab import Tab
from harness.guest.runtime import Guest, spawn
from harness.tunnel.frames import Json

TOO_LONG = (1 << 16) + 1  # The host refuses a URL of this length, so the rest need not go.
_method = ContextVar("method", default="GET")  # Of the request that this task is deciding on.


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
    approved = ""  # The URL that the host itself gave, and so has judged already.
    refusal = "BlockedByClient"

    def __init__(self, settings: Json) -> None:
        self.settings = settings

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
        with contextlib.suppress(Failed, OSError):
            if "responseStatusCode" in paused or "responseErrorReason" in paused:
                traffic = self.tab.traffic
                own = paused["frameId"] == traffic.top and "networkId" in paused
                return await documents.answer(
                    self.devtools, paused, traffic.navigation(paused["networkId"]) if own else None
                )
            # To a site, no time is ever skipped: a request leaves when it would have.
            if self.tab.ahead and await self._ask("approved", url):
                await asyncio.sleep(self.tab.ahead)
            _method.set(paused["request"]["method"])
            if paused["resourceType"] == "Document" and (reason := await self._objection(url)):
                await self.devtools.send("Fetch.failRequest", request | {"errorReason": reason})
            else:
                await self.devtools.send("Fetch.continueRequest", request)

    async def _objection(self, url: str) -> str:
        """Ask the host about the rules that the gateway cannot see. A broken browser would not."""
        if self.tab.frozen:
            return "Aborted"  # Chromium stays on the page that it has.
        return "" if url == self.approved or await self._ask("document", url) else self.refusal

    async def _ask(self, question: str, url: str) -> bool:
        asked = {"url": url[:TOO_LONG], "method": _method.get()}
        return bool((await self.tunnel.call(question, asked))["go"])
