"""One inspected connection: each request is read, judged, and written afresh to the site.

Invariants:
- No byte from the browser reaches the site but as part of a request that was permitted and logged.
- A refusal closes the connection. It is never a response, so no site can forge one.
- One request is in flight at a time, and bodies pass a piece at a time.
"""

import asyncio
import base64
import contextlib
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field

import h11

from harness.errors import Refusal
from harness.gateway.gateway import LINGER_SECONDS, Gateway
from harness.gateway.inspection import cookies
from harness.gateway.inspection.credentials import Body, Scrubber
from harness.gateway.inspection.headers import Headers, HeaderWriter, joined
from harness.gateway.inspection.messages import Peer, check_form, method_of
from harness.gateway.record import Record
from harness.policy.requests import OTHER, WITH_BODY, refused
from harness.tunnel.pipes import Pipe, splice

_WEBSOCKET = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
_NOT_RETURNED = {b"connection", b"keep-alive", b"transfer-encoding", b"upgrade", b"alt-svc"}


@dataclass(frozen=True)
class Terms:
    """What holds for every request on a connection. `judge(method, target)` raises Refusal."""

    host: str
    port: int
    origin: str
    judge: Callable[[str, str], None]
    writer: HeaderWriter
    attached: dict[str, str] = field(repr=False)
    scrub: Scrubber


class Conversation:
    def __init__(
        self,
        gateway: Gateway,
        record: Record,
        terms: Terms,
        client: Pipe,
        secure: Callable[[], Awaitable[Pipe]],
    ) -> None:
        """`secure` gives the pipe to the site. It is not called until a request is permitted."""
        self._gateway, self._record, self._terms = gateway, record, terms
        self._browser, self._secure, self._method = Peer(client, h11.SERVER), secure, OTHER
        self._site: Peer | None = None

    async def run(self, first: bytes) -> None:
        host, port = self._terms.host, self._terms.port
        if first:
            self._browser.http.receive_data(first)
        try:
            while await self._exchange():
                await asyncio.sleep(0)
        except Refusal as refusal:
            self._gateway.refuse(self._record, host, port, refusal, self._method)
        except h11.ProtocolError:
            browser = self._browser.http
            if browser.their_state is h11.ERROR and not browser.trailing_data[1]:  # Not an abort.
                malformed = refused(host, "it is not well-formed HTTP/1.1")
                self._gateway.refuse(self._record, host, port, malformed, self._method)

    async def _exchange(self) -> bool:
        """One request and its answer. Says whether another may follow."""
        browser, terms, self._method = self._browser, self._terms, OTHER
        request, raw = await browser.receive_head()
        if not isinstance(request, h11.Request):
            return False
        self._record.requests += 1
        if self._record.exhausted:
            return False
        self._method = method = method_of(request, sent := joined(request))
        check_form(request, raw, sent, method, terms.origin)
        terms.judge(method, request.target.decode())
        reason = f"A rule permits this {method}."
        self._gateway.log(terms.host, terms.port, "allowed", reason, method)

        site = self._site = self._site or Peer(await self._secure(), h11.CLIENT)
        headers = list(self._headers(sent).items())
        await site.send(h11.Request(method=request.method, target=request.target, headers=headers))
        while isinstance(piece := await browser.receive(), h11.Data):
            await site.send(piece)
        await site.send(h11.EndOfMessage())  # With no trailers.

        async with self._while_wanted():
            while isinstance(answer := await site.receive(), h11.InformationalResponse):
                if answer.status_code == 101:
                    break
            if isinstance(answer, h11.Response):
                await self._relay(site, answer)
        if isinstance(answer, h11.InformationalResponse):
            await self._switch(site, answer, sent)
        if site.unread or any(set(p.http.states.values()) != {h11.DONE} for p in (browser, site)):
            return False
        browser.http.start_next_cycle()
        site.http.start_next_cycle()
        return True

    def _headers(self, sent: Headers) -> Headers:
        terms = self._terms
        headers = terms.writer.write(self._method, terms.origin, sent)
        if terms.scrub:
            headers[b"Accept-Encoding"] = b"identity"
        if jar := cookies.vouched(self._record, terms.host, sent.get(b"cookie", b""), terms.scrub):
            headers[b"Cookie"] = jar
        for name, value in terms.attached.items():
            headers = {k: v for k, v in headers.items() if k.lower() != name.lower().encode()}
            also = b"; " + jar if jar and name.lower() == "cookie" else b""
            headers[name.encode()] = value.encode() + also
        return headers

    async def _relay(self, site: Peer, answer: h11.Response) -> None:
        browser, scrub, given = self._browser, self._terms.scrub, joined(answer)
        dropped = _NOT_RETURNED | ({b"content-length", b"content-encoding"} if scrub else set())
        dropped |= {b"content-length"} if b"transfer-encoding" in given else set()
        headers = self._returned(answer, dropped)
        closing = b"close" in given.get(b"connection", b"").lower() or answer.http_version < b"1.1"
        headers += [(b"Connection", b"close")] * (closing or self._method in WITH_BODY)
        try:
            body = Body(scrub, given.get(b"content-encoding", b"").lower() if scrub else b"")
            await browser.send(h11.Response(status_code=answer.status_code, headers=headers))
            while isinstance(piece := await site.receive(), h11.Data):
                for clean in body.feed(bytes(piece.data)):
                    await browser.send(h11.Data(clean))
            if rest := body.end():
                await browser.send(h11.Data(rest))
        except ValueError:
            reason = (
                f"{self._terms.host} answered in an encoding that cannot be searched for the "
                "attached credential, so the answer was dropped."
            )
            raise Refusal("load_failed", reason) from None
        await browser.send(h11.EndOfMessage())

    def _returned(
        self, answer: h11.Response | h11.InformationalResponse, dropped: set[bytes]
    ) -> list[tuple[bytes, bytes]]:
        scrub, headers = self._terms.scrub, []
        for name, value in answer.headers.raw_items():
            if name.lower() == b"set-cookie":
                cookies.remember(self._record, self._terms.host, value)
            if name.lower() not in dropped and scrub(name) == name:
                headers.append((name, scrub(value)))
        return headers

    async def _switch(self, site: Peer, answer: h11.InformationalResponse, sent: Headers) -> None:
        """From here bytes pass unread, so the site must prove that it takes them as a WebSocket."""
        browser, scrub = self._browser, self._terms.scrub
        proof = hashlib.sha1(sent.get(b"sec-websocket-key", b"") + _WEBSOCKET).digest()
        if joined(answer).get(b"sec-websocket-accept") != base64.b64encode(proof):
            return
        headers = self._returned(answer, set())
        await browser.send(h11.InformationalResponse(status_code=101, headers=headers))
        await site.pipe.write(browser.unread)
        await browser.pipe.write(scrub(site.unread, same_length=True))
        await splice(browser.pipe, _Scrubbed(site.pipe, scrub), linger=LINGER_SECONDS)

    @contextlib.asynccontextmanager
    async def _while_wanted(self) -> AsyncIterator[None]:
        """A long poll that the page has given up on would hold its place for good."""

        async def watch() -> None:
            with contextlib.suppress(OSError):
                if self._browser.unread or await self._browser.fill():
                    return
            limit.reschedule(asyncio.get_running_loop().time() + LINGER_SECONDS)

        async with asyncio.timeout(None) as limit:
            watching = asyncio.create_task(watch())
            try:
                yield
            finally:
                watching.cancel()


class _Scrubbed:
    """Nothing is held back, since a message must arrive whole, and frames keep their lengths."""

    def __init__(self, pipe: Pipe, scrub: Scrubber) -> None:
        self._pipe, self._scrub = pipe, scrub
        self.write, self.end, self.close = pipe.write, pipe.end, pipe.close

    async def read(self) -> bytes:
        return self._scrub(await self._pipe.read(), same_length=True)
