"""The tunnel's wire format: frames, and the JSON messages that they carry. No I/O.

A frame is a kind, a stream number, a length, and that many bytes. No frame is over MAX_FRAME, and a
length is checked before any of its bytes are kept.
"""

import contextlib
import json
import re
import struct
from collections.abc import Iterator
from typing import Any

HEADER = struct.Struct("!BII")
OPEN, DATA, CREDIT, END, CLOSE = range(1, 6)
MAX_FRAME = 64 << 10
MAX_DEPTH = 32
MAX_TOKENS = 250_000  # Strings, brackets and commas.
_TOKENS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[][{},]', re.DOTALL)

Json = dict[str, Any]


class ProtocolError(Exception):
    """The other end broke a rule. The message never quotes what it sent."""


def parse_json(data: bytes) -> Json:
    """Tiny values cost far more memory than bytes, so they are counted before any is made."""
    depth = 0
    for count, token in enumerate(_TOKENS.finditer(data)):
        mark = data[token.start()]
        if mark in b"[{":
            depth += 1
        elif mark in b"]}":
            depth -= 1
        if count >= MAX_TOKENS or depth > MAX_DEPTH:
            raise ProtocolError("a message has too many values, or nests them too deeply")
    with contextlib.suppress(ValueError):
        if isinstance(value := json.loads(data.decode(errors="surrogatepass")), dict):
            return value
    raise ProtocolError("a message is not a JSON object")


class Decoder:
    def __init__(self) -> None:
        self.buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[int, int, bytes]]:
        self.buffer += data
        while len(self.buffer) >= HEADER.size:
            kind, number, size = HEADER.unpack_from(self.buffer)
            if not OPEN <= kind <= CLOSE or size > MAX_FRAME:
                raise ProtocolError("a frame is of no known kind, or too large")
            if len(self.buffer) < (end := HEADER.size + size):
                return
            payload = bytes(self.buffer[HEADER.size : end])
            del self.buffer[:end]
            yield kind, number, payload
