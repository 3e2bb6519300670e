"""Headers that are added after the container, and taking them out of what a site sends back.

This keeps a credential from the browser when a site repeats it by accident. A site that means to
can always disguise it.
"""

import base64
import contextlib
import html
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from urllib.parse import quote, quote_plus

from harness.policy.masking import MASK, MIN_SECRET
from harness.tunnel.frames import MAX_FRAME


@dataclass(frozen=True)
class Credential:
    origin: str
    header: str
    value: str = field(repr=False)

    @property
    def secrets(self) -> list[str]:
        """The value, and each part of it that would do on its own."""
        token = re.sub(r"^[A-Za-z][\w-]* +", "", self.value)  # Less its scheme.
        found = [self.value, token, token.rstrip("="), *re.findall(r'="?([^\s";,]+)', token)]
        if self.value.lower().startswith("basic "):
            with contextlib.suppress(ValueError):
                pair = base64.b64decode(token).decode()
                user, _, password = pair.partition(":")
                found += [pair, password or user]  # Some services take a key as the user's name.
        return [text for text in dict.fromkeys(found) if len(text) >= MIN_SECRET]


def _spellings(secret: str) -> set[bytes]:
    in_json = json.dumps(secret)[1:-1]
    in_urls = {quote(secret), quote(secret, safe=""), quote_plus(secret)}
    texts = {secret, in_json, in_json.replace("/", r"\/"), *in_urls}
    texts |= {re.sub("%..", lambda escape: escape[0].lower(), text) for text in in_urls}
    texts |= {html.escape(secret), html.escape(secret, quote=False)}
    found = {text.encode() for text in texts}
    for before in range(3):  # Inside longer base64, it may begin at any of three places.
        encoded = base64.b64encode(bytes(before) + secret.encode())
        inner = encoded[(before * 4 + 2) // 3 : (before + len(secret.encode())) * 4 // 3]
        found |= {inner, inner.translate(bytes.maketrans(b"+/", b"-_"))}
    return found


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = set[bytes]().union(*map(_spellings, secrets))
        self._spellings = sorted(spellings, key=lambda text: (-len(text), text))

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def __call__(self, data: bytes, *, same_length: bool = False) -> bytes:
        for text in self._spellings:
            data = data.replace(text, b"*" * len(text) if same_length else MASK.encode())
        return data

    def undecided(self, data: bytes) -> int:
        """Where an ending starts that the next bytes could make a secret of."""
        start = len(data)
        for text in self._spellings:
            at = max(len(data) - len(text), -1)
            while 0 <= (at := data.find(text[:1], at + 1)) < start:
                if text.startswith(data[at:]):
                    start = at
        return start


class Body:
    """One response's body, scrubbed as it streams. Raises ValueError if it cannot be read."""

    def __init__(self, scrub: Scrubber, encoding: bytes) -> None:
        if encoding not in (b"", b"identity", b"gzip", b"x-gzip", b"deflate"):
            raise ValueError("the encoding is unknown")
        packed = encoding not in (b"", b"identity")
        self._scrub, self._held, self._begun = scrub, b"", False
        self._unpack = zlib.decompressobj(zlib.MAX_WBITS | 32) if packed else None

    def feed(self, data: bytes) -> Iterator[bytes]:
        for piece in self._unpacked(data):
            clean = self._scrub(self._held + piece)
            at = self._scrub.undecided(clean)
            self._held = clean[at:]
            yield clean[:at]

    def end(self) -> bytes:
        if self._unpack and self._begun and not self._unpack.eof:
            raise ValueError("the body was cut short")
        return self._held

    def _unpacked(self, data: bytes) -> Iterator[bytes]:
        self._begun = True
        if self._unpack is None:
            yield data
            return
        try:
            while not self._unpack.eof and (piece := self._unpack.decompress(data, MAX_FRAME)):
                yield piece
                data = self._unpack.unconsumed_tail
        except zlib.error:
            raise ValueError("the body is damaged") from None
