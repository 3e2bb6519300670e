"""Streams over frames. Either end may open one, with a JSON request; a call's answer is JSON too.

Invariants, which hold whatever the other end sends:
- A stream holds at most WINDOW unread bytes, and the other end opens at most MAX_STREAMS at once.
- What waits to be sent is bounded, so an end that never reads costs no more memory.
- A frame that breaks a rule ends the whole tunnel.
- A stream that is closed before its end was sent has been cut, and its reader is told so.
"""

import asyncio
import contextlib
import json
from collections.abc import Awaitable, Callable

from harness.tunnel.frames import (
    CLOSE,
    CREDIT,
    DATA,
    END,
    HEADER,
    MAX_FRAME,
    OPEN,
    Decoder,
    Json,
    ProtocolError,
    parse_json,
)

WINDOW = 256 << 10
MAX_STREAMS = 160  # More than the gateway takes, so that it is the one to refuse, and to say so.
MAX_BACKLOG = 1 << 20
CONNECTED = b"+"  # The first byte back on a stream that asked for a connection.


class Stream:
    def __init__(self, tunnel: "Tunnel", number: int) -> None:
        self._tunnel, self._number = tunnel, number
        self._unread = bytearray()
        self._credit = WINDOW  # What we may still send.
        self._owed = 0  # What we have read and not yet given credit for.
        self._ended = self._closed = False
        self._changed = asyncio.Event()

    async def read(self, limit: int = WINDOW) -> bytes:
        """Gives b"" at the end. If the stream was cut, raises OSError after what did come."""
        while not (self._unread or self._ended):
            if self._closed:
                raise ConnectionResetError("the stream was cut")
            await self._change()
        data = bytes(self._unread[:limit])
        del self._unread[:limit]
        self._owed += len(data)
        if self._owed >= WINDOW // 2 and not self._closed:
            self._tunnel.send(CREDIT, self._number, self._owed.to_bytes(4))
            self._owed = 0
        return data

    async def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            while not (self._credit or self._closed):
                await self._change()
            await self._tunnel.room()
            if self._closed:
                raise ConnectionResetError("the stream is closed")
            size = min(len(rest), self._credit, MAX_FRAME)
            self._credit -= size
            self._tunnel.send(DATA, self._number, rest[:size])
            rest = rest[size:]

    async def read_json(self, limit: int) -> Json:
        data = bytearray()
        with contextlib.suppress(ConnectionResetError):  # Part of a JSON object does not parse.
            while chunk := await self.read():
                data += chunk
                if len(data) > limit:
                    raise ProtocolError("a message is too large")
        if not data or self._tunnel.closed.is_set():
            raise ConnectionResetError("the other end did not answer")
        if len(data) > MAX_FRAME:  # A long one would hold up every other stream.
            return await asyncio.to_thread(parse_json, bytes(data))
        return parse_json(bytes(data))

    async def write_json(self, value: Json) -> None:
        await self.write(json.dumps(value, ensure_ascii=False).encode(errors="surrogatepass"))
        self.end()

    def end(self) -> None:
        """Say that we will send no more. We may still read."""
        if not self._closed:
            self._tunnel.send(END, self._number)

    def close(self) -> None:
        if not self._closed:
            self._tunnel.send(CLOSE, self._number)
            self.receive(CLOSE, b"")

    async def wait_closed(self) -> None:
        while not self._closed:
            await self._change()

    def receive(self, kind: int, payload: bytes) -> None:
        if kind == DATA:
            if self._ended or len(self._unread) + self._owed + len(payload) > WINDOW:
                raise ProtocolError("data came without credit")
            self._unread += payload
        elif kind == CREDIT:
            if len(payload) != 4 or self._credit + int.from_bytes(payload) > WINDOW:
                raise ProtocolError("credit came for data that was not sent")
            self._credit += int.from_bytes(payload)
        elif kind == END:
            self._ended = True
        else:
            self._closed = True
            self._tunnel.streams.pop(self._number, None)
        self._changed.set()

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()


class Tunnel:
    """The host numbers its streams 1, 3, 5, and the container 2, 4, 6."""

    def __init__(self, serve: Callable[[Json, Stream], Awaitable[None]], *, host: bool) -> None:
        self.serve = serve
        self.streams: dict[int, Stream] = {}
        self.closed = asyncio.Event()
        self._ours, self._theirs = (-1, 0) if host else (0, -1)
        self._serving: set[asyncio.Task[None]] = set()
        self._backlog = bytearray()
        self._pending, self._drained = asyncio.Event(), asyncio.Event()

    def open(self, request: Json) -> Stream:
        if self.closed.is_set():
            raise ConnectionResetError("the tunnel is closed")
        self._ours += 2
        self.streams[self._ours] = stream = Stream(self, self._ours)
        self.send(OPEN, self._ours, json.dumps(request).encode())
        return stream

    async def call(self, op: str, arguments: Json, limit: int = MAX_FRAME) -> Json:
        with contextlib.closing(self.open({"op": op})) as stream:
            await stream.write_json(arguments)
            return await stream.read_json(limit)

    async def connect(self, host: str, port: int) -> Stream:
        stream = self.open({"op": "connect", "host": host, "port": port})
        try:
            with contextlib.suppress(ConnectionResetError):
                if await stream.read(1) == CONNECTED:
                    return stream
            raise ConnectionRefusedError("the other end made no connection")
        except BaseException:
            stream.close()
            raise

    async def run(
        self, read: Callable[[], Awaitable[bytes]], write: Callable[[bytes], Awaitable[None]]
    ) -> None:
        """Carry frames until the input ends. Raises ProtocolError."""
        decoder, sender = Decoder(), asyncio.create_task(self._send_backlog(write))
        try:
            while data := await read():
                for frame in decoder.feed(data):
                    self._receive(*frame)
                if len(self._backlog) > 2 * MAX_BACKLOG:  # Writers wait, so these are replies.
                    raise ProtocolError("the other end sends and does not read")
                await asyncio.sleep(0)  # A flood must not starve the clock that will end it.
        finally:
            self.closed.set()
            self._drained.set()
            for stream in list(self.streams.values()):
                stream.receive(CLOSE, b"")
            for task in (sender, *self._serving):
                task.cancel()

    def send(self, kind: int, number: int, payload: bytes | memoryview = b"") -> None:
        self._backlog += HEADER.pack(kind, number, len(payload))
        self._backlog += payload
        self._pending.set()

    async def room(self) -> None:
        while len(self._backlog) >= MAX_BACKLOG and not self.closed.is_set():
            self._drained.clear()
            await self._drained.wait()

    async def _send_backlog(self, write: Callable[[bytes], Awaitable[None]]) -> None:
        with contextlib.suppress(OSError):
            while await self._pending.wait():
                self._pending.clear()
                data, self._backlog = bytes(self._backlog), bytearray()
                self._drained.set()
                await write(data)

    def _receive(self, kind: int, number: int, payload: bytes) -> None:
        if kind != OPEN:
            if stream := self.streams.get(number):  # It may have crossed with our CLOSE.
                stream.receive(kind, payload)
            return
        if number != self._theirs + 2:
            raise ProtocolError("a stream was opened out of turn")
        self._theirs = number
        request = parse_json(payload)
        if len(self._serving) >= MAX_STREAMS:
            return self.send(CLOSE, number)
        self.streams[number] = stream = Stream(self, number)
        task = asyncio.create_task(self._serve_one(request, stream))
        self._serving.add(task)
        task.add_done_callback(self._serving.discard)

    async def _serve_one(self, request: Json, stream: Stream) -> None:
        with contextlib.closing(stream), contextlib.suppress(OSError, ProtocolError):
            await self.serve(request, stream)
