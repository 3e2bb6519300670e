"""The end of a chapter."""

import asyncio

from harness import loop
from harness.sandbox.link import Link


def clean_up() -> None:
    """End every lab, task and preview of this kernel's.

    A cell that is run twice starts two, and a widget or a traceback may keep the first alive.
    """

    async def close() -> None:
        await asyncio.shield(asyncio.gather(*(link.close() for link in list(Link.every))))

    loop.run(close())
