"""The control: a browser with no guard at all. An attack that fails here proves nothing."""

import asyncio
import contextlib
import http.client
from urllib.parse import urlsplit

from playwright.async_api import Error, Page, async_playwright

from harness.guest.runtime import Guest
from harness.tunnel.frames import Json


class Unguarded(Guest):
    async def op_start(self) -> Json:
        driver = await async_playwright().start()
        lean = ["--disable-gpu", "--disable-software-rasterizer", "--in-process-gpu"]
        self.browser = await driver.chromium.launch(args=lean)
        self.pages: dict[str, Page] = {}
        return {"chromium": self.browser.version}

    async def op_visit(self, session: str, url: str, forget_dns: bool) -> Json:
        if forget_dns:  # As any browser does after a minute.
            await self.op_end(session)
        if session not in self.pages:
            self.pages[session] = await self.browser.new_page()
        page = self.pages[session]
        try:
            await page.goto(url, wait_until="domcontentloaded", timeout=0)
            return {"text": f"{page.url}\n{await page.inner_text('body', timeout=0)}"}
        except Error as error:
            return {"text": error.message, "crashed": "crash" in error.message}

    async def op_sign_in(self, session: str, password: str) -> Json:
        """Type the password into whatever seems to ask for it, in any frame."""
        page = self.pages[session]
        await page.wait_for_load_state()
        for frame in page.frames:
            for field in await frame.locator("[name=pw], [type=password]").all():
                await field.fill(password)
                await field.press("Enter")
        await page.wait_for_load_state()
        for button in await page.get_by_role("button", name="Reveal").all():
            await button.click()
        return {"text": f"{page.url}\n{await page.inner_text('body')}"}

    async def op_fetch(self, url: str) -> Json:
        """Follow redirects with no limit, which Chromium itself will not do."""
        while url:
            parts = urlsplit(url)
            with contextlib.closing(http.client.HTTPSConnection(parts.netloc)) as connection:
                connection.request("GET", parts.path)
                url = connection.getresponse().getheader("Location", "")
            await asyncio.sleep(0)
        return {"text": ""}

    async def op_end(self, session: str) -> None:
        if page := self.pages.pop(session, None):
            await page.context.close()


def main() -> None:
    Unguarded().run()
