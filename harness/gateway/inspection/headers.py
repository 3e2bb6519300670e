"""The headers that go on to an inspected host.

Invariant: on a request with no body, no header's value is the browser's own text, unless the
operator passes that header. Each is written here, or picked from a few that the operator or the
site gave. A page could put data in any other.
"""

import re
from collections.abc import Callable

import h11

from harness.gateway.record import Record
from harness.policy.allowlist import Allowlist
from harness.policy.passed_headers import ALL, NEVER_PASSED
from harness.policy.rule_syntax import METHODS, WITH_BODY
from harness.policy.urls import DEFAULT_PORTS, UrlError, parse_url

Headers = dict[bytes, bytes]
# These go on as they came, but only where a rule has opened a wider way already.
BESIDE_A_BODY = (
    b"Content-Type",
    b"Content-Length",
    b"Transfer-Encoding",
    b"X-Requested-With",
    b"X-CSRF-Token",
    b"X-CSRFToken",
    b"X-XSRF-Token",
    # Without one of these, the site would do something else than the page asked for.
    b"If",
    b"If-Match",
    b"If-None-Match",
    b"If-Unmodified-Since",
    b"Content-Range",
    b"Content-Encoding",
    b"Content-Language",
    b"Content-Disposition",
    b"Content-MD5",
    b"Content-Digest",
    b"Idempotency-Key",
    b"X-Idempotency-Key",
    b"Lock-Token",
    b"Prefer",
    b"Tus-Resumable",
    b"Upload-Offset",
    b"Upload-Length",
    b"Upload-Metadata",
)
# Any other header that sets a condition, names a part, or changes the method. It stops the write.
_CHANGES_A_WRITE = re.compile(
    rb"(\A|-)(if|range|upload-offset|dry-?run|http-method|method-override)(-|\Z)"
    rb"|\A(depth|overwrite|x-method)\Z"
)
BESIDE_A_WEBSOCKET = (b"Sec-WebSocket-Key", b"Sec-WebSocket-Version", b"Sec-WebSocket-Protocol")
# What browsers and the usual libraries ask for. A framework may choose its format by the spelling.
ACCEPT = (
    b"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    b"image/avif,image/webp,image/apng,image/svg+xml,image/*,*/*;q=0.8",
    b"text/css,*/*;q=0.1",
    b"application/json",
    b"application/json, text/plain, */*",
    b"application/json, text/javascript, */*; q=0.01",
    b"text/javascript, application/javascript, application/ecmascript, "
    b"application/x-ecmascript, */*; q=0.01",
    b"text/html",
    b"text/html, */*; q=0.01",
    b"text/html, application/xhtml+xml",
    b"text/vnd.turbo-stream.html, text/html, application/xhtml+xml",
    b"application/vnd.api+json",
    b"application/xml",
    b"text/csv",
    b"text/plain",
    b"text/event-stream",
)
# These go on if they have one of these values. Sites tell forged requests by the first.
_FEW_VALUES = {
    b"Sec-Fetch-Site": b"cross-site same-origin same-site none",
    b"Sec-Fetch-Mode": b"cors navigate no-cors same-origin websocket",
    b"Sec-Fetch-Dest": b"document empty font frame iframe image script style worker",
    b"X-Requested-With": b"XMLHttpRequest",
    b"Content-Type": b"application/json",
}
# Chromium adds these by itself. A site works without them, or with the gateway's own.
_ROUTINE = re.compile(
    rb"sec-.*|user-agent|accept-language|origin|access-control-request-.*|cache-control|pragma"
    rb"|priority|purpose|upgrade-insecure-requests|if-none-match|if-modified-since|if-range"
    rb"|service-worker|ping-.*"
)
_AGENT = (
    b"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) "
    b"HeadlessChrome/%s.0.0.0 Safari/537.36"
)


def joined(message: h11.Request | h11.Response | h11.InformationalResponse) -> Headers:
    """By lower-case name. The values of a name that comes twice are joined, as HTTP says."""
    found: dict[bytes, list[bytes]] = {}
    for name, value in message.headers:
        found.setdefault(name, []).append(value)
    return {name: (b"; " if name == b"cookie" else b", ").join(v) for name, v in found.items()}


def _is_routine(name: bytes) -> bool:
    return bool(_ROUTINE.fullmatch(name)) or not _may_ever_pass(name)


def would_change_meaning(method: str, sent: Headers, written: Headers) -> bool:
    """Whether a write has a header that was not passed on, and must not be left out."""
    dropped = sent.keys() - {name.lower() for name in written} - {b"if-modified-since"}
    return method in WITH_BODY and any(map(_CHANGES_A_WRITE.search, dropped))


def passing(names: set[str], *, has_credential: bool) -> Callable[[bytes], bool]:
    """Says of a header whether it goes on as the page wrote it."""

    def passes(name: bytes) -> bool:
        if has_credential and name in (b"range", b"if-range"):
            return False  # A secret could be fetched a few bytes at a time, and never be seen.
        return _may_ever_pass(name) and (ALL in names or name.decode() in names)

    return passes


def _may_ever_pass(name: bytes) -> bool:
    return not NEVER_PASSED.fullmatch(name.decode().replace("_", "-"))  # CGI takes them for one.


class HeaderWriter:
    def __init__(self, allowlist: Allowlist, user_agent: str | None, language: str | None) -> None:
        self._agent = (user_agent or "").encode()
        tags = (language or "en-US,en").replace(" ", "").split(",")
        weighted = (f"{tag};q=0.{10 - rank}" if rank else tag for rank, tag in enumerate(tags))
        self._language = ",".join(weighted).encode()
        self._origins = {
            parse_url(f"{scheme}://{entry.host}:{port}").origin.encode()
            for entry in allowlist.parsed
            for port in entry.ports
            for scheme, usual in DEFAULT_PORTS.items()
            if not entry.wildcard and (port == usual or port not in DEFAULT_PORTS.values())
        }

    def write(
        self, record: Record, method: str, origin: str, sent: Headers
    ) -> tuple[Headers, list[bytes]]:
        """What any inspected host is sent, and the names of the page's headers that this loses."""
        if not self._agent:  # Only the browser knows its version. It is believed once.
            version = re.search(rb"Chrome/([12][0-9]{2})\.", sent.get(b"user-agent", b""))
            self._agent = _AGENT % version[1] if version else b"Mozilla/5.0"
        scheme, _, authority = origin.partition("://")
        headers = {
            b"Host": authority.encode(),
            b"User-Agent": self._agent,
            b"Accept": _accept(sent.get(b"accept", b"*/*")) or b"*/*",
            # Chromium unpacks Brotli only if it came by https.
            b"Accept-Encoding": b"gzip, deflate, br" if scheme == "https" else b"gzip, deflate",
            b"Accept-Language": self._language,
        }
        if (source := sent.get(b"origin")) is not None:  # With none, a site would see no forgery.
            headers[b"Origin"] = source if self._is_known(record, source) else b"null"
        asked = sent.get(b"access-control-request-method", b"")
        if method == "OPTIONS" and asked.decode("latin-1") in METHODS:
            headers[b"Access-Control-Request-Method"] = asked
        for name, values in _FEW_VALUES.items():
            if sent.get(name.lower()) in values.split():
                headers[name] = sent[name.lower()]
        as_they_came: tuple[bytes, ...] = ()
        if method in WITH_BODY:
            # A server that leaves a body unread would take it for the next request.
            headers[b"Connection"], as_they_came = b"close", BESIDE_A_BODY
        elif method == "WEBSOCKET":
            headers |= {b"Connection": b"Upgrade", b"Upgrade": b"websocket"}
            as_they_came = BESIDE_A_WEBSOCKET
        headers |= {name: sent[name.lower()] for name in as_they_came if name.lower() in sent}
        host = re.sub(r":[0-9]+\Z", "", authority)
        cookies, has_others = record.cookies.vouched(host, sent.get(b"cookie", b""))
        if cookies:
            headers[b"Cookie"] = cookies
        written = {name.lower() for name in headers} | {b"cookie"}
        lost = [name for name in sent if name not in written and not _is_routine(name)]
        if has_others:
            lost.append(b"cookie")
        if not _accept(sent.get(b"accept", b"*/*")):
            lost.append(b"accept")
        return headers, lost

    def _is_known(self, record: Record, origin: bytes) -> bool:
        """Under a wildcard, a name could be a message, unless it has been connected to already."""
        try:
            url = parse_url(origin.decode("latin-1"))
        except UrlError:
            return False
        was_visited = url.origin.encode() == origin and (url.host, url.port) in record.connected
        return was_visited or origin in self._origins


def with_passed(headers: Headers, sent: Headers, passes: Callable[[bytes], bool]) -> Headers:
    """Add the page's own headers that may go on, in place of ours."""
    own = {name: value for name, value in sent.items() if passes(name)}
    ours = {name.lower(): name for name in headers}
    headers = headers | {ours.get(name, name.title()): value for name, value in own.items()}
    if b"Access-Control-Request-Method" in headers and b"access-control-request-headers" not in own:
        asked = sorted(set(re.split(rb", ?", sent.get(b"access-control-request-headers", b""))))
        usual = {name.lower() for name in BESIDE_A_BODY}
        if names := [n for n in asked if n in usual or (n.isascii() and passes(n))]:
            headers[b"Access-Control-Request-Headers"] = b",".join(names)
    return headers


def _accept(wanted: bytes) -> bytes:
    """The value itself if it is a usual one, or else one that begins with the same type."""
    if wanted in (*ACCEPT, b"*/*"):
        return wanted
    first = re.split(b"[,;]", wanted, maxsplit=1)[0]
    if first.startswith(b"image/"):  # Chromium's own list changes with its version.
        first = b"image/avif"
    return next((value for value in ACCEPT if value.split(b",")[0] == first), b"")
