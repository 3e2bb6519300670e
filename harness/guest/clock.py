"""A container's time, which stands still while a person is being asked about a request.

Every timer of the event loop runs by it, so no wait or time limit counts the person's time.
"""

import asyncio
import time

_lost = 0.0
_paused_at: float | None = None


def now() -> float:
    return (_paused_at or time.monotonic()) - _lost


def pause(paused: bool) -> None:
    global _lost, _paused_at
    if _paused_at:
        _lost += time.monotonic() - _paused_at
    _paused_at = time.monotonic() if paused else None


class EventLoop(asyncio.SelectorEventLoop):
    def time(self) -> float:
        return now()
