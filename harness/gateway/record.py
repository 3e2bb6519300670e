"""What the gateway did for one container, and how much more it will do."""

from dataclasses import dataclass
from typing import NamedTuple

from harness.errors import Refusal
from harness.gateway.approval import Approvals
from harness.gateway.cookies import VouchedCookies
from harness.results import Blocked, Sent

MAX_AT_ONCE = 128
MAX_CONNECTIONS = 1000
MAX_BYTES = 128 << 20
MAX_BLOCKED = 50
MAX_SENT = 50
MAX_PATH = 2000  # A result shows less, once it has been masked.
MAX_REQUESTS = 2000  # To inspected hosts. No others are seen.

# The network or the site failed. Any other code is a refusal of ours.
FAILURES = frozenset(
    {
        "audit_failed",
        "bad_certificate",
        "connection_failed",
        "dns_failed",
        "load_failed",
        "proxy_failed",
    }
)

# A host and a port, and for a request its method and its path.
Where = tuple[str, int] | tuple[str, int, str, str]


class Judged(NamedTuple):
    """A request to an inspected host, and the rule that decided on it, if any did."""

    method: str
    target: str = ""
    rule: str | None = None

    @property
    def path(self) -> str:
        return self.target.partition("?")[0][:MAX_PATH]


@dataclass
class Record:
    """Bytes are counted as they pass, whenever their connection was opened."""

    max_connections: int = MAX_CONNECTIONS
    max_bytes: int = MAX_BYTES

    def __post_init__(self) -> None:
        self.open = 0
        self.cookies, self.approvals = VouchedCookies(), Approvals()
        self.connected: set[tuple[str, int]] = set()  # So that a request may name it as its Origin.
        self.sent: list[Sent] = []  # The writes that no result has told of yet.
        self.sent_more = False
        # By origin and name. See inspection/attachment.py.
        self.credential_cookies: dict[str, dict[bytes, bytes]] = {}
        self.refused_urls: dict[int, Refusal] = {}  # By their hashes, to say why a page failed.
        self.unanswered: set[str] = set()  # Hosts that were sent a write, and gave no whole answer.
        self.clear()

    def clear(self) -> None:
        self.blocked: dict[Where, Refusal] = {}
        self.failed: dict[Where, Refusal] = {}
        self.blocked_more = False
        self.stopped = ""  # The host of the last page that the page rules refused.
        self.unlogged = False
        self.renew_limits()

    def renew_limits(self) -> None:
        self.connections = self.requests = self.bytes = 0
        self.approvals.renew_limits()
        self.crowded = False  # A connection was refused because too many were open.

    @property
    def exhausted(self) -> bool:
        too_many = self.connections > self.max_connections or self.requests > MAX_REQUESTS
        return too_many or self.bytes > self.max_bytes

    def admit(self) -> bool:
        """Count a request for a connection, and say whether the limits leave room for it."""
        self.connections += 1
        self.crowded |= self.open >= MAX_AT_ONCE
        return not self.exhausted and self.open < MAX_AT_ONCE

    def count(self, size: int) -> None:
        self.bytes += size
        if self.bytes > self.max_bytes:
            raise ConnectionAbortedError("the byte limit was reached")

    def list_blocked(self) -> list[Blocked]:
        entries = []
        for (host, port, *request), refusal in self.blocked.items():
            entries.append(entry := Blocked(host=host, port=port, reason=refusal.reason))
            if request:
                entry["method"], entry["path"] = request
        return entries

    def note_sent(self, method: str, url: str, status: int | None = None) -> Sent:
        """The entry, whose status can be filled in when the answer comes."""
        entry = Sent(method=method, url=url[:MAX_PATH], status=status)
        if len(self.sent) < MAX_SENT:
            self.sent.append(entry)
        else:
            self.sent_more = True
        return entry

    def block(self, where: Where, refusal: Refusal) -> None:
        if len(self.blocked) >= MAX_BLOCKED and where not in self.blocked and _is_write(where):
            # A flood of refused pictures must not hide a refused write.
            for other in [other for other in self.blocked if not _is_write(other)][-1:]:
                del self.blocked[other]
                self.blocked_more = True
        if len(self.blocked) < MAX_BLOCKED:
            self.blocked.setdefault(where, refusal)
        self.blocked_more |= where not in self.blocked


def _is_write(where: Where) -> bool:
    return len(where) == 4 and where[2] not in ("GET", "HEAD")
