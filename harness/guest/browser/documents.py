"""Responses that Chromium would save to disk, or decode wrongly, made into ones that it shows."""

import base64
import re
from dataclasses import dataclass
from urllib.parse import unquote

from harness.guest.browser import files
from harness.guest.browser.devtools import DevTools, Failed
from harness.guest.browser.files import MAX_FILE_BYTES, Unreadable
from harness.guest.browser.netlog import NetLog
from harness.guest.browser.traffic import Navigation
from harness.tunnel.frames import Json

MAX_TEXT_BYTES = 8 << 20  # Two million characters, at the most bytes that one can take.
_SHOWN = re.compile(
    r"text/(html|plain|xml|css|javascript)|application/(json|javascript|xml|xhtml\+xml)|image/svg\+xml"
)
_XML = ("text/xml", "application/xml")
_MEDIA = re.compile(r"(image|audio|video)/.+")
_CUT = "ERR_CONNECTION_CLOSED"
_META_CHARSET = re.compile(rb"<meta\s[^<>]{0,500}charset\s*=", re.I)
_HTML_START = re.compile(rb"\s*<(!doctype html|html|head|body|p|div|h1)\b", re.I)
_FIRST_TAG = re.compile(rb"(?s)(?:[^<]|<!--.*?-->|<[?!])*+<(?:\w+:)?(\w+)")
_OF_THE_BODY = {"content-length", "content-encoding", "transfer-encoding"}


@dataclass
class Response:
    """A document's response, paused. `navigation` is the tab's own, or None for any other."""

    browser: DevTools
    netlog: NetLog
    paused: Json
    navigation: Navigation | None
    attachment: bytes | None = None  # Its whole body, if we took that from Chromium's downloads.

    def __post_init__(self) -> None:
        given = self.paused.get("responseHeaders", [])
        self._headers = {header["name"].lower(): header["value"] for header in given}
        self._status = self.paused.get("responseStatusCode", 0)
        self._sent_as = self._headers.get("content-type", "")
        self._stated = self._sent_as.partition(";")[0].strip().lower()
        disposition = self._headers.get("content-disposition", "")
        self._is_attached = bool(re.match(r"\s*attachment", disposition, re.I))
        named = re.search(r"filename\*?=([^;]+)", disposition, re.I)
        name = named[1] if named else self.paused["request"]["url"].partition("?")[0]
        self._kind = files.type_of(unquote(name).strip("\"' "), self._sent_as)
        self._is_asked = bool(self.navigation and self.navigation.asked)
        length = self._headers.get("content-length", "")
        self._promised = int(length) if length.isdecimal() and len(length) < 20 else 0

    @property
    def is_file(self) -> bool:
        return self._status == 200 and (self._is_attached or not _SHOWN.fullmatch(self._stated))

    async def answer(self, shows_pictures: bool) -> None:
        try:
            await self._choose(shows_pictures)
        except Unreadable as problem:
            name = problem.failure["failure"]
            if self.navigation:
                self.navigation.problem = name
            # Chromium stays on its page after "Aborted", as if nothing had been asked for.
            reason = "ConnectionClosed" if name == _CUT else "Aborted"
            await self._send("Fetch.failRequest", errorReason=reason)

    async def _choose(self, shows_pictures: bool) -> None:
        kind, status = self._kind, self._status
        is_inline, is_too_large = not self._is_attached, self._promised > MAX_FILE_BYTES
        if status in (0, 204, 205, 304) or (status // 100 == 3 and "location" in self._headers):
            return await self._leave()
        if is_inline and _SHOWN.fullmatch(self._stated):
            is_feed = self.navigation and kind in _XML
            is_clear = "charset=" in self._sent_as.lower() or re.search("xml|json", kind)
            if is_too_large or (is_clear and not is_feed):
                return await self._leave()
            return await self._text()
        if is_inline and self.navigation and not self._stated and not is_too_large:
            return await self._text()
        # A download that a page starts by itself must not take that page's place.
        if not (self._is_asked or (is_inline and self._stated.endswith("pdf"))):
            return await self._leave()
        if files.TEXT.fullmatch(kind) or files.DOCUMENT.fullmatch(kind):
            if is_too_large:
                raise Unreadable("too_large")
            return await self._file(await self._take_body())
        if not (kind or is_too_large):
            return await self._file(await self._take_body())
        if self.navigation and shows_pictures and is_inline and _MEDIA.fullmatch(self._stated):
            self.navigation.notes.append("picture")
            return await self._leave()
        if status // 100 != 2:
            return await self._leave()
        await self._send("Fetch.continueResponse", **self._head(self._as_download(kind), set()))

    async def _text(self) -> None:
        """What Chromium would show: put right its encoding, and keep XML as it is."""
        body, kind = await self._body(), self._stated
        if self._is_asked and (files.is_packed(body) or not (kind or files.is_text("", body))):
            return await self._file(body)
        if kind in _XML:
            # Chromium would show what a style sheet makes of it, which may be nothing.
            root = _FIRST_TAG.match(body, 0, 1 << 16)
            is_page = root and root[1] in (b"html", b"svg")
            return await (self._leave() if is_page else self._show_text("text/plain", body))
        kind = kind or ("text/html" if _HTML_START.match(body) else "text/plain")
        has_meta = kind == "text/html" and _META_CHARSET.search(body, 0, 1 << 16)
        if has_meta or body.isascii() or not files.is_utf8(body):
            return await self._leave()
        await self._show_text(kind, body)

    async def _file(self, body: bytes) -> None:
        if files.is_text(self._kind, body):
            # Even HTML: a site sends an attachment so that it is not run as one of its own pages.
            return await self._show_text("text/plain", body)
        await self._require_whole(body)
        try:
            page = await files.convert(self._kind, body)
        except Unreadable as problem:
            if "type" not in problem.failure:
                raise
            self.attachment = None  # Chromium downloads it after all.
            return await self._show(self._as_download(problem.failure["type"]), body)
        # The site's own policy could switch off the styles that mark hidden text.
        headers = {
            "content-type": "text/html; charset=utf-8",
            "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'",
        }
        # In the page itself, these also come with a frame or another tab. See embedded.js.
        notes = "".join(f"<meta name=harness-unread content={note}>" for note in page.notes)
        await self._show(headers, (page.html + notes).encode())

    async def _show_text(self, kind: str, body: bytes) -> None:
        await self._require_whole(body)
        charset = files.declared_charset(self._sent_as, body)
        charset = charset or ("utf-8" if files.is_utf8(body) else "")
        if len(body) > MAX_TEXT_BYTES and kind != "text/html":
            self._note("file_cut")
            body = body[:MAX_TEXT_BYTES]
        await self._show({"content-type": f"{kind}; charset={charset}" if charset else kind}, body)

    def _as_download(self, kind: str) -> dict[str, str]:
        """With these headers Chromium shows nothing, and its error has the type."""
        name = self._headers.get("content-disposition", "").partition(";")[2]
        return {
            "content-type": kind or "application/octet-stream",
            "content-disposition": f"attachment;{name}",
        }

    async def _show(self, headers: dict[str, str], body: bytes) -> None:
        head = self._head(headers, {"content-disposition", *_OF_THE_BODY})
        await self._send("Fetch.fulfillRequest", **head, body=base64.b64encode(body).decode())

    async def _leave(self) -> None:
        await self._send("Fetch.continueRequest")

    def _head(self, changed: dict[str, str], removed: set[str]) -> Json:
        gone = removed | changed.keys()
        kept = [h for h in self.paused["responseHeaders"] if h["name"].lower() not in gone]
        return {
            "responseCode": self._status,
            "responsePhrase": "Read",  # Chromium refuses a status that it has no phrase for.
            "responseHeaders": kept + [{"name": n, "value": v} for n, v in changed.items()],
        }

    async def _take_body(self) -> bytes:
        """It stops at the limit, but the response can then no longer be left as it is."""
        body, chunk = bytearray(), {"eof": False, "data": ""}
        try:
            stream = {"handle": (await self._send("Fetch.takeResponseBodyAsStream"))["stream"]}
            while not chunk["eof"] and len(body) <= MAX_FILE_BYTES:
                chunk = await self.browser.send("IO.read", stream | {"size": 1 << 20})
                data = str(chunk["data"])
                body += base64.b64decode(data) if chunk.get("base64Encoded") else data.encode()
            await self.browser.send("IO.close", stream)
        except Failed:
            raise Unreadable(_CUT) from None
        if len(body) > MAX_FILE_BYTES:
            raise Unreadable("too_large")
        return bytes(body)

    async def _body(self) -> bytes:
        try:
            return base64.b64decode((await self._send("Fetch.getResponseBody"))["body"])
        except Failed:
            raise Unreadable(_CUT) from None

    async def _require_whole(self, body: bytes) -> None:
        """Chromium tells of a body that stopped halfway only if the response is left as it is."""
        if self._promised and not self._headers.keys() & {"content-encoding", "transfer-encoding"}:
            whole: bool | None = len(body) >= self._promised
        else:
            whole = await self.netlog.came_whole(self.browser, self.paused["request"]["url"])
        if whole is None:
            self._note("unverified")
        elif not whole:
            raise Unreadable(_CUT)
        self.attachment = body if self._is_attached else None

    def _note(self, name: str) -> None:
        if self.navigation:
            self.navigation.notes.append(name)

    async def _send(self, method: str, **given: object) -> Json:
        return await self.browser.send(method, {"requestId": self.paused["requestId"], **given})
