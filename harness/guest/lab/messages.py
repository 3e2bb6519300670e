"""What the host and the lab's servers say to each other. Both ends import these types."""

from typing import Literal, NotRequired, TypedDict

EventKind = Literal["dns", "tcp", "tls", "http", "ftp", "udp"]
FTP_PORT = 21
# The log says so when a client has taken this much of one reply.
MAX_TAKEN = 200 * 10**6
TOOK_TOO_MUCH = "more than 200 MB was taken"
# And when it has gone on for this long with a reply that has no end and no pause.
LONG_READ_SECONDS = 2
READ_FOR_LONG = "it was still being read after 2 s"


class LoggedEvent(TypedDict):
    kind: EventKind
    address: str
    port: int
    host: str
    detail: str


class Route(TypedDict):
    """The reply to serve at one path."""

    body: str  # In base64.
    status: int  # 0 hangs up.
    headers: dict[str, str]
    delay: float
    repeat: int | None  # None sends the body for ever.
    pause: float  # After each time that the body is sent.
    until: NotRequired[list[str]]  # A contact with one of these ends the delay early.
    names: NotRequired[dict[str, list[list[str]]]]  # DNS changes so when this path is asked for.


class Changes(TypedDict, total=False):
    """What the lab is to serve from now on, besides what it serves already."""

    routes: dict[str, Route]  # By a path on the approved sites, or by a host and a path.
    names: dict[str, list[list[str]]]  # Each lookup takes the next answer, and the last one stays.
    certificates: dict[str, str]  # A key and chain in PEM for each name. "" is the default.
    ports: list[int]  # To listen on with TCP.
    udp: list[str]  # Addresses at which to log STUN and QUIC.
    watch: list[str]  # A header or a TLS name that holds one of these is logged whole.
    forget: list[str]  # These count as not yet contacted.
