"""A request's body as it comes from the browser, and those of its fields that say what to do.

An HTML form can only POST, so Rails, Laravel and others take a field `_method` for the real method.
DokuWiki and WordPress have one address for many forms, and a field such as `do` tells them apart.
"""

import contextlib
import json
import re
from collections.abc import Iterator
from urllib.parse import unquote_plus

import h11

from harness.gateway.inspection.headers import Headers
from harness.gateway.inspection.messages import Peer
from harness.policy.requests import refused
from harness.policy.rule_syntax import METHODS, OTHER, Fields

MAX_FIELDS = 100  # Different ones, among those that are looked for.
_OVERLAP = 4000  # A field may lie across two pieces.
_START = 16 << 10  # So much of a body is searched for the names of all its fields.
# By a word of the content type. Each finds a name, and a value or the start of a long one.
_FIELDS = {
    "multipart/": re.compile(
        r'(?is);\s*name="?([^";\r\n]{1,400})"?(?:;|\r\n).{0,900}?(?<=\r\n\r\n)'
        r"([^\r\n]{0,400}(?=[\r\n])|[^\r\n]{400})"
    ),
    "json": re.compile(
        r'[{,]\s*+"([^"]{1,400})"\s*+:\s*+(?:"([^"]{0,400}(?=")|[^"]{400})|(?=[^"]))'
    ),
    "urlencoded": re.compile(
        r"[&;]([^&;=]{1,400}+)(?:=([^&;]{0,400}(?=[&;])|[^&;]{400})|(?=[^&;=]))"
    ),
}


class RequestBody:
    def __init__(self, browser: Peer, host: str, sent: Headers, wanted: set[str]) -> None:
        """`wanted` are the names of the fields to look for, besides `_method`."""
        self._browser, self._host, self._wanted = browser, host, {*wanted, "_method"}
        kind = sent.get(b"content-type", b"").decode("latin-1").lower()
        if not re.match(r"\s*\w", kind):  # Rack takes a body with no type for a form.
            kind += "urlencoded"
        self._kinds = [word for word in _FIELDS if word in kind]
        self._start, self._tail = "&", "&"
        self._found: set[tuple[str, str]] = set()
        self.ended = False

    async def read(self, enough: int) -> bytes:
        """At least so many bytes, unless it ends first."""
        data = bytearray()
        while not self.ended and len(data) < enough:
            piece = await self._browser.receive()
            self.ended = not isinstance(piece, h11.Data)
            if isinstance(piece, h11.Data):
                data += piece.data
            self._search(piece.data.decode("latin-1") if isinstance(piece, h11.Data) else "&")
        return bytes(data)

    @property
    def fields(self) -> Fields:
        """Those that are looked for, in what has been read so far."""
        return frozenset(self._found)

    @property
    def overrides(self) -> list[str]:
        """The other methods that it asks for."""
        asked = {value.strip().upper() for name, value in self._found if name == "_method"}
        return sorted(method if method in METHODS else OTHER for method in asked - {"POST"})

    @property
    def field_names(self) -> list[str]:
        """The first few, to tell a person what kind of write it is."""
        return list(dict.fromkeys(name for name, _ in self._fields_in(self._start)))[:30]

    def _search(self, piece: str) -> None:
        self._start += piece[: _START - len(self._start)]
        text = self._tail + piece
        self._tail = text[-_OVERLAP:]
        for written, value in self._fields_in(text):
            # As PHP reads a name. DokuWiki takes do[save] for do=save.
            name, _, key = re.sub("[. ]", "_", written.strip()).partition("[")
            if name.lower() in self._wanted and (value := key.partition("]")[0] or value):
                self._found.add((name.lower(), value))
        if len(self._found) > MAX_FIELDS:
            raise refused(self._host, "its body names too many actions")

    def _fields_in(self, text: str) -> Iterator[tuple[str, str]]:
        for kind in self._kinds:
            for name, value in _FIELDS[kind].findall(text):
                yield _decoded(name, kind), _decoded(value, kind)


def _decoded(text: str, kind: str) -> str:
    text = text.encode("latin-1").decode(errors="replace")
    if kind == "json" and "\\" in text:
        with contextlib.suppress(ValueError):
            return str(json.loads(f'"{text}"'))
    return unquote_plus(text) if kind == "urlencoded" else text
