"""A connected socket that some client library has handed over."""

import asyncio
import socket
import ssl


class Wire:
    """asyncio cannot adopt a socket that already speaks TLS, so this waits on it directly."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected
        self._socket.setblocking(False)
        self._waiting: set[asyncio.Future[None]] = set()
        self._closed = False

    async def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._socket.send(rest[: 1 << 17]) :]
            except (BlockingIOError, ssl.SSLWantWriteError, ssl.SSLWantReadError):
                await self._ready(writing=True)

    async def receive(self) -> bytes:
        """Empty at the end, however it came."""
        while True:
            try:
                return self._socket.recv(1 << 18)
            except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                await self._ready(writing=False)
            except OSError:
                return b""

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        event_loop = asyncio.get_running_loop()
        event_loop.remove_reader(self._socket.fileno())
        event_loop.remove_writer(self._socket.fileno())
        for waiter in self._waiting:
            _wake(waiter)
        self._socket.close()

    async def _ready(self, *, writing: bool) -> None:
        event_loop, descriptor = asyncio.get_running_loop(), self._socket.fileno()
        waiter = event_loop.create_future()
        self._waiting.add(waiter)
        (event_loop.add_writer if writing else event_loop.add_reader)(descriptor, _wake, waiter)
        try:
            await waiter
        finally:
            self._waiting.discard(waiter)
            if not self._closed:  # Otherwise the number may be another socket's by now.
                (event_loop.remove_writer if writing else event_loop.remove_reader)(descriptor)


def _wake(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)
