"""Joining two connections, for the gateway and for the container's end of the tunnel."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Protocol

from harness.tunnel.frames import MAX_FRAME


class Pipe(Protocol):
    """A connection, whether a socket or a stream of a tunnel.

    `read` gives b"" at the end, and raises OSError if the connection was cut instead.
    """

    async def read(self) -> bytes: ...
    async def write(self, data: bytes) -> None: ...
    def end(self) -> None: ...
    def close(self) -> None: ...


class SocketPipe:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._failure: OSError | None = None

    async def read(self) -> bytes:
        try:
            data = await self._reader.read(2 * MAX_FRAME)
        except OSError as error:
            # asyncio puts a reset ahead of the bytes that came before it, which may be a whole
            # answer. Those are given first.
            self._failure = error
            self._reader.set_exception(None)  # type: ignore[arg-type]
            self._reader.feed_eof()
            data = await self._reader.read(2 * MAX_FRAME)
        if self._failure and not data:
            raise self._failure
        return data

    async def write(self, data: bytes) -> None:
        self._writer.write(data)
        await self._writer.drain()

    def end(self) -> None:
        self._writer.write_eof()

    def close(self) -> None:
        self._writer.close()
        if self._writer.transport.get_write_buffer_size():  # Its peer may never read the rest.
            asyncio.get_running_loop().call_later(5, self._writer.transport.abort)


async def splice(
    one: Pipe, other: Pipe, count: Callable[[int], None] = lambda size: None, linger: float = 60
) -> None:
    """Copy both ways until both have ended or one fails. `count` may raise OSError to stop it.

    Once one way has ended, the other may be silent for only `linger` seconds: a peer that never
    closes its half would hold a slot for good.
    """
    moved = 0

    async def copy(source: Pipe, sink: Pipe) -> None:
        nonlocal moved
        while data := await source.read():
            count(len(data))
            await sink.write(data)
            moved += 1
        sink.end()

    copies = [asyncio.create_task(copy(one, other)), asyncio.create_task(copy(other, one))]
    with contextlib.closing(one), contextlib.closing(other), contextlib.suppress(OSError):
        try:
            ended, rest = await asyncio.wait(copies, return_when=asyncio.FIRST_COMPLETED)
            ended.pop().result()
            before = -1
            while rest and before != moved:
                before = moved
                rest = (await asyncio.wait(rest, timeout=linger))[1]
        finally:
            for task in copies:
                if not task.cancel():
                    task.exception()  # Seen, so that asyncio does not report it.
