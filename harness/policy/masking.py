"""Taking known passwords out of what goes back to a model.

This catches a password that a page repeats by accident, in the encodings that accidents use.
A page that has been given the password can always disguise it.
"""

import base64
import bisect
import functools
import html
import re
import unicodedata
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

import ada_url

MASK = "[password]"
MIN_SECRET = 8  # A shorter one, masked wherever it occurs, could be guessed from the gaps.
Span = tuple[int, int]
# A label may hold punctuation, but only a dot after it shows that this is not the sentence's.
_PUNYCODE = re.compile(
    r"xn--(?:(?:(?!xn--)[^\s./\\?#@:<>]){1,255}(?=\.)|[\w-]{1,255})", re.I | re.A
)
_DROPPED_FROM_HOSTS = re.compile(
    "[\t\n\r\xad\u034f\u180b-\u180f\u200b-\u200d\u2060-\u2064\ufe00-\ufe0f\ufeff]"
)


class Mask:
    def __init__(self) -> None:
        self._patterns: set[re.Pattern[str]] = set()
        self._in_hosts: set[re.Pattern[str]] = set()

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def add(self, password: str) -> None:
        self._patterns.add(re.compile("|".join([_pattern(password), *_in_base64(password)]), re.I))
        mapped = _as_in_a_host(password)
        if mapped != password.lower():
            self._patterns.add(re.compile(_pattern(mapped), re.I))
        if not password.isascii():
            # A URL's punctuation ends a host, which then holds only a piece of the password.
            pieces = [piece for piece in re.split(r"[/\\?#@:]", mapped) if len(piece) >= 6]
            self._in_hosts |= {re.compile(_pattern(text), re.I) for text in (mapped, *pieces)}

    def spans(self, text: str) -> list[Span]:
        """The start and end of each stretch that MASK replaces: in order, and none overlapping."""
        found = [match.span() for pattern in self._patterns for match in pattern.finditer(text)]
        merged: list[Span] = []
        for start, end in sorted([*found, *self._in_punycode(text)]):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            elif start < end:
                merged.append((start, end))
        return merged

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self, value))
        if isinstance(value, str):
            edges = [0, *(edge for span in self.spans(value) for edge in span), len(value)]
            return MASK.join(value[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        return value

    def _in_punycode(self, text: str) -> Iterator[Span]:
        """Punycode depends on the whole label, so labels are decoded, searched and masked whole."""
        if not self._in_hosts or not (labels := list(_PUNYCODE.finditer(text))):
            return
        # The pieces are by turns plain text and a label. Each starts at `was`, and now at `now`.
        was = [0, *(edge for label in labels for edge in label.span()), len(text)]
        pieces, now = [], [0]
        for number in range(len(was) - 1):
            piece = text[was[number] : was[number + 1]]
            if number % 2:
                label = unquote(piece).lower().encode("ascii", "replace")
                piece = _as_in_a_host(ada_url.idna_to_unicode(label))
            pieces.append(piece)
            now.append(now[-1] + len(piece))
        decoded = "".join(pieces)
        for pattern in self._in_hosts:
            for start, end in (match.span() for match in pattern.finditer(decoded) if match[0]):
                first, last = bisect.bisect(now, start) - 1, bisect.bisect(now, end - 1) - 1
                if first % 2 or first != last:
                    yield (
                        was[first] + (0 if first % 2 else start - now[first]),
                        was[last + 1] if last % 2 else was[last] + end - now[last],
                    )


def _as_in_a_host(text: str) -> str:
    """Erases each difference that IDNA does, and a few more."""
    plain = unicodedata.normalize("NFKC", _DROPPED_FROM_HOSTS.sub("", text)).casefold()
    return unicodedata.normalize("NFKC", plain).replace("\u3002", ".")


def _in_base64(password: str) -> Iterator[str]:
    """Alone, or within a longer text such as "user:password", where it can lie in three ways."""
    data = password.encode()
    yield re.escape(base64.b64encode(data).decode().rstrip("="))
    for before in range(3) if len(data) >= MIN_SECRET else ():
        own = base64.b64encode(bytes(before) + data)[
            before + bool(before) : (before + len(data)) * 4 // 3
        ]
        yield re.escape(own.decode()) + "[a-z0-9+/]?"


def _pattern(password: str) -> str:
    return "".join(map(_spellings, re.findall(r"\s+|.", password.strip() or password)))


@functools.lru_cache(1024)  # An attached token is long, and each call makes its mask anew.
def _spellings(part: str) -> str:
    if part.isspace():
        return r"(?:\s|\+|%20|%2520){1,64}"
    percent = "".join(f"%{byte:02x}" for byte in part.encode())
    # As it is; in a URL, once or twice; in HTML; escaped in JSON or YAML.
    forms = {part, percent, quote(percent), html.escape(part), "\\" + part, f"\\u{ord(part):04x}"}
    forms |= {"''"} if part == "'" else {"\\\\\\" + part} if part in '"\\' else set()
    return "(?:" + "|".join(map(re.escape, sorted(forms, key=len, reverse=True))) + ")"
