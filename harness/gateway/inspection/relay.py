"""Passing a site's answer on to the browser, with any credential taken out.

Invariant: an answer that was cut short never ends as a whole one does.
"""

import asyncio
import base64
import hashlib

import h11

from harness.errors import Refusal
from harness.gateway.gateway import LINGER_SECONDS
from harness.gateway.inspection.headers import Headers, joined
from harness.gateway.inspection.messages import Peer
from harness.gateway.inspection.scrubbing import Body, Scrubber
from harness.gateway.inspection.site import Answer, NoAnswer, Site
from harness.gateway.inspection.terms import Terms
from harness.tunnel.pipes import Pipe, splice

_WEBSOCKET = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
_NOT_RETURNED = {b"connection", b"keep-alive", b"transfer-encoding", b"upgrade", b"alt-svc"}


async def relay(terms: Terms, site: Site, browser: Peer, answer: h11.Response, last: bool) -> None:
    """`last` says that no request may follow. Raises NoAnswer or Refusal."""
    scrub, given = terms.attachment.scrub, joined(answer)
    encoding = given.get(b"content-encoding", b"").lower()
    is_framed = b"content-length" in given or b"transfer-encoding" in given
    # With no length, only unpacking shows whether the body came whole.
    unpacks = bool(scrub) or (not is_framed and encoding in (b"gzip", b"x-gzip"))
    dropped = set(_NOT_RETURNED)
    if unpacks:
        dropped |= {b"content-length", b"content-encoding"}
    elif encoding and not is_framed:  # Sent in chunks, it would look sure to be whole.
        browser.http.their_http_version = b"1.0"
    headers = _returned(terms, answer, dropped)
    if last or b"close" in given.get(b"connection", b"").lower() or answer.http_version < b"1.1":
        headers.append((b"Connection", b"close"))
    try:
        body = Body(scrub, encoding if unpacks else b"")
        await browser.send(h11.Response(status_code=answer.status_code, headers=headers))
        while isinstance(piece := await site.receive(), h11.Data):
            for clean in body.feed(bytes(piece.data)):
                await browser.send(h11.Data(clean))
                await asyncio.sleep(0)
        await browser.send(h11.Data(body.end()))
    except EOFError:
        raise NoAnswer from None
    except ValueError:
        reason = f"{terms.host} answered in an encoding that cannot be unpacked and checked."
        raise Refusal("load_failed", reason) from None
    await browser.send(h11.EndOfMessage())


async def switch(terms: Terms, site: Site, browser: Peer, answer: Answer, sent: Headers) -> None:
    """From here bytes pass unread, so the site must prove that it takes them as a WebSocket."""
    proof = hashlib.sha1(sent.get(b"sec-websocket-key", b"") + _WEBSOCKET).digest()
    if joined(answer).get(b"sec-websocket-accept") != base64.b64encode(proof):
        return
    scrub, headers = terms.attachment.scrub, _returned(terms, answer, set())
    await browser.send(h11.InformationalResponse(status_code=101, headers=headers))
    await site.pipe.write(browser.unread)
    await browser.pipe.write(scrub.keeping_length(site.unread))
    await splice(browser.pipe, _Scrubbed(site.pipe, scrub), linger=LINGER_SECONDS)


def _returned(terms: Terms, answer: Answer, dropped: set[bytes]) -> list[tuple[bytes, bytes]]:
    headers = []
    for name, value in answer.headers.raw_items():
        if name.lower() == b"set-cookie":
            if terms.attachment.keeps(value):
                continue
            terms.record.cookies.note_header(terms.host, value)
        if name.lower() not in dropped:
            headers.append((name, value))
    scrub = terms.attachment.scrub  # By now it knows any session that this answer has renewed.
    return [(name, scrub(value)) for name, value in headers if scrub(name) == name]


class _Scrubbed:
    """Nothing is held back, since a message must arrive whole, and frames keep their lengths."""

    def __init__(self, pipe: Pipe, scrub: Scrubber) -> None:
        self._pipe, self._scrub = pipe, scrub
        self.write, self.end, self.close = pipe.write, pipe.end, pipe.close

    async def read(self) -> bytes:
        return self._scrub.keeping_length(await self._pipe.read())
