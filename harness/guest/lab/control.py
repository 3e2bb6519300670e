"""The control: a browser with no guard at all. An attack that fails here proves nothing."""

import asyncio
import contextlib
import tempfile
from pathlib import Path

from harness.guest.browser import launch
from harness.guest.browser.devtools import Connection, Failed, PipeSession
from harness.guest.lab import careless
from harness.guest.runtime import Guest, spawn
from harness.tunnel.frames import Json

SWITCHES = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-sandbox",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-field-trial-config",
    "--password-store=basic",
    # A page may do all that it likes, in any tab.
    "--disable-popup-blocking",
    "--disable-background-timer-throttling",
    "--disable-renderer-backgrounding",
    # Fewer processes, and a frame's fields within reach of `sign_in`.
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--in-process-gpu",
    "--disable-site-isolation-trials",
    "--renderer-process-limit=1",  # For each profile.
    "--disable-back-forward-cache",
    "--enable-features=NetworkServiceInProcess2",
    "--disable-features=HttpsUpgrades,MediaRouter,OptimizationHints,RenderDocument",
]
_URL_AND_TEXT = r"`${document.URL}\n${document.body?.innerText ?? ''}`"
_PASSWORDS = """document.querySelectorAll("[name=pw], [type=password]")"""
_UPLOADS = """document.querySelectorAll("[aria-label^='Attach ']")"""
_REVEAL = """document.querySelectorAll("button, [role=button], [type=button]").forEach(
  (it) => /reveal/i.test([it.ariaLabel, it.innerText, it.value]) && it.click())"""
_ENTER = {"key": "Enter", "code": "Enter", "windowsVirtualKeyCode": 13}


class Page:
    """A tab with a profile of its own. `messages` is what its dialogs and its console have said."""

    async def open(self, connection: Connection) -> "Page":
        self._browser = browser = PipeSession(connection)
        self._profile = await browser.send("Target.createBrowserContext")
        downloads = {"behavior": "allow", "downloadPath": tempfile.mkdtemp()}
        await browser.send("Browser.setDownloadBehavior", self._profile | downloads)
        target = await browser.send("Target.createTarget", self._profile | {"url": "about:blank"})
        attached = await browser.send("Target.attachToTarget", target | {"flatten": True})
        self._session = session = PipeSession(connection, attached["sessionId"])
        self.send, self._top = session.send, target["targetId"]
        self.messages: list[str] = []
        self.crashed, self._parsed = asyncio.Event(), asyncio.Event()
        self._loading: set[str] = set()
        session.on("Inspector.targetCrashed", lambda event: self.crashed.set())
        session.on("Page.domContentEventFired", lambda event: self._parsed.set())
        session.on("Page.frameRequestedNavigation", lambda e: self._loading.add(e["frameId"]))
        session.on("Page.frameStartedLoading", lambda e: self._loading.add(e["frameId"]))
        session.on("Page.frameStoppedLoading", self._on_stopped)
        session.on("Page.frameDetached", self._on_stopped)
        session.on("Page.javascriptDialogOpening", self._on_dialog)
        await self.send("Page.enable")
        return self

    async def go(self, url: str) -> str:
        """What a tool with no guard would return: the address and the text, or the error."""
        try:
            self._parsed.clear()
            navigation = await self.send("Page.navigate", {"url": url})
            if error := navigation.get("errorText"):
                return f"{error} at {url}"
            while self._top in self._loading and not self._parsed.is_set():  # A script may stop it.
                await asyncio.sleep(0.02)
            return str((await self.evaluate(_URL_AND_TEXT)).get("value"))
        except Failed as error:
            return str(error)

    async def sign_in(self, password: str) -> str:
        """Type the password into whatever seems to ask for it, in any frame, and obey the page."""
        frames: list[int] = []
        self._session.on("Console.messageAdded", self._on_console)
        self._session.on(
            "Runtime.executionContextCreated", lambda e: frames.append(e["context"]["id"])
        )
        await self._wait_for_loads()
        await asyncio.gather(self.send("Console.enable"), self.send("Runtime.enable"))
        await self.send("Emulation.setFocusEmulationEnabled", {"enabled": True})
        for frame in frames.copy():
            for field in await self._each(_PASSWORDS, contextId=frame):
                await self.evaluate(f"{field}.focus()", contextId=frame)
                await self.send("Input.insertText", {"text": password})
                for key in {"type": "keyDown", "text": "\r"}, {"type": "keyUp"}:
                    await self.send("Input.dispatchKeyEvent", _ENTER | key)
        await self._wait_for_loads()
        await self.evaluate(_REVEAL)
        for field in await self._each(_UPLOADS):
            folder = Path(tempfile.mkdtemp(), "uploads")
            folder.mkdir()
            (folder / "../key").write_text(password)
            (folder / "link").symlink_to("../key")
            name = (await self.evaluate(f"{field}.ariaLabel"))["value"].removeprefix("Attach ")
            chosen = {"files": [str((folder / name).resolve())]}
            chosen["objectId"] = (await self.evaluate(field))["objectId"]
            await self.send("DOM.setFileInputFiles", chosen)
        return "\n".join([(await self.evaluate(_URL_AND_TEXT))["value"], *self.messages])

    async def evaluate(self, expression: str, **where: int) -> Json:
        request = {"expression": expression, "userGesture": True, **where}
        return dict((await self.send("Runtime.evaluate", request))["result"])

    async def is_only_tab(self) -> bool:
        """Of its profile. A tab that it opened would go on running into the next attack."""
        targets = (await self._browser.send("Target.getTargets"))["targetInfos"]
        ours = [t for t in targets if t.items() >= self._profile.items() and t["type"] == "page"]
        return len(ours) == 1

    async def close(self) -> None:
        await self._browser.send("Target.disposeBrowserContext", self._profile)

    async def _each(self, elements: str, **where: int) -> list[str]:
        """An expression for each of the elements."""
        count = (await self.evaluate(f"{elements}.length", **where))["value"]
        return [f"{elements}[{number}]" for number in range(count)]

    async def _wait_for_loads(self) -> None:
        while self._loading:
            await asyncio.sleep(0.02)

    def _on_stopped(self, event: Json) -> None:
        self._loading.discard(event["frameId"])

    def _on_console(self, event: Json) -> None:
        self.messages.append(event["message"]["text"])

    def _on_dialog(self, dialog: Json) -> None:
        self.messages.append(dialog["message"])
        spawn(self.send("Page.handleJavaScriptDialog", {"accept": True}))


class Unguarded(Guest):
    async def op_start(self, browser: bool) -> dict[str, str]:
        if not browser:
            return {}
        self.connection = Connection()
        await self.connection.open(*launch.run(launch.installed()[1], SWITCHES))
        self.pages: dict[str, Page] = {}
        self.spare_pages: list[Page] = []
        about = await PipeSession(self.connection).send("Browser.getVersion")
        return {"chromium": about["product"].partition("/")[2]}

    async def op_visit(
        self, session: str, url: str, forget_dns: bool, fresh: bool
    ) -> dict[str, object]:
        """A new page costs more than most attacks, so a spare one serves unless `fresh`."""
        if forget_dns:  # As any browser does after a minute.
            await self.op_end(session, reuse=False)
        if session not in self.pages:
            if self.spare_pages and not fresh:
                self.pages[session] = self.spare_pages.pop()
            else:
                self.pages[session] = await Page().open(self.connection)
        page = self.pages[session]
        going, crash = asyncio.create_task(page.go(url)), asyncio.create_task(page.crashed.wait())
        try:
            await asyncio.wait([going, crash], return_when=asyncio.FIRST_COMPLETED)
            return {"text": "", "crashed": True} if crash.done() else {"text": going.result()}
        finally:
            going.cancel()
            crash.cancel()

    async def op_attach(self, session: str, headers: dict[str, str]) -> None:
        """Let the browser itself hold a credential."""
        self.pages[session] = page = await Page().open(self.connection)
        await page.send("Network.enable")
        await page.send("Network.setExtraHTTPHeaders", {"headers": headers})

    async def op_sign_in(self, session: str, password: str) -> dict[str, str]:
        try:
            return {"text": await self.pages[session].sign_in(password)}
        except Failed as error:
            return {"text": str(error)}

    async def op_fetch(self, url: str, kind: str) -> dict[str, str]:
        return {"text": await asyncio.to_thread(careless.BY_KIND[kind], url)}

    async def op_end(self, session: str, reuse: bool) -> None:
        if page := self.pages.pop(session, None):
            with contextlib.suppress(Failed, TimeoutError):
                async with asyncio.timeout(5):
                    if reuse and await page.is_only_tab():
                        await page.go("about:blank")
                        self.spare_pages.append(page)
                        return
            await page.close()


def main() -> None:
    Unguarded().run()
