"""The writes that pages have sent. On a host that is not inspected, only the browser sees them."""

from dataclasses import dataclass

from harness.tunnel.frames import Json

MAX_WRITES = 200
MAX_URL = 2000


@dataclass(eq=False)
class _Write:
    method: str
    url: str
    status: int = 0
    has_failed: bool = False  # It may have reached the site, and got no whole answer.
    is_new: bool = True  # The host has not been told of it.


class Writes:
    def __init__(self) -> None:
        self._open: dict[str, _Write] = {}  # By the ids of their requests.
        self._to_tell: list[_Write] = []

    def take(self) -> list[list[object]]:
        told = [[w.method, w.url, w.status, w.has_failed, w.is_new] for w in self._to_tell]
        for write in self._to_tell:
            write.is_new = False
        self._to_tell = []
        return told

    def began(self, event: Json) -> None:
        """For each request, and each hop of a redirect."""
        identity, request = event["requestId"], event["request"]
        if earlier := self._open.pop(identity, None):
            earlier.status = event.get("redirectResponse", {}).get("status", earlier.status)
        if request["method"] not in ("GET", "HEAD", "OPTIONS") and len(self._to_tell) < MAX_WRITES:
            self._open[identity] = write = _Write(request["method"], request["url"][:MAX_URL])
            self._to_tell.append(write)
            if len(self._open) > MAX_WRITES:
                del self._open[next(iter(self._open))]

    def note_unseen(self, paused: Json) -> None:
        """For a document's response. A new tab's first request leaves before its events begin."""
        if (identity := paused.get("networkId", "")) not in self._open:
            self.began({"requestId": identity, "request": paused["request"]})
            self.answered(identity, paused.get("responseStatusCode", 0))
            self.ended(identity, may_have_left=True, has_failed="responseErrorReason" in paused)

    def answered(self, identity: str, status: int) -> None:
        if write := self._open.get(identity):
            write.status = status

    def ended(self, identity: str, *, may_have_left: bool, has_failed: bool) -> None:
        if (write := self._open.pop(identity, None)) is None:
            return
        if not (may_have_left or write.status):
            self._to_tell = [other for other in self._to_tell if other is not write]
        elif has_failed:
            write.has_failed = True
            if write not in self._to_tell:
                self._to_tell.append(write)
