"""The live view: frames and input go through the kernel and the tunnel, and over no other port."""

import asyncio
from pathlib import Path
from typing import Any

import anywidget
import traitlets

from harness import loop
from harness.browser import Task
from harness.display.widgets import Panel


class _Screen(anywidget.AnyWidget):
    _esm = (Path(__file__).parent / "live.js").read_text()
    address = traitlets.Unicode("No page is open.").tag(sync=True)
    controlled = traitlets.Bool(False).tag(sync=True)


def live_view(task: Task) -> Panel:
    """Show a task's browser as it works, and let the person take it over and hand it back."""
    screen, in_order = _Screen(), asyncio.Lock()

    async def handle(message: dict[str, Any]) -> None:
        if message["kind"] == "frame":
            screen.address, image = await task.screen.frame()
            screen.send({}, [image])
            return
        async with in_order:
            if message["kind"] == "control":
                await task.screen.give_control(person=bool(message["person"]))
            else:
                await task.screen.send(message)
            screen.controlled = task.controlled

    screen.on_msg(lambda _, message, buffers: loop.submit(handle(message)))
    return Panel([screen])
