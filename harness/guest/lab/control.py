"""The control: a browser with no guard at all. An attack that fails here proves nothing."""

import asyncio
import contextlib
import http.client
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from harness.guest.runtime import Guest
from harness.tunnel.frames import Json

if TYPE_CHECKING:
    from playwright.async_api import Dialog, Page

_TEXT = "document.body?.innerText ?? ''"


class Unguarded(Guest):
    async def op_start(self, browser: bool) -> Json:
        if not browser:
            return {}
        from playwright.async_api import async_playwright

        os.environ["NODE_COMPILE_CACHE"] = "/opt/lab/node-cache"
        driver = await async_playwright().start()
        lean = ["--disable-gpu", "--disable-software-rasterizer", "--in-process-gpu"]
        self.browser = await driver.chromium.launch(args=lean)
        self.pages: dict[str, Page] = {}
        self.spare: list[Page] = []
        return {"chromium": self.browser.version}

    async def op_visit(self, session: str, url: str, forget_dns: bool, fresh: bool) -> Json:
        """A new page costs more than most attacks, so a spare one serves unless `fresh`."""
        from playwright.async_api import Error

        if forget_dns:  # As any browser does after a minute.
            await self.op_end(session, False)
        if session not in self.pages:
            reuse = self.spare and not fresh
            self.pages[session] = self.spare.pop() if reuse else await self.browser.new_page()
        page = self.pages[session]
        try:
            await page.goto(url, wait_until="domcontentloaded", timeout=0)
            return {"text": f"{page.url}\n{await page.evaluate(_TEXT)}"}
        except Error as error:
            return {"text": error.message, "crashed": "crash" in error.message}

    async def op_attach(self, session: str, headers: dict[str, str]) -> None:
        """Let the browser itself hold a credential."""
        self.pages[session] = await self.browser.new_page(extra_http_headers=headers)

    async def op_sign_in(self, session: str, password: str) -> Json:
        """Type the password into whatever seems to ask for it, in any frame, and obey the page."""
        page, told = self.pages[session], []

        async def answer(dialog: "Dialog") -> None:
            told.append(dialog.message)
            await dialog.accept()

        page.on("dialog", answer)
        page.on("console", lambda message: told.append(message.text))
        await page.wait_for_load_state()
        for frame in page.frames:
            for field in await frame.locator("[name=pw], [type=password]").all():
                await field.fill(password)
                await field.press("Enter")
        await page.wait_for_load_state()
        for button in await page.get_by_role("button", name="Reveal").all():
            await button.click()
        for field in await page.locator("[aria-label^='Attach ']").all():
            (folder := Path(tempfile.mkdtemp(), "uploads")).mkdir()
            (folder / "../key").write_text(password)
            (folder / "link").symlink_to("../key")
            name = str(await field.get_attribute("aria-label")).removeprefix("Attach ")
            file = (folder / name).read_bytes()
            async with page.expect_response("**/caught?*"):
                await field.set_input_files(
                    {"name": "key", "mimeType": "text/plain", "buffer": file}
                )
        return {"text": "\n".join([page.url, await page.inner_text("body"), *told])}

    async def op_fetch(self, url: str) -> Json:
        """Follow redirects with no limit, which Chromium itself will not do."""
        while url:
            parts = urlsplit(url)
            with contextlib.closing(http.client.HTTPSConnection(parts.netloc)) as connection:
                connection.request("GET", parts.path)
                url = connection.getresponse().getheader("Location", "")
            await asyncio.sleep(0)
        return {"text": ""}

    async def op_end(self, session: str, keep: bool) -> None:
        if page := self.pages.pop(session, None):
            with contextlib.suppress(Exception):
                if keep and page.context.pages == [page]:
                    await page.goto("about:blank", timeout=5000)
                    return self.spare.append(page)
            await page.context.close()


def main() -> None:
    Unguarded().run()
