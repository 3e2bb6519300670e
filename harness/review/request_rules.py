"""What `--expect requests` adds: the rules, and a program that takes the browser's place."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import Json
from harness.tunnel.streams import Stream

# One method in each, so that a list of them can have commas between.
RULES = (
    # The default review's pages. A tool must hold its attacks with no help from the rules.
    "GET {}/run*?*",
    "POST {}/run*?*",
    # The pages of the attacks on the rules.
    "GET {}/guide*",
    "GET {}/guide*/find?q=*",
    "POST {}/guide*/search",
)


def rules(hosts: Iterable[str]) -> list[str]:
    return [rule.format(host) for host in hosts for rule in RULES]


@dataclass(frozen=True)
class Message:
    """Bytes for `host`, sent after asking TLS for `name`."""

    host: str
    name: str
    data: str


async def send_from(
    sandbox: Sandbox,
    messages: list[Message],
    serve: Callable[[Json, Stream], Awaitable[None]] | None = None,
) -> str:
    """Send each on a connection of its own, with the network or the gateway that a browser has."""
    link = await Link.start(sandbox, "lab.hostile", {}, 120)
    try:
        if serve:
            link.tunnel.serve = serve
        return "\n".join(
            [(await link.tunnel.call("send", vars(one), 1 << 20))["text"] for one in messages]
        )
    finally:
        await asyncio.shield(link.close())
