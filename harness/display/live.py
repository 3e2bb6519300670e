"""The live view: pictures and input go through the kernel and the tunnel, and over no other port.

Neither way waits for a running cell. Pictures are sent from the harness's own thread. Input comes
on the kernel's control channel, which is served apart from cells, as an interrupt is.
"""

import asyncio
import time
import weakref

import traitlets

from harness import loop
from harness.browser import Task
from harness.display.control import ControlWidget, script
from harness.display.question_box import QuestionBox
from harness.display.widgets import Panel
from harness.tunnel.frames import Json

LEASE = 15  # Seconds for each "watch". A view that nobody sees costs nothing, and is not asked.
PAUSE = 0.2
# By task: the box of the view that was last heard from.
_asked_in = weakref.WeakKeyDictionary[Task, QuestionBox]()


class _View(ControlWidget):
    _esm = script("live_input.js", "live_windows.js", "live.js")
    seen = traitlets.Dict().tag(sync=True)
    picture = traitlets.Bytes().tag(sync=True)

    def __init__(self, task: Task, questions: QuestionBox) -> None:
        super().__init__()
        self._task, self._questions, self._until, self._asking = task, questions, 0.0, False
        self._in_order, self._last = asyncio.Lock(), Json()
        self._showing: asyncio.Task[None] | None = None
        self._expiry: asyncio.TimerHandle | None = None

    async def hear(self, message: Json) -> None:
        takeover = self._task.takeover
        self._renew_lease()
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

    def _renew_lease(self) -> None:
        self._until = time.monotonic() + LEASE
        if self._showing is None or self._showing.done():
            self._showing = loop.spawn(self._show())
        _asked_in[self._task] = self._questions
        self._task.takeover.offer_approval(self._questions.approve)
        if self._expiry:
            self._expiry.cancel()
        self._expiry = asyncio.get_running_loop().call_later(LEASE, self._stop_asking)

    def _stop_asking(self) -> None:
        if _asked_in.get(self._task) is self._questions:
            self._task.takeover.offer_approval(None)
        self._questions.give_up("nobody is watching the live view any more")

    @property
    def _control(self) -> Json:
        return {"controlled": self._task.controlled, "asking": self._asking}

    async def _show(self) -> None:
        while time.monotonic() < self._until:
            seen, self.picture = await self._task.takeover.frame()
            self.seen = seen | self._control
            await asyncio.sleep(PAUSE)


def live_view(task: Task) -> Panel:
    """Show a task's browser as it works. The person can take it over, and approve its requests."""
    questions = QuestionBox()
    return Panel([_View(task, questions), questions])
