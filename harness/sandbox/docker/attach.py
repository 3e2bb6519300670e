"""A container's standard streams, on the socket that the Docker engine hands over."""

import socket
import ssl
import struct
from typing import Any

from harness.errors import SandboxError
from harness.sandbox.provider import STDOUT
from harness.sandbox.wire import Wire

_HEADER = struct.Struct("!B3xI")  # Written by the engine, not by the container.


class Attached(Wire):
    def __init__(self, handed_over: Any) -> None:
        self._response = handed_over  # Dropping it would close the socket.
        connected = getattr(handed_over, "_sock", handed_over)
        if type(connected) not in (socket.socket, ssl.SSLSocket):
            raise SandboxError(
                "This kind of engine connection cannot carry a container's streams. Set "
                "DOCKER_HOST to a unix:// or tcp:// address; for ssh, forward the engine's socket."
            )
        super().__init__(connected)
        self._buffer = bytearray()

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
            if not (chunk := await self.receive()):
                return STDOUT, b""
            self._buffer += chunk

    def close(self) -> None:
        super().close()
        self._response._response.close()
