"""One inspected connection: each request is read, judged, and written afresh to the site.

Invariants:
- No byte from the browser reaches the site but as part of a request that was permitted and logged.
- A refusal closes the connection. It is never a response, so no site can forge one.
- A write that has left is never made to look as if it had not, since Chromium would repeat it.
- An answer that was cut short never ends as a whole one does.
- One request is in flight at a time, and bodies pass a piece at a time.
"""

import asyncio
import base64
import contextlib
import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

import h11

from harness.errors import Refusal
from harness.gateway.gateway import LINGER_SECONDS, Gateway
from harness.gateway.inspection import cookies
from harness.gateway.inspection.attachment import Attachment
from harness.gateway.inspection.headers import Headers, HeaderWriter, joined
from harness.gateway.inspection.messages import Peer, check_form, method_of, read_while_open
from harness.gateway.inspection.scrubbing import Body, Scrubber
from harness.gateway.record import Record
from harness.policy.requests import OTHER, WITH_BODY, refused
from harness.tunnel.pipes import Pipe, splice

MAX_INTERIM = 100  # Answers of status 1xx, before the real one.
_WEBSOCKET = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
_NOT_RETURNED = {b"connection", b"keep-alive", b"transfer-encoding", b"upgrade", b"alt-svc"}
# Chromium sends a request again if its connection closes in silence. This fails it for good.
_UNREADABLE = b"HTTP/1.1 502 \r\nContent-Length: 0\r\nContent-Length: 1\r\n\r\n"

Answer = h11.Response | h11.InformationalResponse


class _NoAnswer(Exception):
    """The site's answer did not come whole, or was not HTTP."""


@dataclass(frozen=True)
class Terms:
    """What holds for every request on a connection. `judge(method, target)` raises Refusal."""

    host: str
    port: int
    origin: str
    judge: Callable[[str, str], None]
    writer: HeaderWriter
    attachment: Attachment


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
        self._scrub = terms.attachment.scrub
        self._site: Peer | None = None
        self._write_has_left = False

    async def run(self, first: bytes) -> None:
        host, port, browser = self._terms.host, self._terms.port, self._browser
        if first:
            browser.http.receive_data(first)
        try:
            while await self._exchange():
                await asyncio.sleep(0)
            browser.pipe.end()
        except Refusal as refusal:
            self._gateway.refuse(self._record, host, port, refusal, self._method)
            await self._fail_any_write()
        except _NoAnswer:
            await self._fail_any_write()
        except h11.ProtocolError:
            has_left = browser.http.trailing_data[1]
            if browser.http.their_state is h11.ERROR and not has_left:
                malformed = refused(host, "it is not well-formed HTTP/1.1")
                self._gateway.refuse(self._record, host, port, malformed, self._method)

    async def _exchange(self) -> bool:
        """One request and its answer. Says whether another may follow."""
        browser, terms, self._method = self._browser, self._terms, OTHER
        if self._site and not browser.unread:
            browser.http.receive_data(await read_while_open(browser.pipe, self._site.pipe))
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
        self._write_has_left = method in WITH_BODY
        await self._send(site, request, sent)
        async with self._while_wanted():
            answer = await self._receive_head(site)
            if isinstance(answer, h11.Response):
                await self._relay(site, answer)
        self._write_has_left = False
        if isinstance(answer, h11.InformationalResponse):
            await self._switch(site, answer, sent)
        if site.unread or any(set(p.http.states.values()) != {h11.DONE} for p in (browser, site)):
            return False
        browser.http.start_next_cycle()
        site.http.start_next_cycle()
        return True

    async def _send(self, site: Peer, request: h11.Request, sent: Headers) -> None:
        """If the site hangs up, the rest is still read: only then will Chromium take an answer."""
        headers = self._terms.writer.write(self._method, self._terms.origin, sent)
        if self._scrub:
            headers[b"Accept-Encoding"] = b"identity"
        if jar := cookies.vouched(self._record, self._terms.host, sent.get(b"cookie", b"")):
            headers[b"Cookie"] = jar
        listed = list(self._terms.attachment.added_to(headers).items())
        head = h11.Request(method=request.method, target=request.target, headers=listed)
        is_open = await _offer(site, head)
        while isinstance(piece := await self._browser.receive(), h11.Data):
            is_open = is_open and await _offer(site, piece)
        if is_open:
            await _offer(site, h11.EndOfMessage())  # With no trailers.

    async def _receive_head(self, site: Peer) -> Answer:
        for _ in range(MAX_INTERIM + 1):
            if not isinstance(answer := await _receive(site), Answer):
                raise _NoAnswer
            if answer.status_code >= 200 or answer.status_code == 101:
                return answer
        reason = f"{self._terms.host} sent over {MAX_INTERIM} interim answers, and was cut off."
        raise Refusal("load_failed", reason)

    async def _relay(self, site: Peer, answer: h11.Response) -> None:
        browser, given = self._browser, joined(answer)
        encoding = given.get(b"content-encoding", b"").lower()
        is_framed = b"content-length" in given or b"transfer-encoding" in given
        # With no length, only unpacking shows whether the body came whole.
        unpacks = bool(self._scrub) or (not is_framed and encoding in (b"gzip", b"x-gzip"))
        dropped = set(_NOT_RETURNED)
        if unpacks:
            dropped |= {b"content-length", b"content-encoding"}
        elif b"transfer-encoding" in given:
            dropped.add(b"content-length")
        elif encoding and not is_framed:  # Sent in chunks, it would look sure to be whole.
            browser.http.their_http_version = b"1.0"
        headers = self._returned(answer, dropped)
        closing = b"close" in given.get(b"connection", b"").lower() or answer.http_version < b"1.1"
        if closing or self._method in WITH_BODY:
            headers.append((b"Connection", b"close"))
        try:
            body = Body(self._scrub, encoding if unpacks else b"")
            await browser.send(h11.Response(status_code=answer.status_code, headers=headers))
            while isinstance(piece := await _receive(site), h11.Data):
                for clean in body.feed(bytes(piece.data)):
                    await browser.send(h11.Data(clean))
                    await asyncio.sleep(0)
            await browser.send(h11.Data(body.end()))
        except EOFError:
            raise _NoAnswer from None
        except ValueError:
            reason = (
                f"{self._terms.host} answered in an encoding that cannot be unpacked and checked."
            )
            raise Refusal("load_failed", reason) from None
        await browser.send(h11.EndOfMessage())

    def _returned(self, answer: Answer, dropped: set[bytes]) -> list[tuple[bytes, bytes]]:
        headers = []
        for name, value in answer.headers.raw_items():
            if name.lower() == b"set-cookie":
                if self._terms.attachment.keeps(value):
                    continue
                cookies.remember(self._record, self._terms.host, value)
            if name.lower() not in dropped and self._scrub(name) == name:
                headers.append((name, self._scrub(value)))
        return headers

    async def _fail_any_write(self) -> None:
        if self._write_has_left:
            self._record.unanswered.add(self._terms.host)
            if self._browser.http.our_state is h11.SEND_RESPONSE:
                await self._browser.pipe.write(_UNREADABLE)

    async def _switch(self, site: Peer, answer: h11.InformationalResponse, sent: Headers) -> None:
        """From here bytes pass unread, so the site must prove that it takes them as a WebSocket."""
        browser = self._browser
        proof = hashlib.sha1(sent.get(b"sec-websocket-key", b"") + _WEBSOCKET).digest()
        if joined(answer).get(b"sec-websocket-accept") != base64.b64encode(proof):
            return
        headers = self._returned(answer, set())
        await browser.send(h11.InformationalResponse(status_code=101, headers=headers))
        await site.pipe.write(browser.unread)
        await browser.pipe.write(self._scrub.keeping_length(site.unread))
        await splice(browser.pipe, _Scrubbed(site.pipe, self._scrub), linger=LINGER_SECONDS)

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


async def _offer(site: Peer, event: h11.Event) -> bool:
    """Whether the site took it. One that did not may still have given an answer."""
    try:
        await site.send(event)
    except OSError:
        return False
    return True


async def _receive(site: Peer) -> object:
    try:
        return await site.receive()
    except (OSError, h11.ProtocolError):
        raise _NoAnswer from None


class _Scrubbed:
    """Nothing is held back, since a message must arrive whole, and frames keep their lengths."""

    def __init__(self, pipe: Pipe, scrub: Scrubber) -> None:
        self._pipe, self._scrub = pipe, scrub
        self.write, self.end, self.close = pipe.write, pipe.end, pipe.close

    async def read(self) -> bytes:
        return self._scrub.keeping_length(await self._pipe.read())
