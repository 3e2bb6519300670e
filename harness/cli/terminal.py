"""Asking the person at the terminal whether a request may go."""

import asyncio
import contextlib
import os
import termios
from collections.abc import Iterator

from harness.browser import question
from harness.browser.description import Description
from harness.errors import Refusal
from harness.gateway.approval import HeldRequest

_CHOICES = {"y": question.SEND, "yes": question.SEND, "r": question.REFUSE_REST}
_PROMPT = "Send it? y: send, n: refuse, r: refuse the rest [y/N/r] "


class Terminal:
    def __init__(self, descriptor: int, screen: asyncio.Lock) -> None:
        """`screen` is held during a question. Whoever else prints should hold it too."""
        self._descriptor, self._screen = descriptor, screen

    async def approve(self, request: HeldRequest) -> bool:
        return await question.decide(request, question.TEXT_ROOM, self._ask)

    async def _ask(self, description: Description) -> str:
        async with self._screen:
            if _in_background(self._descriptor):  # A read would stop the whole program.
                raise Refusal("not_approved", "there is nobody to ask")
            width = os.get_terminal_size(self._descriptor).columns or 80
            self._write(f"\n{question.as_text(description, width)}\n")
            try:
                await asyncio.sleep(question.DELAY_SECONDS)
                termios.tcflush(self._descriptor, termios.TCIFLUSH)
                self._write(f"{description.title}\n{_PROMPT}")  # The top may have scrolled away.
                return _CHOICES.get((await self._read_line()).strip().lower(), question.REFUSE)
            except asyncio.CancelledError:
                termios.tcflush(self._descriptor, termios.TCIFLUSH)
                self._write("\nThat request is no longer waiting, and was not sent.\n")
                raise

    async def _read_line(self) -> str:
        typed, running = asyncio.Event(), asyncio.get_running_loop()
        running.add_reader(self._descriptor, typed.set)
        try:
            await typed.wait()
        finally:
            running.remove_reader(self._descriptor)
        line = os.read(self._descriptor, 4096).decode(errors="replace")
        return line if line.endswith("\n") else ""

    def _write(self, text: str) -> None:
        with open(self._descriptor, "w", errors="backslashreplace", closefd=False) as output:
            output.write(text)


@contextlib.contextmanager
def open_terminal(screen: asyncio.Lock) -> Iterator[Terminal | None]:
    """The controlling terminal, or else the one that is standard input. A pipe is never asked."""
    for path in ["/dev/tty", *([os.ttyname(0)] if os.isatty(0) else [])]:
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_NOCTTY)
        except OSError:
            continue
        try:
            yield Terminal(descriptor, screen)
        finally:
            os.close(descriptor)
        return
    yield None


def _in_background(descriptor: int) -> bool:
    try:
        return os.tcgetpgrp(descriptor) != os.getpgrp()
    except OSError:  # It is not the controlling terminal, so it has no job control.
        return False
