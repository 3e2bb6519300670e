"""Noticing two cuts that Chromium overlooks, on a connection without TLS.

It takes half of an answer's head for an empty page. And a gzip answer with no stated length ends
when the connection does, so only the packed bytes show whether they reached their end.
"""

import re
import zlib

from harness.tunnel.frames import MAX_FRAME
from harness.tunnel.pipes import Pipe

_GZIP = re.compile(rb"(?im)^content-encoding:\s*(x-)?gzip\s*$")
_FRAMED = re.compile(rb"(?im)^(content-length|transfer-encoding):")
_INTERIM = re.compile(rb"\A(?>HTTP/1\.. 1(?s:.*?)\n\r?\n)+")  # Such answers precede the real one.


class CutCheck:
    def __init__(self, site: Pipe) -> None:
        self._site, self.end, self.close = site, site.end, site.close
        self._head: bytes | None = None  # What has come of an answer's head, until it is complete.
        self._unpack: zlib._Decompress | None = None

    async def write(self, data: bytes) -> None:
        self._head = self._head or b""
        await self._site.write(data)

    async def read(self) -> bytes:
        data = await self._site.read()
        if not data and (self._head or (self._unpack and not self._unpack.eof)):
            raise ConnectionResetError("the answer stopped short")
        self._follow(data if self._head is None else self._after_head(self._head + data))
        return data

    def _after_head(self, received: bytes) -> bytes:
        """The start of the body, if the head is now complete and the body is one to follow."""
        self._head = self._unpack = None
        received = _INTERIM.sub(b"", received)
        if not b"HTTP/1.".startswith(received[:7]) or len(received) > 8 * MAX_FRAME:
            return b""
        head, *body = re.split(rb"\n\r?\n", received, maxsplit=1)
        if not body:
            self._head = received
        elif _GZIP.search(head) and not _FRAMED.search(head):
            self._unpack = zlib.decompressobj(zlib.MAX_WBITS | 16)
            return body[0]
        return b""

    def _follow(self, packed: bytes) -> None:
        try:
            while packed and self._unpack and not self._unpack.eof:
                self._unpack.decompress(packed, MAX_FRAME)
                packed = self._unpack.unconsumed_tail
        except zlib.error:
            raise ConnectionResetError("the answer is damaged") from None
