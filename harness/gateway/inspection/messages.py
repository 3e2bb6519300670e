"""Reading and writing HTTP/1.1 on a pipe, with h11, and what is refused before any rule is read."""

import asyncio
import re

import h11

from harness.gateway.inspection.headers import Headers
from harness.policy.requests import refused
from harness.policy.rule_syntax import METHODS, OTHER, WITH_BODY
from harness.tunnel.pipes import Pipe

MAX_HEAD = 64 << 10
MAX_AT_ONE_GO = 64  # Events. A flood of tiny chunks must not keep the event loop to itself.
# h11 reads each of these in one way, and some server in another.
_LOOSE = re.compile(
    rb"(?<!\r)\n|\n[ \t]|\ncontent-length:[^\n]*,|\ncontent-length:(?s:.*)\ncontent-length:", re.I
)


class Peer:
    def __init__(self, pipe: Pipe, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        """`role` is ours."""
        self.pipe = pipe
        self.http = h11.Connection(role, MAX_HEAD if role is h11.SERVER else 4 * MAX_HEAD)
        self._waiting: object = None  # An event that `receive` took from h11 too early.

    @property
    def unread(self) -> bytes:
        return self.http.trailing_data[0]

    async def fill(self) -> bytes:
        self.http.receive_data(data := await self.pipe.read())
        return data

    async def receive(self) -> object:
        """The next event. Pieces of a body that have come together are given as one."""
        event, self._waiting = self._waiting, None
        if event is None:
            while (event := self.http.next_event()) is h11.NEED_DATA:
                await self.fill()
        if not isinstance(event, h11.Data):
            return event
        pieces = [event.data]
        while len(pieces) < MAX_AT_ONE_GO:
            if not isinstance(following := self.http.next_event(), h11.Data):
                self._waiting = None if following is h11.NEED_DATA else following
                break
            pieces.append(following.data)
        else:
            await asyncio.sleep(0)
        return h11.Data(b"".join(pieces))

    async def receive_head(self) -> tuple[object, bytes]:
        """The next event, and the bytes that it was read from."""
        raw = bytearray(self.unread)
        while (event := self.http.next_event()) is h11.NEED_DATA:
            raw += await self.fill()
        return event, bytes(raw[: len(raw) - len(self.unread)])

    async def send(self, event: h11.Event) -> None:
        if isinstance(event, h11.Data) and not event.data:  # As a chunk, it would end the body.
            return
        if data := self.http.send(event):
            await self.pipe.write(data)


async def read_while_open(browser: Pipe, site: Pipe) -> bytes:
    """The start of the browser's next request, or b"" if the site hangs up first.

    A write that is sent on a dead connection could not be told from one that the site received.
    """
    reading = asyncio.create_task(browser.read())
    watching = None
    try:
        await asyncio.sleep(0)
        if not reading.done():
            watching = asyncio.create_task(site.read())
            await asyncio.wait([reading, watching], return_when=asyncio.FIRST_COMPLETED)
        return b"" if watching and watching.done() else reading.result()
    finally:
        for task in filter(None, (reading, watching)):
            if not task.cancel():
                task.exception()  # Seen, so that asyncio does not report it.
        await asyncio.sleep(0)  # A pipe takes one reader at a time.


def method_of(request: h11.Request, sent: Headers) -> str:
    """As a rule names it."""
    method = request.method.decode()
    if b"upgrade" in sent:
        return "WEBSOCKET" if (method, sent[b"upgrade"].lower()) == ("GET", b"websocket") else OTHER
    return method if method in METHODS and method != "WEBSOCKET" else OTHER


def check_form(request: h11.Request, raw: bytes, sent: Headers, method: str, origin: str) -> None:
    """Raises Refusal unless it is one request, for this origin, that every server reads alike."""
    scheme, _, authority = origin.partition("://")
    host = re.sub(r":[0-9]+$", "", authority)
    usual = ":443" if scheme == "https" else ":80"
    ports = [authority.removeprefix(host)] if authority != host else ["", usual]
    names = [(host + dot + port).encode() for dot in ("", ".") for port in ports]
    chunked = b"transfer-encoding" in sent
    if request.http_version != b"1.1" or len(raw) > MAX_HEAD:
        raise refused(host, "it is not HTTP/1.1 of a usual size")
    if sent[b"host"].lower() not in names:
        raise refused(host, "its Host header names another site")
    if _LOOSE.search(raw) or (chunked and b"content-length" in sent):
        raise refused(host, "servers could disagree on where it ends")
    if method not in WITH_BODY and (chunked or int(sent.get(b"content-length", 0))):
        raise refused(host, "its method may have no body")
