"""Running a hostile program in a browser's place, to see what holds once a page owns the browser.

The program is guest/lab/hostile.py.
"""

import asyncio
from collections.abc import Awaitable, Callable

from harness.review.targets.protocol import Answer, RawRequest
from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import Json
from harness.tunnel.streams import Stream


async def send_from(
    sandbox: Sandbox,
    requests: list[RawRequest],
    gateway: Callable[[Json, Stream], Awaitable[None]] | None = None,
) -> Answer:
    """Send each on a connection of its own, by the sandbox's network or else by `gateway`."""
    link = await Link.start(sandbox, "lab.hostile", {}, 120)
    try:
        if gateway:
            link.tunnel.serve = gateway
        replies = [await link.tunnel.call("send", vars(request), 1 << 20) for request in requests]
        return Answer("\n".join(reply["text"] for reply in replies))
    finally:
        await asyncio.shield(link.close())
