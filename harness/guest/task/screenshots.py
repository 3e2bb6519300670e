"""Taking a picture of a tab, and knowing what it leaves out."""

import asyncio
import base64
import contextlib
from collections.abc import AsyncIterator

from playwright.async_api import Error

from harness.guest.browser.devtools import Failed
from harness.guest.task.elements import TaskTab
from harness.guest.task.mouse import HEIGHT, WIDTH
from harness.tunnel.frames import Json

MAX_HEIGHT = 16_000
MAX_TEXTS = 25_000  # More would be over the tunnel's limit on the values in an answer.


async def take(tab: TaskTab, full_page: bool, masking: bool) -> Json:
    """With `masking`, also each text and where it is drawn, so that the host can cover it."""
    page = tab.page
    try:
        await tab.wipe()
        async with contextlib.AsyncExitStack() as stack:
            left_out = await stack.enter_async_context(_room_for_panels(tab)) if full_page else []
            texts = await tab.drawn_texts(full_page) if masking else set()
            image = await page.screenshot(
                full_page=full_page,
                clip={"x": 0, "y": 0, "width": WIDTH, "height": MAX_HEIGHT},
                mask=[frame.locator("input[type=password]") for frame in page.frames],
                timeout=10_000,
            )
            if masking:  # Again, since the page may have changed as the picture was taken.
                texts |= await tab.drawn_texts(full_page)
    except (Error, Failed):
        return {"failure": "timeout"}
    if len(image) > 15_000_000 or len(texts) > MAX_TEXTS:
        return {"failure": "too_large"}
    encoded = base64.b64encode(image).decode()
    return {"url": page.url, "image": encoded, "texts": list(texts), "left_out": left_out}


@contextlib.asynccontextmanager
async def _room_for_panels(tab: TaskTab) -> AsyncIterator[list[str]]:
    """Make the window taller for as long as that shows more. Yields what is still left out."""
    usual = tab.page.viewport_size or {"width": WIDTH, "height": HEIGHT}
    height = usual["height"]

    async def resize(to: int) -> Json:
        await tab.page.set_viewport_size({"width": usual["width"], "height": to})
        await asyncio.sleep(0.2)  # A script may lay the page out, or fill in a list's rows.
        return await _measure(tab)

    try:
        seen = await _measure(tab)
        if seen["hidden"]:  # A little taller first, to see which panels grow with the window.
            seen = await resize(height := height + 10)
            if not seen["growing"] and seen["hidden"]:
                seen = await resize(height := usual["height"])
        for _ in range(3):
            if seen["growing"] and height < MAX_HEIGHT:
                seen = await resize(height := min(height + seen["growing"], MAX_HEIGHT))
        gaps = {"panel": seen["hidden"], "tall": seen["length"] > MAX_HEIGHT}
        yield [name for name, applies in gaps.items() if applies]
    finally:
        if height != usual["height"]:
            await resize(usual["height"])
        await _in_each_frame(tab, "restoreScrolling")


async def _measure(tab: TaskTab) -> Json:
    frames = await _in_each_frame(tab, "hiddenInPanels")
    return frames[0] | {name: max(one[name] for one in frames) for name in ("hidden", "growing")}


async def _in_each_frame(tab: TaskTab, op: str) -> list[Json]:
    top, *inner = tab.frames.readable()
    answers = [await tab.call(top, op)]
    for frame in inner:
        with contextlib.suppress(Failed, TimeoutError):
            answers.append(await asyncio.wait_for(tab.call(frame, op, {"inner": True}), 1))
    return answers
