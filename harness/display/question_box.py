"""The box in which the chat and the live view ask whether a request may go."""

import asyncio
import dataclasses
import secrets
import time

import traitlets

from harness import loop
from harness.browser import question
from harness.browser.description import Description
from harness.display.control import ControlWidget, script
from harness.errors import Refusal
from harness.gateway.approval import HeldRequest
from harness.tunnel.frames import Json

ROOM = 250_000  # Characters.
WITHDRAWN = "The last request is no longer waiting, and was not sent."


class QuestionBox(ControlWidget):
    """It shows one question at a time, and takes no room when there is none."""

    _esm = script("question_box.js")
    asked = traitlets.Dict().tag(sync=True)
    notice = traitlets.Unicode().tag(sync=True)

    def __init__(self) -> None:
        super().__init__()
        self._turn, self._shown_at = asyncio.Lock(), 0.0
        self._answer: asyncio.Future[object] | None = None

    async def approve(self, request: HeldRequest) -> bool:
        try:
            return await loop.arun(question.decide(request, ROOM, self._ask))
        except Refusal as refusal:
            self.notice = f"A {request.method} request was refused: {refusal.reason}."
            raise

    async def hear(self, message: Json) -> None:
        if self._answer is None or self._answer.done() or message.get("id") != self.asked["id"]:
            return
        is_early = time.monotonic() - self._shown_at < question.DELAY_SECONDS
        if not (is_early and message.get("choice") == question.SEND):
            self._answer.set_result(message.get("choice"))

    def give_up(self, reason: str) -> None:
        """Refuse the open question, if there is one. Call this on the harness's loop."""
        if self._answer is not None and not self._answer.done():
            self._answer.set_exception(Refusal("not_approved", reason))

    async def _ask(self, description: Description) -> object:
        async with self._turn:
            self._answer = asyncio.get_running_loop().create_future()
            self._shown_at, self.notice = time.monotonic(), ""
            own = {"id": secrets.token_hex(8), "delay": question.DELAY_SECONDS}
            self.asked = dataclasses.asdict(description) | own
            try:
                return await self._answer
            except asyncio.CancelledError:
                self.notice = WITHDRAWN
                raise
            finally:
                self._answer, self.asked = None, {}
