"""Showing a downloaded file as a page, so that it is read as any other is."""

import contextlib

from playwright.async_api import Browser

from harness.guest.browser import files
from harness.guest.browser.devtools import Failed
from harness.guest.browser.tab import Tab
from harness.guest.browser.writes import Writes
from harness.guest.task.downloads import Download
from harness.guest.task.tabs import PlaywrightSession, Slot
from harness.tunnel.frames import Json


async def read(browser: Browser, file: Download, options: Json) -> Json:
    """In a profile of its own, which no site can reach."""
    try:
        shown = await files.as_page(file.name, file.kind, file.path.read_bytes())
    except files.Unreadable as problem:
        return problem.failure
    async with await browser.new_page(offline=True) as page:
        tab = Tab(PlaywrightSession(await page.context.new_cdp_session(page)), Writes())
        await _show(await tab.start(""), shown.html)
        answer = await tab.read(options)
    about = {"url": file.url or file.page_url, "title": answer["title"] or file.name}
    return answer | about | {"unread": answer["unread"] + shown.notes}


async def show_if_pdf(slot: Slot, file: Download) -> bool:
    """A page may open a PDF of its own making in a new tab, and this Chromium has no viewer."""
    if file.url or not file.is_whole or not (data := file.path.read_bytes()).startswith(b"%PDF-"):
        return False
    with contextlib.suppress(files.Unreadable, Failed):
        shown = await files.as_page(file.name, files.PDF, data)
        if tab := await slot.tab:
            await _show(tab, shown.html)
            tab.traffic.shown.notes += shown.notes
            return True
    return False


async def _show(tab: Tab, html: str) -> None:
    await tab.session.send("Page.setDocumentContent", {"frameId": tab.frames.top.id, "html": html})
