"""A container's standard streams, on the socket that the Docker engine hands over."""

import asyncio
import socket
import ssl
import struct
from typing import Any

from harness.errors import SandboxError
from harness.sandbox.provider import STDOUT

_HEADER = struct.Struct("!B3xI")  # Written by the engine, not by the container.


class Attached:
    """asyncio cannot adopt a socket that already speaks TLS, so this waits on it directly."""

    def __init__(self, handed_over: Any) -> None:
        self._response = handed_over  # Dropping it would close the socket.
        self._socket = getattr(handed_over, "_sock", handed_over)
        if type(self._socket) not in (socket.socket, ssl.SSLSocket):
            raise SandboxError(
                "This kind of engine connection cannot carry a container's streams. Set "
                "DOCKER_HOST to a unix:// or tcp:// address; for ssh, forward the engine's socket."
            )
        self._socket.setblocking(False)
        self._buffer = bytearray()
        self._waiting: set[asyncio.Future[None]] = set()
        self._closed = False

    async def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._socket.send(rest[: 1 << 17]) :]
            except (BlockingIOError, ssl.SSLWantWriteError, ssl.SSLWantReadError):
                await self._ready(writing=True)

    async def read(self) -> tuple[int, bytes]:
        while True:
            if len(self._buffer) >= _HEADER.size:
                stream, size = _HEADER.unpack_from(self._buffer)
                if len(self._buffer) >= (end := _HEADER.size + size):
                    data = bytes(self._buffer[_HEADER.size : end])
                    del self._buffer[:end]
                    if data:
                        return min(max(stream, 1), 2), data
                    continue
            try:
                chunk = self._socket.recv(1 << 18)
            except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                await self._ready(writing=False)
                continue
            except OSError:
                chunk = b""
            if not chunk:
                return STDOUT, b""
            self._buffer += chunk

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        running = asyncio.get_running_loop()
        running.remove_reader(self._socket.fileno())
        running.remove_writer(self._socket.fileno())
        for waiter in self._waiting:
            _wake(waiter)
        self._response._response.close()
        self._socket.close()

    async def _ready(self, *, writing: bool) -> None:
        running, descriptor = asyncio.get_running_loop(), self._socket.fileno()
        waiter = running.create_future()
        self._waiting.add(waiter)
        (running.add_writer if writing else running.add_reader)(descriptor, _wake, waiter)
        try:
            await waiter
        finally:
            self._waiting.discard(waiter)
            if not self._closed:  # Otherwise the number may be another socket's by now.
                (running.remove_writer if writing else running.remove_reader)(descriptor)


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
