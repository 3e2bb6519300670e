"""The brief messages that pages have shown since the last answer. page/toasts.js finds them."""

import contextlib
import json

from harness.guest import clock
from harness.guest.browser.devtools import DevTools, Failed
from harness.guest.task.elements import TaskTab
from harness.tunnel.frames import Json

KEPT = 20
LAG = 0.5  # Seconds. One that is told so soon after an answer may have been in that answer.


class Toasts:
    def __init__(self) -> None:
        self._seen: dict[str, list[bool]] = {}  # Whether each is still there, and came early.
        self.early_until = 0.0

    async def listen(self, session: DevTools) -> None:
        session.on("Runtime.bindingCalled", self._on_told)
        binding = {"name": "toast", "executionContextName": "harness"}  # No page can call it.
        await session.send("Runtime.addBinding", binding)

    async def watch(self, tab: TaskTab) -> None:
        """For a page that has come between two calls. Otherwise its first snapshot begins this."""
        with contextlib.suppress(Failed):
            await tab.call(tab.frames.top, "tellToasts")

    def take(self) -> list[list[object]]:
        seen, self._seen, self.early_until = self._seen, {}, clock.now() + LAG
        return [[text, *flags] for text, flags in seen.items()]

    def _on_told(self, event: Json) -> None:
        text, is_there = json.loads(event["payload"])
        if is_there:
            self._seen[text] = [True, clock.now() < self.early_until]
        elif text in self._seen:
            self._seen[text][0] = False
        if len(self._seen) > KEPT:
            del self._seen[next(iter(self._seen))]
