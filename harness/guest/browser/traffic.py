"""What a page is fetching, and how the request for the page itself went."""

import time
from dataclasses import dataclass, field

from harness.guest.browser.devtools import DevTools
from harness.tunnel.frames import Json

# Requests whose answers can change the text. Images and fonts cannot.
CONTENT = {"Document", "Script", "Stylesheet", "XHR", "Fetch"}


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
    def __init__(self, session: DevTools) -> None:
        self.top = ""  # The main frame's id.
        self.pending: dict[str, str] = {}  # Requests for content, each with its frame.
        self.last_ended = 0.0
        self.last_answered = 0.0
        self.navigations, self.asking = 0, False
        self.latest, self.shown = Navigation(), Navigation()  # The last may never be shown.
        self._ids: dict[str, Navigation] = {}
        session.on("Network.requestWillBeSent", self._on_request)
        session.on("Network.responseReceived", self._on_response)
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
        self.pending = {key: frame for key, frame in self.pending.items() if key in self._ids}

    def _on_request(self, event: Json) -> None:
        identity, kind = event["requestId"], event.get("type")
        # A worker's script has no loader, and its end is told to the worker's own session.
        if kind in CONTENT and event["loaderId"]:
            self.pending[identity] = event.get("frameId", self.top)
        if kind == "Document" and event.get("frameId") == self.top:
            self.navigations += "redirectResponse" not in event
            self.latest = self.navigation(identity)
            self.latest.url = event["request"]["url"]

    def _on_response(self, event: Json) -> None:
        if navigation := self._ids.get(event["requestId"]):
            navigation.status = event["response"]["status"]
            navigation.headers = {k.lower(): v for k, v in event["response"]["headers"].items()}

    def _on_end(self, event: Json) -> None:
        if self.pending.pop(event["requestId"], None):
            self.last_ended = time.monotonic()
            self.last_answered = self.last_answered if "errorText" in event else self.last_ended
        # An error page finishes loading under the id of the request that failed.
        if (navigation := self._ids.get(event["requestId"])) and "errorText" in event:
            navigation.failure = event["errorText"].removeprefix("net::")
