"""The headers that go on to an inspected host.

Invariant: on a request with no body, no header's value is the browser's own text. Each is written
here, or picked from a few that the operator or the site gave. A page could put data in any other.
"""

import re

import h11

from harness.policy.allowlist import Allowlist
from harness.policy.requests import METHODS, WITH_BODY
from harness.policy.urls import DEFAULT_PORTS, parse_url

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
    rb"(\A|-)(if|range|offset|dry-?run|http-method|method-override)(-|\Z)|\A(depth|overwrite)\Z"
)
BESIDE_A_WEBSOCKET = (b"Sec-WebSocket-Key", b"Sec-WebSocket-Version", b"Sec-WebSocket-Protocol")
# The first that starts as the browser's does.
ACCEPT = (
    b"text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    b"image/avif,image/webp,image/apng,image/svg+xml,image/*,*/*;q=0.8",
    b"application/json, text/plain, */*",
    b"text/event-stream",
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


def would_change_meaning(method: str, sent: Headers) -> bool:
    """Whether a write has a header that cannot be passed on, and must not be left out."""
    dropped = sent.keys() - {name.lower() for name in BESIDE_A_BODY} - {b"if-modified-since"}
    return method in WITH_BODY and any(map(_CHANGES_A_WRITE.search, dropped))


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

    def write(self, method: str, origin: str, sent: Headers) -> Headers:
        if not self._agent:  # Only the browser knows its version. It is believed once.
            version = re.search(rb"Chrome/([12][0-9]{2})\.", sent.get(b"user-agent", b""))
            self._agent = _AGENT % version[1] if version else b"Mozilla/5.0"
        wanted = re.split(b"[,;]", sent.get(b"accept", b""), maxsplit=1)[0]
        headers = {
            b"Host": origin.partition("://")[2].encode(),
            b"User-Agent": self._agent,
            b"Accept": next((a for a in ACCEPT if a.split(b",")[0] == wanted), b"*/*"),
            b"Accept-Encoding": b"gzip, deflate, br",
            b"Accept-Language": self._language,
        }
        if (source := sent.get(b"origin")) is not None:  # With none, a site would see no forgery.
            known = source == origin.encode() or source in self._origins
            headers[b"Origin"] = source if known else b"null"
        asked = sent.get(b"access-control-request-method", b"")
        if method == "OPTIONS" and asked.decode("latin-1") in METHODS:
            headers[b"Access-Control-Request-Method"] = asked
            names = sent.get(b"access-control-request-headers", b"").split(b",")
            if passing := [name.lower() for name in BESIDE_A_BODY if name.lower() in names]:
                headers[b"Access-Control-Request-Headers"] = b",".join(passing)
        passed: tuple[bytes, ...] = ()
        if method in WITH_BODY:
            # A server that leaves a body unread would take it for the next request.
            headers[b"Connection"], passed = b"close", BESIDE_A_BODY
        elif method == "WEBSOCKET":
            headers |= {b"Connection": b"Upgrade", b"Upgrade": b"websocket"}
            passed = BESIDE_A_WEBSOCKET
        return headers | {name: sent[name.lower()] for name in passed if name.lower() in sent}
