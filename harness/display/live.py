"""The live view: pictures and input go through the kernel and the tunnel, and over no other port.

Neither way waits for a running cell. Pictures are sent from the harness's own thread. Input comes
on the kernel's control channel, which is served apart from cells, as an interrupt is.
"""

import asyncio
import secrets
import time
import weakref
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from IPython.core.getipython import get_ipython

from harness import loop
from harness.browser import Task
from harness.display.widgets import Panel
from harness.tunnel.frames import Json

MESSAGE = "harness_live_view"
LEASE = 45  # Seconds of pictures for each "watch", so that a view nobody sees costs nothing.
PAUSE = 0.2
_views = weakref.WeakValueDictionary[str, "_View"]()


class _View(anywidget.AnyWidget):
    _esm = (Path(__file__).parent / "live.js").read_text()
    name = traitlets.Unicode().tag(sync=True)  # Empty if the kernel has no control channel.
    seen = traitlets.Dict().tag(sync=True)
    picture = traitlets.Bytes().tag(sync=True)

    def __init__(self, task: Task, name: str) -> None:
        super().__init__(name=name)
        self._task, self._until, self._asking = task, 0.0, False
        self._in_order, self._last = asyncio.Lock(), Json()
        self._showing: asyncio.Task[None] | None = None
        self.on_msg(lambda _, message, buffers: loop.submit(self.hear(message)))

    async def hear(self, message: Json) -> None:
        self._until, takeover = time.monotonic() + LEASE, self._task.takeover
        if self._showing is None or self._showing.done():
            self._showing = loop.spawn(self._show())
        if message["kind"] == "watch":
            return
        self._last = message
        async with self._in_order:
            if message["kind"] == "control":
                self._asking = bool(message["person"])
                await (takeover.take_control() if self._asking else takeover.hand_back())
                self._asking = False
                self.seen = self.seen | self._control
            elif message["kind"] != "move" or message is self._last:
                await takeover.send(message)

    @property
    def _control(self) -> Json:
        return {"controlled": self._task.controlled, "asking": self._asking}

    async def _show(self) -> None:
        while time.monotonic() < self._until:
            seen, self.picture = await self._task.takeover.frame()
            self.seen = seen | self._control
            await asyncio.sleep(PAUSE)


def _on_control(stream: object, identities: object, message: Json) -> None:
    if view := _views.get(message["content"]["view"]):
        loop.submit(view.hear(message["content"]["event"]))


def live_view(task: Task) -> Panel:
    """Show a task's browser as it works, and let the person take it over and hand it back."""
    kernel = getattr(get_ipython(), "kernel", None)
    handlers: dict[str, Any] = getattr(kernel, "control_handlers", {})
    view = _View(task, secrets.token_hex(8) if handlers else "")
    handlers[MESSAGE], _views[view.name] = _on_control, view
    return Panel([view])
