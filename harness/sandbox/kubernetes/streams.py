"""A command's standard streams in a pod. The first byte of each message names its stream.

The official client's own reader blocks and buffers without limit, so it only opens the connection.
"""

import asyncio
import contextlib
import json
import socket

from wsproto import ConnectionType, events
from wsproto.connection import Connection
from wsproto.utilities import LocalProtocolError

from harness import loop
from harness.sandbox.provider import STDERR, STDOUT
from harness.sandbox.wire import Wire

_STATUS = 3  # Written by the node, not by the container.


class Streams:
    def __init__(self, connected: socket.socket) -> None:
        self._wire, self._frames = Wire(connected), Connection(ConnectionType.CLIENT)
        self._sending = asyncio.Lock()
        self._channel: int | None = None
        self._status = b""
        self.ended = asyncio.Event()
        self._pinging = loop.spawn(self._keep_alive())

    async def write(self, data: bytes) -> None:
        for at in range(0, len(data), 1 << 16):
            await self._send(events.BytesMessage(b"\0" + data[at : at + (1 << 16)]))

    async def read(self) -> tuple[int, bytes]:
        while not self.ended.is_set():
            event = next(self._frames.events(), None)
            if event is None and (received := await self._wire.receive()):
                self._frames.receive_data(received)
            elif event is None or isinstance(event, events.CloseConnection):
                self.close()
            elif isinstance(event, events.Ping):
                loop.spawn(self._send(event.response()))
            elif isinstance(event, events.BytesMessage):
                channel, data = self._channel, bytes(event.data)
                if channel is None and data:
                    channel, data = data[0], data[1:]
                self._channel = None if event.message_finished else channel
                if channel == _STATUS:
                    self._status = (self._status + data)[:8192]
                elif data and channel in (STDOUT, STDERR):
                    return channel, data
        return STDOUT, b""

    def exit_code(self) -> int | None:
        with contextlib.suppress(ValueError, LookupError):
            status = json.loads(self._status)
            if status["status"] == "Success":
                return 0
            return int(status["details"]["causes"][0]["message"])
        return None

    def close(self) -> None:
        self.ended.set()
        self._pinging.cancel()
        self._wire.close()

    async def _send(self, event: events.Event) -> None:
        async with self._sending:
            try:
                await self._wire.write(self._frames.send(event))
            except LocalProtocolError:
                raise BrokenPipeError from None

    async def _keep_alive(self) -> None:
        """A warm pod is silent for minutes, and load balancers drop a silent connection."""
        while True:
            await asyncio.sleep(20)
            await self._send(events.Ping())
