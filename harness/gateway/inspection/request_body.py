"""A request's body as it comes from the browser, and any other method that it asks for.

An HTML form can only POST, so Rails, Laravel and others take a field `_method` for the real method.
Their forms for changing a record and for deleting it differ in nothing else.
"""

import re
from urllib.parse import unquote_to_bytes

import h11

from harness.gateway.inspection.headers import Headers
from harness.gateway.inspection.messages import Peer
from harness.policy.rule_syntax import METHODS, OTHER

_OVERLAP = 2000  # A field may lie across two pieces.
_FIELDS = {
    b"multipart/": re.compile(
        rb'(?is);\s*name="?([^";\r\n]{7,30})"?(?:;|\r\n).{0,900}?(?<=\r\n\r\n)([^\r\n]{0,40})\r\n--'
    ),
    b"json": re.compile(rb'(?<!\\)"(_method)"\s{0,99}:\s{0,99}"([^"]{0,40})"'),
    b"urlencoded": re.compile(rb"[&;]([^&;=]{7,40})=([^&;]{0,40})(?=[&;])"),
}
_START = 16 << 10  # So much of a body is searched for the names of its fields.
_NAMES = {
    b"multipart/": re.compile(rb'; name="([^"]{1,40})"'),
    b"json": re.compile(rb'[{,]\s{0,99}"([^"]{1,40})"\s{0,99}:'),
    b"urlencoded": re.compile(rb"(?:\A|&)([^&=]{1,40})="),
}


class RequestBody:
    def __init__(self, browser: Peer, method: str, sent: Headers) -> None:
        self._browser, self.ended = browser, False
        kind = sent.get(b"content-type", b"urlencoded").lower()
        known = (pattern for words, pattern in _FIELDS.items() if words in kind)
        self._fields = next(known, None) if method == "POST" else None
        self._names = next((pattern for words, pattern in _NAMES.items() if words in kind), None)
        self._start, self._tail = b"", b"&"
        self._overrides: set[str] = set()

    async def read(self, enough: int) -> bytes:
        """At least so many bytes, unless it ends first."""
        data = bytearray()
        while not self.ended and len(data) < enough:
            piece = await self._browser.receive()
            self.ended = not isinstance(piece, h11.Data)
            if isinstance(piece, h11.Data):
                data += piece.data
            self._search(bytes(piece.data) if isinstance(piece, h11.Data) else b"&")
        return bytes(data)

    @property
    def field_names(self) -> list[str]:
        """The first few, to tell a person what kind of write it is."""
        found = self._names.findall(self._start) if self._names else []
        return [unquote_to_bytes(name).decode("latin-1") for name in dict.fromkeys(found)][:30]

    def take_overrides(self) -> list[str]:
        """The methods that what has been read since the last call asks for."""
        methods, self._overrides = sorted(self._overrides - {"POST"}), set()
        return methods

    def _search(self, piece: bytes) -> None:
        self._start += piece[: _START - len(self._start)]
        text = self._tail + piece
        self._tail = text[-_OVERLAP:]
        for name, value in self._fields.findall(text) if self._fields else []:
            if re.fullmatch(rb"[\s+]*[_. +]method", unquote_to_bytes(name)) and value:
                method = unquote_to_bytes(value).decode("latin-1").strip().upper()
                self._overrides.add(method if method in METHODS else OTHER)
