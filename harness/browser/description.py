"""What a person is shown of a request that waits for approval.

Invariants:
- The page's text is masked, and then put in quotes on one line, with all that is unseen spelt out.
- Nothing is cut. A request that does not fit is refused.
- Only a secret, or the content of a file, is left out, and the description says so.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field

from harness.browser import body_fields
from harness.browser.body_fields import Part, Token
from harness.errors import Refusal
from harness.gateway.approval import HeldRequest

FIELD_CHARS = 40  # What each field counts for besides its text, so that lines are bounded too.
SMALL_FILE = 1024  # Bytes. Such a file is shown whatever it holds.

TOO_LONG = "it is too long to show to the person in full"
WEBSOCKET = "Once approved, a WebSocket can carry anything, both ways, with no further question."
REPEATED = "A name is given more than once. The site may use any of its values."
OVERRIDE = "A field asks the site to treat this as another method, such as DELETE."
UNSEEN_FILE = "The content of a file is not shown. Whatever its name, it could hold anything."
ENCODED = "The body is compressed or encoded, so the site will read something else than is shown."

_SECRET_HEADERS = ("authorization", "cookie")
_UTF_8 = r'(; ?charset="?utf-8"?)?'
_FORM = re.compile(r"application/x-www-form-urlencoded" + _UTF_8, re.I)
_JSON = re.compile(r"application/([\w.-]+\+)?json" + _UTF_8, re.I)
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
# Python counts these as printable, but they draw nothing.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\ufffc"
    "\U0001d159\U000e0100-\U000e01ef]"
)
_MAX_MARKS = 3  # On one letter. A taller pile of accents would cover other lines.


@dataclass
class Section:
    title: str
    fields: list[tuple[str, str]] = field(default_factory=list)
    folded: bool = False


@dataclass
class Description:
    title: str
    warnings: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)


class _TooLong(Exception):
    pass


def describe(request: HeldRequest, room: int) -> Description:
    """In at most about `room` characters. Raises Refusal. It is slow, so give it a thread."""
    for largest_file in (room, SMALL_FILE):
        try:
            return _Writer(request, room, largest_file).write()
        except _TooLong:
            continue
    raise Refusal("not_approved", TOO_LONG)


def spelt_out(text: str) -> str:
    """With an escape for each character that is not plainly seen. `\\xNN` is a byte, not text."""
    shown, marks = [], 0
    for char in text:
        marks = marks + 1 if unicodedata.category(char) in ("Mn", "Me") else 0
        code = ord(char)
        if char in _ESCAPES:
            shown.append(_ESCAPES[char])
        elif char.isprintable() and marks <= _MAX_MARKS and not _BLANK.match(char):
            shown.append(char)
        elif 0xDC80 <= code <= 0xDCFF:
            shown.append(f"\\x{code - 0xDC00:02x}")
        else:
            shown.append(f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")
    return "".join(shown)


class _Writer:
    def __init__(self, request: HeldRequest, room: int, largest_file: int) -> None:
        self._request, self._room, self._largest_file = request, room, largest_file
        self._left = room
        self._warnings: list[str] = []

    def write(self) -> Description:
        request = self._request
        scheme, _, rest = self._masked(request.url).partition("://")
        host, slash, target = rest.partition("/")
        path, has_query, query = (slash + target).partition("?")
        if request.method == "WEBSOCKET":
            self._warnings.append(WEBSOCKET)
        sections = [self._section("Address", iter([("path", self._quoted(path))]))]
        if has_query:
            sections.append(self._query(query))
        if request.body:
            sections.append(self._body())
        if request.headers:
            sections.append(self._section("Headers", self._headers(), folded=True))
        title = spelt_out(f"{request.method} to {scheme}://{host}")
        return Description(title, list(dict.fromkeys(self._warnings)), sections)

    def _section(
        self, title: str, fields: Iterator[tuple[str, str]], *, folded: bool = False
    ) -> Section:
        """It takes up room only if all of its fields could be read."""
        section, left = Section(title, folded=folded), self._left
        for name, value in fields:
            left -= len(name) + len(value) + FIELD_CHARS
            if left < 0:
                raise _TooLong
            section.fields.append((name, value))
        self._left = left
        names = [name for name, _ in section.fields]
        if len(set(names)) < len(names):
            self._warnings.append(REPEATED)
        if any(re.fullmatch(r'" *[_. ]method"', name, re.I) for name in names):
            self._warnings.append(OVERRIDE)
        return section

    def _query(self, query: str) -> Section:
        try:
            return self._section("Query", self._form(query))
        except ValueError:
            return self._section("Query, as it is sent", iter([("text", self._quoted(query))]))

    def _body(self) -> Section:
        body, headers = self._request.body, self._request.headers
        kind, size = headers.get("content-type", ""), _size(body)
        try:
            if "content-encoding" in headers:
                self._warnings.append(ENCODED)
            elif _FORM.fullmatch(kind):
                return self._section(f"Form, {size}", self._form(self._masked(body)))
            elif _JSON.fullmatch(kind):
                return self._section(f"JSON, {size}", self._json(self._masked(body)))
            elif kind.lower().startswith("multipart/"):
                parts = body_fields.multipart_parts(kind, body)
                return self._section(f"Form, {size}", self._parts(parts))
        except (ValueError, RecursionError):
            self._warnings.append("Sites may differ on how to read this body, so read all of it.")
        fields = [("type", self._quoted(kind))] if kind else []
        fields.append(("text", self._quoted(body)))
        return self._section(f"Body as it is sent, {size}", iter(fields))

    def _form(self, text: str) -> Iterator[tuple[str, str]]:
        for name, value in body_fields.form_fields(text):
            yield self._quoted(name), self._quoted(value)

    def _json(self, text: str) -> Iterator[tuple[str, str]]:
        for path, value in body_fields.json_fields(text):
            steps = [f"[{s}]" if isinstance(s, int) else f".{self._quoted(s)}" for s in path]
            name = "".join(steps).removeprefix(".") or "value"
            yield name, value.text if isinstance(value, Token) else self._quoted(value)

    def _parts(self, parts: list[Part]) -> Iterator[tuple[str, str]]:
        for part in parts:
            if part.filename is None:
                yield self._quoted(part.name), self._quoted(part.content)
            else:
                yield self._quoted(part.name), self._file(part, part.filename)

    def _file(self, part: Part, filename: bytes) -> str:
        """A page can call any field a file, so its content is shown too wherever it can be."""
        about = f"file {self._quoted(filename)}, {_size(part.content)}"
        if part.kind:
            about += f", of type {self._quoted(part.kind)}"
        size = len(part.content)
        is_readable = size <= SMALL_FILE or (size <= self._largest_file and _is_text(part.content))
        if is_readable or not filename:  # With no name, many servers take it for a plain field.
            return f"{about}, holding {self._quoted(part.content)}" if size else about
        self._warnings.append(UNSEEN_FILE)
        return f"{about}, content not shown"

    def _headers(self) -> Iterator[tuple[str, str]]:
        for name, value in self._request.headers.items():
            if name in _SECRET_HEADERS:
                yield self._quoted(name), f"masked, {len(value):,} characters"
            else:
                yield self._quoted(name), self._quoted(value)

    def _masked(self, text: str | bytes) -> str:
        if len(text) > 3 * self._room:  # An escape such as %20 is three characters for one.
            raise _TooLong
        if isinstance(text, bytes):
            text = text.decode(errors="surrogateescape")
        return self._request.mask(text)

    def _quoted(self, text: str | bytes) -> str:
        return f'"{spelt_out(self._masked(text))}"'


def _is_text(data: bytes) -> bool:
    """Mostly, since a stray byte must not be enough to hide a text."""
    text = data.decode(errors="replace")
    return text.count("\ufffd") + text.count("\0") < len(text) / 10


def _size(data: bytes) -> str:
    return "1 byte" if len(data) == 1 else f"{len(data):,} bytes"
