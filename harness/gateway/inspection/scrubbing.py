"""Taking attached credentials out of what a site sends back, as it streams to the browser."""

import string
import zlib
from collections.abc import Iterable, Iterator

from harness.policy.masking import Mask, replace_spans

PIECE = 16 << 10  # Searched at one go, so that other calls never wait long.
MAX_GROWTH = 40  # The most characters that escapes in escapes are taken to make of one.
_ZLIB, _OTHER_ENCODINGS = {b"gzip", b"x-gzip", b"deflate"}, {b"br", b"zstd"}
_IN_ENCODINGS = string.ascii_letters + string.digits + "%&#;\\+/=_-\0"


class Scrubber:
    """Bytes are searched as Latin-1, which gives each its own character."""

    def __init__(self, secrets: Iterable[str], results: Mask | None = None) -> None:
        """`results` is the mask of the tools' results, which must hear of a renewed secret too."""
        secrets, self._results = list(secrets), results
        self._mask = Mask([*secrets, *map("\0".join, secrets)])  # The second are as in UTF-16.
        own = "".join(secrets)
        own += own.upper() + own.lower()
        self._letters = (_IN_ENCODINGS + own).encode() + own.encode("cp1252", "ignore")
        self._letters += b" " if "+" in own else b""
        self.longest = MAX_GROWTH * max(map(len, secrets), default=0)

    def __bool__(self) -> bool:
        return bool(self._mask)

    def __call__(self, data: bytes) -> bytes:
        return self._mask(data.decode("latin-1")).encode("latin-1")

    def add_renewed(self, secret: str) -> None:
        self._letters = bytes({*self._letters, *secret.encode("latin-1")})
        self.longest = max(self.longest, MAX_GROWTH * len(secret))
        self._mask.add_renewed(secret)
        if self._results is not None:
            self._results.add_renewed(secret)

    def keeping_length(self, data: bytes) -> bytes:
        clean = bytearray(data)
        for start, end in self._mask.spans(data.decode("latin-1")):
            clean[start:end] = b"*" * (end - start)
        return bytes(clean)

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """The start, scrubbed, and an end that the next bytes could still make a secret of."""
        cut = len(data.rstrip(self._letters))
        if len(data) - cut > 2 * self.longest:
            cut = len(data) - self.longest
        if not cut:
            return b"", data
        text = data.decode("latin-1")
        spans = self._mask.spans(text)
        cut = next((start for start, end in spans if start < cut < end), cut)
        clean = replace_spans(text[:cut], [span for span in spans if span[1] <= cut])
        return clean.encode("latin-1"), data[cut:]


class Body:
    """One answer's body, unpacked and scrubbed. Raises ValueError if it cannot be read."""

    def __init__(self, scrub: Scrubber, encoding: bytes) -> None:
        """An encoding that Chromium does not know, such as "utf-8", is taken for none."""
        names = [name.strip() for name in encoding.split(b",")]
        self._is_packed = all(name in _ZLIB | _OTHER_ENCODINGS for name in names)
        if self._is_packed and (len(names) > 1 or names[0] not in _ZLIB):
            raise ValueError("the encoding cannot be unpacked here")
        self._scrub, self._undecided, self._start = scrub, b"", b""
        self._unpack: zlib._Decompress | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        for piece in self._unpacked(data):
            if self._scrub:
                piece, self._undecided = self._scrub.split(self._undecided + piece)
            yield piece

    def end(self) -> bytes:
        """Raises EOFError if the packed data stopped short."""
        if self._start and not (self._unpack and self._unpack.eof):
            raise EOFError
        return self._scrub(self._undecided)

    def _unpacked(self, data: bytes) -> Iterator[bytes]:
        if not self._is_packed:
            yield from (data[at : at + PIECE] for at in range(0, len(data), PIECE))
            return
        if self._unpack is None:
            data = self._start = self._start + data
            if len(data) < 2:
                return
            # Some servers send "deflate" without zlib's header.
            has_header = data[0] == 0x1F or (
                data[0] % 16 == 8 and int.from_bytes(data[:2]) % 31 == 0
            )
            self._unpack = zlib.decompressobj(
                zlib.MAX_WBITS | 32 if has_header else -zlib.MAX_WBITS
            )
        try:
            while not self._unpack.eof and (piece := self._unpack.decompress(data, PIECE)):
                yield piece
                data = self._unpack.unconsumed_tail
        except zlib.error:
            raise ValueError("the body is damaged") from None
