"""A widget that is heard while a cell runs.

Its messages come on the kernel's control channel, which is served apart from cells, as an
interrupt is. A front end with no such channel sends them in the ordinary way.
"""

import os
import secrets
import weakref
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from IPython.core.getipython import get_ipython

from harness import loop
from harness.tunnel.frames import Json

MESSAGE = "harness_live_view"
_widgets = weakref.WeakValueDictionary[str, "ControlWidget"]()


def script(*names: str) -> str:
    """A front end's files, after the `sender` function that it uses."""
    return "\n".join((Path(__file__).parent / file).read_text() for file in ("control.js", *names))


class ControlWidget(anywidget.AnyWidget):
    name = traitlets.Unicode().tag(sync=True)  # Empty if there is no control channel.

    def __init__(self) -> None:
        kernel = getattr(get_ipython(), "kernel", None)
        handlers: dict[str, Any] = getattr(kernel, "control_handlers", {})
        # Voilà drops a message of a type that it does not know.
        has_channel = handlers and not os.environ.get("SERVER_SOFTWARE", "").startswith("voila")
        super().__init__(name=secrets.token_hex(8) if has_channel else "")
        handlers[MESSAGE], _widgets[self.name] = _on_control, self
        self.on_msg(lambda _, message, buffers: loop.submit(self.hear(message)))

    async def hear(self, message: Json) -> None:
        """Is given each message from the front end, on the harness's loop."""
        raise NotImplementedError


def _on_control(stream: object, identities: object, message: Json) -> None:
    if widget := _widgets.get(message["content"]["view"]):
        loop.submit(widget.hear(message["content"]["event"]))
