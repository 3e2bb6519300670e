"""What the gateway did for one container, and how much more it will do."""

from dataclasses import dataclass

from harness.errors import Refusal
from harness.results import Blocked

MAX_AT_ONCE = 128
MAX_CONNECTIONS = 1000
MAX_BYTES = 128 << 20
MAX_BLOCKED = 50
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

Where = tuple[str, int] | tuple[str, int, str]  # A host and a port, and for a request its method.


@dataclass
class Record:
    """Bytes are counted as they pass, whenever their connection was opened."""

    max_connections: int = MAX_CONNECTIONS
    max_bytes: int = MAX_BYTES

    def __post_init__(self) -> None:
        self.open = 0
        self.cookies: dict[tuple[str, bytes, bytes], bytes] = {}  # See inspection/cookies.py.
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
        for (host, port, *method), refusal in self.blocked.items():
            entries.append(entry := Blocked(host=host, port=port, reason=refusal.reason))
            if method:
                entry["method"] = method[0]
        return entries

    def block(self, where: Where, refusal: Refusal) -> None:
        if len(self.blocked) < MAX_BLOCKED:
            self.blocked.setdefault(where, refusal)
        self.blocked_more |= where not in self.blocked
