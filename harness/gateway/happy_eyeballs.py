"""Trying several addresses at once, so that one that is silent costs a moment and no more."""

import asyncio
import itertools
from collections.abc import Callable, Coroutine
from typing import Any

from harness.policy.urls import Address
from harness.tunnel.pipes import Pipe

HEAD_START = 0.25  # As RFC 8305 advises.


async def race(
    addresses: list[Address], dial: Callable[[Address], Coroutine[Any, Any, Pipe]]
) -> Pipe:
    """The first connection that is made; any other is closed. Raises the last OSError."""
    versions = dict.fromkeys(address.version for address in addresses)  # They take turns.
    families = [[a for a in addresses if a.version == version] for version in versions]
    waiting = [a for pair in itertools.zip_longest(*families) for a in pair if a is not None]
    running: set[asyncio.Task[Pipe]] = set()
    failure = OSError("there is no address")
    try:
        while waiting or running:
            if waiting:
                running.add(asyncio.create_task(dial(waiting.pop(0))))
            done, _ = await asyncio.wait(
                running,
                timeout=HEAD_START if waiting else None,
                return_when=asyncio.FIRST_COMPLETED,
            )
            for attempt in done:
                running.remove(attempt)
                try:
                    return attempt.result()
                except OSError as error:
                    failure = error
        raise failure
    finally:
        for attempt in running:
            attempt.cancel()
            attempt.add_done_callback(_discard)


def _discard(attempt: asyncio.Task[Pipe]) -> None:
    if not attempt.cancelled() and attempt.exception() is None:
        attempt.result().close()
