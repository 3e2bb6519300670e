"""`wait_for`: looking at a page again and again, until it shows some words.

The host does the looking, at the masked text. Or the wait could spell out a password.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated

from harness import loop
from harness.browser.read.page import Page
from harness.browser.tool_schema import About
from harness.results import PageResult

WaitFor = Annotated[
    str | None,
    About("Wait until the page shows these words, for a page that is slow.", between=(0, 200)),
]
LOOK_SECONDS = 0.3  # How long each look waits for the page to settle.
MISSING = "The words in wait_for did not appear in time."


async def appear(
    words: str, look: Callable[[], Awaitable[Page]], timeout: float, clock: Callable[[], float]
) -> bool:
    """Whether they came in time. Enough of `timeout` is left for one more read."""
    ends = clock() + timeout - min(timeout / 4, 2)
    while True:
        began = clock()
        page = await look()
        if await loop.blocking(page.says, words):
            return True
        spent = min(clock() - began, timeout / 5)
        if clock() + 2 * spent >= ends:
            return False
        await asyncio.sleep(min(max(spent, 0.1), 0.5))


def say_missing(result: PageResult) -> None:
    result["incomplete"] = f"{result.get('incomplete', '')} {MISSING}".lstrip()
