"""Chromium, launched so that its only way out is the tunnel."""

import asyncio
import contextlib
import os
from pathlib import Path

from playwright._repo_version import version
from playwright.async_api import Error, async_playwright

from harness.guest.browser.confinement import confinement
from harness.guest.browser.tab import Tab
from harness.guest.runtime import Guest
from harness.tunnel.frames import Json

TOO_LONG = (1 << 16) + 1  # The host refuses a URL of this length, so the rest need not go.
HERE = Path(__file__).parent
ARGUMENTS = [
    "--autoplay-policy=user-gesture-required",
    "--disable-gpu",
    "--disable-software-rasterizer",
]
# With Chromium's sandbox off, its processes are no boundary, and fewer of them start sooner.
FEWER_PROCESSES = [
    "--no-zygote",
    "--in-process-gpu",
    "--enable-features=CDPScreenshotNewSurface,NetworkServiceInProcess2",
]
# A pod has an interface, unlike a container. This is a second line behind the cluster's policy.
IN_A_POD = ["--force-webrtc-ip-handling-policy=disable_non_proxied_udp"]
REHEARSAL = "<html><h1>Ready</h1><p>Some <b>text</b>, <a href=/>a link</a> and <code>code</code>."


async def trust(certificates: list[str]) -> None:
    """Add roots where Chromium looks for them. It still checks names and dates."""
    folder = Path.home() / ".pki" / "nssdb"
    for number, pem in enumerate(certificates):
        folder.mkdir(parents=True, exist_ok=True)
        arguments = ["-A", "-a", "-d", f"sql:{folder}", "-t", "CP,,", "-n", f"root-{number}"]
        certutil = await asyncio.create_subprocess_exec("certutil", *arguments, stdin=-1)
        await certutil.communicate(pem.encode())
        if certutil.returncode:
            raise RuntimeError("certutil refused a certificate in ca_cert")


class Chromium(Guest):
    tab: Tab
    refusal = "BlockedByClient"

    async def op_start(
        self, playwright: str, certificates: list[str], rehearse: bool, sandboxed: bool
    ) -> Json:
        if version != playwright:
            return {"playwright": version}
        trusting = asyncio.create_task(trust(certificates))
        os.environ["NODE_COMPILE_CACHE"] = "/opt/lab/node-cache"
        driver = await async_playwright().start()
        arguments = ARGUMENTS + ([] if sandboxed else FEWER_PROCESSES)
        self.browser = await driver.chromium.launch(
            args=arguments + (IN_A_POD if "KUBERNETES_SERVICE_HOST" in os.environ else []),
            chromium_sandbox=sandboxed,
            proxy={"server": f"socks5://127.0.0.1:{await self.listen_socks()}"},
        )
        self.browser.on("disconnected", lambda browser: os._exit(70))
        await trusting
        self.context = await self.browser.new_context(
            accept_downloads=False, viewport={"width": 1280, "height": 800}
        )
        await self.context.add_init_script((HERE / "watch.js").read_text())
        # Unlike `context.route`, this sees every hop of a redirect. It pauses documents only.
        self._devtools = await self.browser.new_browser_cdp_session()
        self._devtools.on("Fetch.requestPaused", self._judge_document)
        await self._devtools.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
        self.tab = Tab(await self.context.new_page())
        self._approved = ""
        if rehearse:
            await self._rehearse()
        about = {"playwright": version, "chromium": self.browser.version}
        return about | ({"renderer": await self._renderer()} if sandboxed else {})

    async def _renderer(self) -> Json:
        processes = (await self._devtools.send("SystemInfo.getProcessInfo"))["processInfo"]
        return confinement([found["id"] for found in processes if found["type"] == "renderer"])

    async def _rehearse(self) -> None:
        """While nobody waits, read a page of our own: every layer is slow the first time."""

        async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
                await reader.readuntil(b"\r\n\r\n")
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n" + REHEARSAL.encode())

        window = {"offset": 0, "max_chars": 99, "links": False}
        self.local = serve
        for _ in range(2):
            await self.op_read("http://rehearsal.invalid/", 10, 1, **window)
        # A blank page keeps its renderer when it goes to a site, so the call gets a new one.
        await self.tab.page.close()
        self.local = None
        self.tab = Tab(await self.context.new_page())
        await self.tab.page.set_content(REHEARSAL)
        await self.tab.visit(None, 10, 1, window)

    async def op_read(self, url: str, timeout: float, wait: float, **window: int) -> Json:
        self._approved = url
        return await self.tab.visit(url, timeout, wait, window)

    async def _judge_document(self, paused: Json) -> None:
        """Ask the host about the rules that the gateway cannot see. A broken browser would not."""
        url, request = paused["request"]["url"], {"requestId": paused["requestId"]}
        with contextlib.suppress(Error, OSError):
            if self.tab.frozen:
                reason = "Aborted"  # Chromium stays on the page that it has.
            elif (
                url == self._approved
                or (await self.tunnel.call("document", {"url": url[:TOO_LONG]}))["go"]
            ):
                await self._devtools.send("Fetch.continueRequest", request)
                return
            else:
                reason = self.refusal
            await self._devtools.send("Fetch.failRequest", request | {"errorReason": reason})


def main() -> None:
    Chromium().run()
