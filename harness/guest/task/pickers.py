"""A field's menu, calendar, clock or palette, for the live view.

Chromium draws these in a window of their own. A picture shows it, but a click goes through it to
the page below. So the live view shows its own in that place, and the choice is put into the field.
"""

import asyncio
import contextlib
import os
from dataclasses import dataclass

from harness.guest.browser.devtools import Failed
from harness.guest.browser.frames import Frame, script
from harness.guest.task.elements import TaskTab
from harness.tunnel.frames import Json

_SCRIPT = script(os.path.join(os.path.dirname(os.path.abspath(__file__)), "pickers.js"))
_ESCAPE = {"type": "rawKeyDown", "key": "Escape", "code": "Escape", "windowsVirtualKeyCode": 27}


@dataclass
class Picker:
    """One that is open."""

    tab: TaskTab
    frame: Frame
    field: str  # The field, as an object of that frame.

    async def describe(self) -> Json:
        described = await self.tab.frames.call(self.frame, _SCRIPT, {"op": "describe"}, self.field)
        quads = await self.tab.session.send("DOM.getContentQuads", {"objectId": self.field})
        *_, left, bottom = quads["quads"][0] if quads["quads"] else (0, 0)
        return described | {"at": [int(left), int(bottom)]}

    async def close(self) -> None:
        """The picker takes the key's press. The page would hear its release, so none is sent."""
        await self.tab.session.send("Input.dispatchKeyEvent", _ESCAPE)

    async def choose(self, value: str) -> None:
        await self.close()
        await self.tab.frames.call(
            self.frame, _SCRIPT, {"op": "choose", "value": value}, self.field
        )


async def open_picker(tab: TaskTab) -> Picker | None:
    async def in_frame(frame: Frame) -> Picker | None:
        with contextlib.suppress(Failed):
            closed_roots = await tab.frames.closed_roots(frame) or []
            found = await tab.frames.invoke(frame, _SCRIPT, {"op": "find"}, *closed_roots)
            if "objectId" in found:
                return Picker(tab, frame, found["objectId"])
        return None

    return next(filter(None, await asyncio.gather(*map(in_frame, tab.frames.readable()))), None)
