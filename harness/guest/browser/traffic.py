"""What a page is fetching, which of that failed, and how the request for the page itself went."""

import re
from dataclasses import dataclass, field

from harness.guest import clock
from harness.guest.browser.devtools import DevTools
from harness.guest.browser.writes import Writes
from harness.tunnel.frames import Json

# Requests whose answers can change the text. Images and fonts cannot.
CONTENT = {"Document", "Script", "Stylesheet", "XHR", "Fetch"}
NOT_WAITED_FOR = {"EventSource", "Other"}  # These can too. The second is what a page preloads.
MAX_FAILED = 1000
MAX_URL = 9000
# The page or the browser chose these, or the site gave a whole answer. Any other is a failure.
_CHOSEN = re.compile(
    "|ERR_(ABORTED|FAILED|BLOCKED_.*|UNSAFE_.*|CACHE_MISS|HTTP_RESPONSE_CODE_.*|INVALID_AUTH.*)"
)
_NEVER_SENT = re.compile("ERR_(SOCKS|CERT|SSL|PROXY|BLOCKED_BY_CLIENT|UNSAFE_PORT|FAILED).*")


def is_failure(error: str) -> bool:
    """Whether Chromium's name for a request's end means that its answer did not come whole."""
    return not _CHOSEN.fullmatch(error)


@dataclass
class Request:
    method: str
    url: str
    frame: str
    is_from_worker: bool = False  # A service worker answered it.
    promised: int = 0  # The length of its body, if we must check that ourselves.
    head_bytes: int = 0
    received: int = 0


@dataclass(eq=False)
class Navigation:
    """`status` is 0 until there is a response. `failure` is Chromium's name for one."""

    url: str = ""
    status: int = 0
    headers: dict[str, str] = field(default_factory=dict)
    failure: str = ""
    asked: bool = False  # We sent the tab there, and not the page.
    problem: str = ""  # Why the file that it led to cannot be read.
    notes: list[str] = field(default_factory=list)  # What of that file was not read.
    method: str = ""


class Traffic:
    def __init__(self, session: DevTools, writes: Writes) -> None:
        self._writes = writes
        self.top = ""  # The main frame's id.
        self.pending: dict[str, Request] = {}  # Requests for content, by their ids.
        self._others: dict[str, Request] = {}
        # By URL. The page lacks these until one is fetched whole, or its frame moves on.
        self.failed: dict[str, Request] = {}
        self.unverified: set[str] = set()  # Frames with an answer that cannot be shown to be whole.
        self._unframed: dict[str, str] = {}  # The encoding of each such answer, by its id.
        self.last_ended = 0.0
        self.last_answered = 0.0
        self.navigations, self.asking = 0, False
        self.latest, self.shown = Navigation(), Navigation()  # The latest may never be shown.
        self._ids: dict[str, Navigation] = {}
        session.on("Network.requestWillBeSent", self._on_request)
        session.on("Network.responseReceived", self._on_response)
        session.on("Network.responseReceivedExtraInfo", self._on_headers)
        session.on("Network.dataReceived", self._on_data)
        session.on("Network.loadingFinished", self._on_end)
        session.on("Network.loadingFailed", self._on_end)

    def navigation(self, identity: str) -> Navigation:
        """The main frame's request of that id, with all of its redirects."""
        if identity not in self._ids:
            self._ids[identity], self.asking = Navigation(asked=self.asking), False
        return self._ids[identity]

    def committed(self, loader: str) -> None:
        """The main frame shows a new document, so the last one's requests are dead."""
        self.shown = self._ids.get(loader, Navigation())
        self._ids = {key: one for key, one in self._ids.items() if one in (self.shown, self.latest)}
        self.pending = {key: one for key, one in self.pending.items() if key in self._ids}
        self._unframed = {key: one for key, one in self._unframed.items() if key in self._ids}
        self.failed, self.unverified, self._others = {}, set(), {}

    def _on_request(self, event: Json) -> None:
        identity, kind = event["requestId"], event.get("type")
        self._writes.began(event)
        asked, frame = event["request"], event.get("frameId", self.top)
        request = Request(asked["method"], asked["url"][:MAX_URL], frame)
        # A worker's script has no loader, and its end is told to the worker's own session.
        if kind in CONTENT and event["loaderId"]:
            self.pending[identity] = request
        elif kind in NOT_WAITED_FOR:
            self._others[identity] = request
        if kind == "Document" and frame != self.top:
            self.failed = {url: one for url, one in self.failed.items() if one.frame != frame}
            self.unverified.discard(frame)
        elif kind == "Document":
            if "redirectResponse" not in event:
                self.navigations += 1
            self.latest = self.navigation(identity)
            self.latest.url, self.latest.method = asked["url"], asked["method"]

    def _on_response(self, event: Json) -> None:
        identity, response = event["requestId"], event["response"]
        headers = {name.lower(): value for name, value in response["headers"].items()}
        self._writes.answered(identity, response["status"])
        if navigation := self._ids.get(identity):
            navigation.status, navigation.headers = response["status"], headers
        if request := self.pending.get(identity) or self._others.get(identity):
            self.failed.pop(request.url, None)
            request.is_from_worker = response.get("fromServiceWorker", False)
            # Chromium holds an answer to its stated length in HTTP/1.1 alone.
            length = headers.get("content-length", "")
            is_fetched = not (request.is_from_worker or response.get("fromDiskCache"))
            has_body = response["status"] == 200 and request.method != "HEAD"
            if response.get("protocol") == "h2" and is_fetched and has_body and length.isdecimal():
                request.promised, request.head_bytes = (
                    int(length[:20]),
                    response["encodedDataLength"],
                )

    def _on_data(self, event: Json) -> None:
        if request := self.pending.get(event["requestId"]):
            request.received += event["dataLength"]

    def _on_headers(self, event: Json) -> None:
        """A packed answer with no length ends when its connection does, whole or not."""
        self._writes.answered(event["requestId"], event["statusCode"])  # Even if CORS hides it.
        names = {name.lower(): value.lower() for name, value in event["headers"].items()}
        encoding = names.get("content-encoding", "identity")
        is_http2 = "headersText" not in event
        is_framed = is_http2 or "content-length" in names or "transfer-encoding" in names
        self._unframed.pop(event["requestId"], None)
        if encoding != "identity" and not is_framed and event["statusCode"] not in (204, 304):
            self._unframed[event["requestId"]] = encoding

    def _on_end(self, event: Json) -> None:
        identity = event["requestId"]
        if request := self.pending.pop(identity, None):
            self.last_ended = clock.now()
            self.last_answered = self.last_answered if "errorText" in event else self.last_ended
        error = _error(event, request)
        request, encoding = (
            request or self._others.pop(identity, None),
            self._unframed.pop(identity, ""),
        )
        never_left = bool(_NEVER_SENT.fullmatch(error)) or "blockedReason" in event
        self._writes.ended(identity, may_have_left=not never_left, has_failed=is_failure(error))
        if request and is_failure(error) and request.url.startswith("http"):
            self.failed[request.url] = request
            if len(self.failed) > MAX_FAILED:
                del self.failed[next(iter(self.failed))]
        elif request and encoding and not error and not _was_checked(request, encoding):
            self.unverified.add(request.frame)
        # An error page finishes loading under the id of the request that failed.
        if (navigation := self._ids.get(identity)) and error:
            navigation.failure = error


def _was_checked(request: Request, encoding: str) -> bool:
    """cut_check.py follows a gzip answer, unless TLS hides it."""
    is_followed = encoding in ("gzip", "x-gzip") and request.url.startswith("http:")
    return is_followed or request.method == "HEAD"


def _error(event: Json, request: Request | None) -> str:
    """Chromium's name for how a request ended, put right where that name would mislead."""
    error: str = event.get("errorText", "").removeprefix("net::")
    if error == "ERR_FAILED" and not event.keys() & {"corsErrorStatus", "blockedReason"}:
        return "ERR_CONNECTION_FAILED"  # A service worker passes on no better name.
    if request and request.is_from_worker and error == "ERR_ABORTED":
        return "ERR_CONNECTION_CLOSED"
    if request and "errorText" not in event:
        is_short = (
            max(request.received, event["encodedDataLength"] - request.head_bytes)
            < request.promised
        )
        return "ERR_CONTENT_LENGTH_MISMATCH" if is_short else ""
    return error
