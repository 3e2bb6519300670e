"""What a text decodes to, and where in the text each part of that came from."""

import base64
import bisect
import functools
import html
import itertools
import json
import re
from array import array
from collections.abc import Callable, Iterator

Span = tuple[int, int]

_ESCAPE = re.compile(
    r"%[0-9a-fA-F]{2}|%u[0-9a-fA-F]{4}"
    r"|&#[0-9]{1,10};?|&#[xX][0-9a-fA-F]{1,10};?|&[A-Za-z][A-Za-z0-9]{1,31};"
    r"|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|\\u[0-9a-fA-F]{4}|\\U000[0-9a-fA-F]{5}|\\x[0-9a-fA-F]{2}"
    r"|\\[ux]\{[0-9a-fA-F]{1,5}\}|\\[0-3][0-7]{2}|\\[2-7][0-9a-f] ?|\\(?:[nrt]|[^\w\s])?"
    r"|\u200b|\xad"
)
# Eight bytes take eleven digits. The last line of base64 that has been wrapped may be shorter.
_DIGIT = "[A-Za-z0-9+/_-]"
_BASE64 = re.compile(
    rf"{_DIGIT}{{11,}}|\n(?:(?<={_DIGIT}{{60}}\n)|(?<={_DIGIT}{{60}}\r\n)){_DIGIT}+"
)


class Rewritten:
    """A text with each match of a pattern replaced."""

    def __init__(
        self, source: str, pattern: re.Pattern[str], replace: Callable[[str], str]
    ) -> None:
        self._source, self._pattern, self._replace = source, pattern, replace
        self.text = pattern.sub(lambda match: replace(match[0]), source)

    def source_span(self, start: int, end: int) -> Span:
        """Where a stretch of `text` came from. A piece that was replaced is taken whole."""
        if not self._edges[0]:
            return start, end
        return self._source_of(start)[0], self._source_of(end - 1)[1]

    def _source_of(self, at: int) -> Span:
        new_edges, old_edges = self._edges
        passed = bisect.bisect_right(new_edges, at)
        if passed % 2:  # It lies inside a piece.
            return old_edges[passed - 1], old_edges[passed]
        was = at + (old_edges[passed - 1] - new_edges[passed - 1] if passed else 0)
        return was, was + 1

    @functools.cached_property
    def _edges(self) -> tuple["array[int]", "array[int]"]:
        """The start and end of each replaced piece, in `text` and in the source."""
        new_edges, old_edges, shift = array("i"), array("i"), 0
        for match in self._pattern.finditer(self._source):
            start, size = match.start() + shift, len(self._replace(match[0]))
            new_edges.extend((start, start + size))
            old_edges.extend(match.span())
            shift += size - len(match[0])
        return new_edges, old_edges


def unescaped(text: str) -> Rewritten:
    """Less one layer of the escapes of URLs, HTML, JSON, CSS, Markdown and string literals.

    An escaped byte becomes its Latin-1 character, so UTF-8 comes out a byte to a character.
    """
    return Rewritten(text, _ESCAPE, _unescape)


@functools.lru_cache(4096)
def _unescape(escape: str) -> str:
    if escape[0] == "&":
        return html.unescape(escape)
    if re.fullmatch(r"\\([nrt]|u[^{].*)", escape):  # A pair of them may stand for one character.
        return str(json.loads(f'"{escape}"'))
    if re.fullmatch(r"\\[0-7]{3}", escape):
        return chr(int(escape[1:], 8))
    if len(escape) > 2:
        return chr(int(escape.strip("%\\uUx{} "), 16))
    return escape[1:]


class FromBase64:
    """All that could be base64 in a text, decoded from one of four places where it may begin."""

    def __init__(self, source: str, digits: str, skipped: int) -> None:
        self._source, self._skipped = source, skipped
        padded = digits[skipped:] + "A" * ((skipped - len(digits)) % 4)
        self.text = base64.urlsafe_b64decode(padded).decode("latin-1")

    @classmethod
    def each_way(cls, source: str) -> Iterator["FromBase64"]:
        if digits := "".join(_BASE64.findall(source)).replace("\n", ""):
            yield from (cls(source, digits, skipped) for skipped in range(4))

    def source_span(self, start: int, end: int) -> Span:
        """Every digit that holds a bit of that stretch."""
        first, last = self._skipped + start * 4 // 3, self._skipped + (end * 4 - 1) // 3
        return self._place(first), min(self._place(last) + 1, len(self._source))

    def _place(self, digit: int) -> int:
        ends, counts = self._runs
        run = min(bisect.bisect_right(counts, digit), len(counts) - 1)
        return ends[run] - (counts[run] - digit)

    @functools.cached_property
    def _runs(self) -> tuple["array[int]", "array[int]"]:
        """Where each run of digits ends, and how many digits there have been by then."""
        ends = array("i", (run.end() for run in _BASE64.finditer(self._source)))
        sizes = (len(run[0].lstrip("\n")) for run in _BASE64.finditer(self._source))
        return ends, array("i", itertools.accumulate(sizes))
