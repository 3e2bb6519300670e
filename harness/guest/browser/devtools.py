"""The DevTools protocol. A reader needs only `DevTools`, which Playwright can supply too."""

import asyncio
import itertools
import json
import os
from collections.abc import Callable
from typing import Protocol

from harness.tunnel.frames import Json


class Failed(Exception):
    """A command failed, most often because its page or frame has gone."""


class DevTools(Protocol):
    async def send(self, method: str, params: Json | None = None) -> Json:
        """Raises Failed."""

    def on(self, event: str, handler: Callable[[Json], object]) -> None: ...


class Connection(asyncio.Protocol):
    """Chromium's pipes: JSON messages, each ended by a zero byte."""

    commands: asyncio.WriteTransport

    def __init__(self) -> None:
        self.handlers: dict[tuple[str, str], Callable[[Json], object]] = {}
        self._waiting: dict[int, asyncio.Future[Json]] = {}
        self._numbers, self._unread = itertools.count(1), bytearray()

    async def open(self, answers: int, commands: int) -> None:
        loop = asyncio.get_running_loop()
        await loop.connect_read_pipe(lambda: self, os.fdopen(answers, "rb", 0))
        self.commands, _ = await loop.connect_write_pipe(
            asyncio.Protocol, os.fdopen(commands, "wb", 0)
        )

    async def ask(self, message: Json) -> Json:
        number = next(self._numbers)
        self._waiting[number] = answer = asyncio.get_running_loop().create_future()
        self.commands.write(json.dumps({"id": number, **message}).encode() + b"\0")
        return dict(await answer)

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            message, self._unread = (
                json.loads((self._unread + end).decode(errors="replace")),
                bytearray(),
            )
            if (answer := self._waiting.pop(message.get("id"), None)) is None:
                if handler := self.handlers.get(
                    (message.get("sessionId", ""), message.get("method"))
                ):
                    handler(message.get("params", {}))
            elif "error" in message and not answer.done():
                answer.set_exception(Failed(message["error"]["message"]))
            elif not answer.done():
                answer.set_result(message["result"])
        self._unread += rest

    def connection_lost(self, error: Exception | None) -> None:
        os._exit(70)  # Chromium has gone, and the host must hear of that at once.


class PipeSession:
    """A session on that connection: the browser's own, or a page's."""

    def __init__(self, connection: Connection, identity: str = "") -> None:
        self._connection, self._id = connection, identity

    async def send(self, method: str, params: Json | None = None) -> Json:
        session = {"sessionId": self._id} if self._id else {}
        return await self._connection.ask({"method": method, "params": params or {}, **session})

    def on(self, event: str, handler: Callable[[Json], object]) -> None:
        self._connection.handlers[self._id, event] = handler
