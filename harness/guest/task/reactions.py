"""Giving a page the moment that it needs to begin what an action set off.

Once that has begun, the usual wait for requests and timers sees it.
"""

import asyncio
import contextlib

from harness.guest import clock
from harness.guest.browser.devtools import DevTools, Failed
from harness.guest.task.elements import TaskTab

MOST_SECONDS = 0.1
# The page reports these during the action. What follows from them comes a little later.
_SIGNS = (
    "Page.windowOpen",
    "Page.frameRequestedNavigation",
    "Page.fileChooserOpened",
    "Network.webSocketFrameSent",
)
_DRAWN = """async () => {
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const reveals = ({ playState, effect, transitionProperty = "" }) => playState === "running"
    && effect.getTiming().iterations < Infinity && !/color|shadow|outline/.test(transitionProperty);
  const animations = Document.prototype.getAnimations.call(document).filter(reveals);
  await Promise.allSettled(animations.map((one) => one.finished));
  return {};
}"""


class Reactions:
    def __init__(self) -> None:
        self._last_sign = -1.0

    async def listen(self, session: DevTools) -> None:
        for sign in _SIGNS:
            session.on(sign, self._note)
        await session.send("Page.enable", {"enableFileChooserOpenedEvent": True})

    async def wait(self, tab: TaskTab, since: float, *, for_workers: bool) -> None:
        """Until the page is drawn again, or the whole moment if more may be on its way."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(MOST_SECONDS):
                with contextlib.suppress(Failed):
                    await tab.frames.evaluate(_DRAWN)
                    has_workers = for_workers and await _has_workers(tab)
                    if self._last_sign < since and not has_workers:
                        return
                await asyncio.sleep(MOST_SECONDS)

    def _note(self, event: object) -> None:
        self._last_sign = clock.now()


async def _has_workers(tab: TaskTab) -> bool:
    """Nothing shows that a worker is busy with a message."""
    pulses = await tab.frames.pulses({"horizon": 0, "skip": 0, "quiet": 0})
    return any(pulse.get("live") for pulse in pulses)
