"""A container's standard streams, on the socket that the Docker engine hands over."""

import socket
import ssl
import struct
from typing import Any

from harness.errors import SandboxError
from harness.sandbox.provider import STDERR, STDOUT
from harness.sandbox.wire import Wire

_HEADER = struct.Struct("!B3xI")  # Written by the engine, not by the container.


class Attached(Wire):
    def __init__(self, attachment: Any) -> None:
        self._response = attachment  # Dropping it would close the socket.
        connected = attachment
        if isinstance(attachment, socket.SocketIO):  # Without TLS, docker-py gives a wrapper.
            connected = attachment._sock  # type: ignore[attr-defined]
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
                        return (STDERR if stream >= STDERR else STDOUT), data
                    continue
            if not (chunk := await self.receive()):
                return STDOUT, b""
            self._buffer += chunk

    def close(self) -> None:
        super().close()
        self._response._response.close()
