"""The container's end of the tunnel. Each `op_NAME` method of a guest answers the call NAME."""

import asyncio
import contextlib
import fcntl
import gc
import os
import socket
import struct
import sys
import termios
import traceback
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NoReturn

from harness.guest import clock
from harness.tunnel.frames import Json
from harness.tunnel.pipes import Pipe, SocketPipe, splice
from harness.tunnel.streams import CONNECTED, Stream, Tunnel

_GRANTED = b"\x05\x00\x00\x01" + bytes(6)
_tasks: set[asyncio.Task[Any]] = set()


def spawn(work: Coroutine[Any, Any, object]) -> None:
    """Start something whose end nobody waits for: asyncio alone holds tasks only weakly."""
    _tasks.add(task := asyncio.create_task(work))
    task.add_done_callback(_tasks.discard)


class _ToBrowser(SocketPipe):
    """The browser's connection. A cut goes on as a reset, or half a page would look whole."""

    ended = False

    def end(self) -> None:
        self.ended = True
        super().end()

    def close(self) -> None:
        """Left to the owner of the writer, which may have to wait for `reset`."""

    async def reset(self) -> None:
        """A reset throws away what has not been sent, so that is given time to leave."""
        transport, connection = self._writer.transport, self._writer.get_extra_info("socket")
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        async with asyncio.timeout(5):
            while not transport.is_closing() and (
                transport.get_write_buffer_size()
                or any(fcntl.ioctl(connection.fileno(), termios.TIOCOUTQ, bytes(4)))
            ):
                await asyncio.sleep(0.005)


class Guest:
    tunnel: Tunnel
    # While set, this answers SOCKS connections in place of the host.
    local: Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]] | None = None

    def run(self) -> NoReturn:
        gc.freeze()  # What has been imported is here to stay.
        gc.enable()
        asyncio.Runner(loop_factory=clock.EventLoop).run(self._run())

    async def op_pause(self, paused: bool) -> None:
        clock.pause(paused)

    async def _run(self) -> NoReturn:
        # Move the tunnel off 0 and 1, so that no child inherits it and no `print` corrupts it.
        source, sink = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(1 << 18)
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), source)
        transport, protocol = await loop.connect_write_pipe(asyncio.streams.FlowControlMixin, sink)
        stdio = SocketPipe(reader, asyncio.StreamWriter(transport, protocol, None, loop))
        self.tunnel = Tunnel(self._serve, host=False)
        try:
            await self.tunnel.run(stdio.read, stdio.write)
        finally:
            os._exit(0)

    async def _serve(self, request: Json, stream: Stream) -> None:
        if request["op"] == "connect":
            server = SocketPipe(*await asyncio.open_connection(request["host"], request["port"]))
            with contextlib.closing(server):
                await stream.write(CONNECTED)
                return await splice(stream, server)
        arguments = await stream.read_json(1 << 30)
        work = asyncio.create_task(getattr(self, "op_" + request["op"])(**arguments))
        # The host closes the stream when its caller gives up. The work must not go on.
        abandoned = asyncio.create_task(stream.wait_closed())
        await asyncio.wait([work, abandoned], return_when=asyncio.FIRST_COMPLETED)
        abandoned.cancel()
        if work.cancel() or work.cancelled():
            return
        if error := work.exception():
            return traceback.print_exception(error)
        answer = work.result()
        if "failure" in (answer or {}) and sys.modules["boot"].report_out_of_memory():
            await asyncio.sleep(0.1)  # So that the report arrives before the answer.
        await stream.write_json(answer or {})

    async def connect(self, host: str, port: int) -> Pipe:
        """A connection for the browser. Raises OSError."""
        return await self.tunnel.connect(host, port)

    async def listen_socks(self, listener: int) -> None:
        """Serve SOCKS5 on this listening socket, passing each name on unresolved."""
        await asyncio.start_server(self._socks, sock=socket.socket(fileno=listener))

    async def _socks(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError, ValueError):
            await reader.readexactly((await reader.readexactly(2))[1])
            writer.write(b"\x05\x00")
            _, command, _, kind = await reader.readexactly(4)
            if kind == 3:
                host = (await reader.readexactly((await reader.readexactly(1))[0])).decode()
            else:
                family, size = (socket.AF_INET, 4) if kind == 1 else (socket.AF_INET6, 16)
                host = socket.inet_ntop(family, await reader.readexactly(size))
            port = int.from_bytes(await reader.readexactly(2))
            if self.local:
                writer.write(_GRANTED)
                await self.local(reader, writer)
            elif command == 1:
                stream = await self.connect(host, port)
                writer.write(_GRANTED)
                # Chromium never half-closes, so either end's last byte is the end of both.
                await splice(browser := _ToBrowser(reader, writer), stream, linger=0.5)
                if not browser.ended:
                    await browser.reset()
