"""The site's end of an inspected connection. Its answers are read as leniently as Chromium does.

Nothing that a site writes is passed on as it came: h11 reads the tidied head, and we write it anew.
"""

import re

import h11

from harness.gateway.inspection.messages import MAX_HEAD, Peer
from harness.tunnel.pipes import Pipe

MAX_INTERIM = 100  # Answers of status 1xx, before the real one.
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_STATUS = re.compile(rb"(?i)HTTP/(1\.0|\S*) +([0-9]{3})\b")
_HEADER = re.compile(rb"([-!#$%&'*+.^_`|~0-9A-Za-z]+)[ \t]*:(.*)", re.S)

Answer = h11.Response | h11.InformationalResponse


class NoAnswer(Exception):
    """The site's answer did not come whole, or was not HTTP."""


class Site(Peer):
    def __init__(self, pipe: Pipe) -> None:
        super().__init__(pipe, h11.CLIENT)
        self._is_listening = True

    async def offer(self, event: h11.Event) -> None:
        """Send it, unless the site has hung up. It may still have given an answer."""
        try:
            if self._is_listening:
                await self.send(event)
        except OSError:
            self._is_listening = False

    async def receive_answer(self) -> Answer | None:
        """Its final head, or that of a switch. None if too many interim ones came first."""
        received = b""
        for _ in range(MAX_INTERIM + 1):
            head, received = await self._read_head(received)
            self.http.receive_data(_tidied(head))
            if not isinstance(answer := await self.receive(), Answer):
                raise NoAnswer
            if answer.status_code >= 200 or answer.status_code == 101:
                if received:
                    self.http.receive_data(received)
                return answer
        return None

    async def receive(self) -> object:
        try:
            return await super().receive()
        except (OSError, h11.ProtocolError):
            raise NoAnswer from None

    async def _read_head(self, received: bytes) -> tuple[bytes, bytes]:
        """The head, and what came after it."""
        buffer, searched = bytearray(received.lstrip()), 0
        while not (end := _END_OF_HEAD.search(buffer, searched)):
            try:
                data = await self.pipe.read()
            except OSError:
                data = b""
            if not data or len(buffer) > 4 * MAX_HEAD:
                raise NoAnswer
            searched = max(len(buffer) - 2, 0)
            buffer += data if buffer else data.lstrip()
        return bytes(buffer[: end.start()]), bytes(buffer[end.end() :])


def _tidied(head: bytes) -> bytes:
    """Less the lines that are no headers, and with one clear statement of where the body ends."""
    first, *lines = re.split(rb"\r?\n", re.sub(rb"\r?\n[ \t]+", b" ", head))
    if not (status := _STATUS.match(first)):
        raise NoAnswer
    found = (_HEADER.fullmatch(line) for line in lines)
    headers = [(m[1], re.sub(rb"[\0\r\v\f]", b" ", m[2]).strip()) for m in found if m]
    codings = b",".join(value for name, value in headers if name.lower() == b"transfer-encoding")
    lengths = [(n, v) for n, v in headers if n.lower() == b"content-length" and v[:1].isdigit()]
    kept = [h for h in headers if h[0].lower() not in (b"transfer-encoding", b"content-length")]
    kept += [(b"Transfer-Encoding", b"chunked")] if b"chunked" in codings.lower() else lengths
    version = b"1.0" if status[1] == b"1.0" else b"1.1"
    return b"\r\n".join([b"HTTP/%s %s " % (version, status[2]), *map(b": ".join, kept), b"\r\n"])
