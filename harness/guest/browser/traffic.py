"""What a page is fetching, which of that failed, and how the request for the page itself went."""

import re
from dataclasses import dataclass, field

from harness.guest import clock
from harness.guest.browser.devtools import DevTools
from harness.guest.browser.writes import Writes
from harness.tunnel.frames import Json

# Requests whose answers can change the text. Images and fonts cannot.
CONTENT = {"Document", "Script", "Stylesheet", "XHR", "Fetch"}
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


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    frame: str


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


class Traffic:
    def __init__(self, session: DevTools, writes: Writes) -> None:
        self._writes = writes
        self.top = ""  # The main frame's id.
        self.pending: dict[str, Request] = {}  # Requests for content, by their ids.
        # By URL. The page lacks these until one is fetched whole, or its frame moves on.
        self.failed: dict[str, Request] = {}
        self.unverified: set[str] = set()  # Frames with an answer that a cut would not show in.
        self._unframed: dict[str, str] = {}  # The encoding of each such answer, by its id.
        self.last_ended = 0.0
        self.last_answered = 0.0
        self.navigations, self.asking = 0, False
        self.latest, self.shown = Navigation(), Navigation()  # The last may never be shown.
        self._ids: dict[str, Navigation] = {}
        session.on("Network.requestWillBeSent", self._on_request)
        session.on("Network.responseReceived", self._on_response)
        session.on("Network.responseReceivedExtraInfo", self._on_headers)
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
        self.failed, self.unverified = {}, set()

    def _on_request(self, event: Json) -> None:
        identity, kind = event["requestId"], event.get("type")
        self._writes.began(event)
        # A worker's script has no loader, and its end is told to the worker's own session.
        if kind in CONTENT and event["loaderId"]:
            asked, frame = event["request"], event.get("frameId", self.top)
            self.pending[identity] = Request(asked["method"], asked["url"][:MAX_URL], frame)
            if kind == "Document" and frame != self.top:
                self.failed = {url: one for url, one in self.failed.items() if one.frame != frame}
                self.unverified.discard(frame)
        if kind == "Document" and event.get("frameId") == self.top:
            self.navigations += "redirectResponse" not in event
            self.latest = self.navigation(identity)
            self.latest.url = event["request"]["url"]

    def _on_response(self, event: Json) -> None:
        self._writes.answered(event["requestId"], event["response"]["status"])
        if navigation := self._ids.get(event["requestId"]):
            navigation.status = event["response"]["status"]
            navigation.headers = {k.lower(): v for k, v in event["response"]["headers"].items()}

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
        identity, error = event["requestId"], event.get("errorText", "").removeprefix("net::")
        encoding = self._unframed.pop(identity, "")
        # "ERR_FAILED" with no answer is a preflight that failed, and then the write never left.
        never_left = bool(_NEVER_SENT.fullmatch(error)) or "blockedReason" in event
        self._writes.ended(identity, may_have_left=not never_left, has_failed=is_failure(error))
        if request := self.pending.pop(identity, None):
            self.last_ended = clock.now()
            if "errorText" not in event:
                self.last_answered = self.last_ended
                self._note_answer(request, encoding)
            elif is_failure(error) and request.url.startswith("http"):
                self._note_failure(request)
        # An error page finishes loading under the id of the request that failed.
        if (navigation := self._ids.get(identity)) and "errorText" in event:
            navigation.failure = error

    def _note_answer(self, request: Request, unframed_encoding: str) -> None:
        self.failed.pop(request.url, None)
        # gzip_check.py has followed such an answer, unless TLS hid it.
        checked = unframed_encoding in ("gzip", "x-gzip") and request.url.startswith("http:")
        if unframed_encoding and not checked and request.method != "HEAD":
            self.unverified.add(request.frame)

    def _note_failure(self, request: Request) -> None:
        self.failed[request.url] = request
        if len(self.failed) > MAX_FAILED:
            del self.failed[next(iter(self.failed))]
