"""One inspected connection: each request is read, judged, and written afresh to the site.

Invariants:
- No byte from the browser reaches the site but as part of a request that was permitted and logged.
- A refusal fails the connection. It is never a response, so no site can forge one.
- A write that has left is never made to look as if it had not, since Chromium would repeat it.
- One request is in flight at a time, and a body passes a piece at a time unless it is asked about.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

import h11

from harness.errors import Refusal
from harness.gateway import approval
from harness.gateway.gateway import LINGER_SECONDS
from harness.gateway.inspection import relay
from harness.gateway.inspection.headers import Headers, joined
from harness.gateway.inspection.messages import Peer, check_form, method_of, read_while_open
from harness.gateway.inspection.request_body import RequestBody
from harness.gateway.inspection.site import MAX_INTERIM, Answer, NoAnswer, Site
from harness.gateway.inspection.terms import Terms
from harness.gateway.record import Judged
from harness.policy.requests import Seen, Verdict, refused
from harness.policy.rule_syntax import METHODS, OTHER, READS, WITH_BODY
from harness.tunnel.pipes import Pipe

READ_AHEAD = 64 << 10  # Of a body, before any of the request is sent.
# Chromium sends a request again if its connection closes in silence. This fails it for good.
_UNREADABLE = b"HTTP/1.1 502 \r\nContent-Length: 0\r\nContent-Length: 1\r\n\r\n"


class Conversation:
    def __init__(
        self, terms: Terms, client: Pipe, connect: Callable[[bool], Awaitable[Pipe]]
    ) -> None:
        """`connect(afresh)` gives a pipe to the site. It is called once a request may go."""
        self._terms, self._connect, self._browser = terms, connect, Peer(client, h11.SERVER)
        self._site: Site | None = None
        self._begin_request()

    async def run(self, first: bytes) -> None:
        terms, browser = self._terms, self._browser
        if first:
            browser.http.receive_data(first)
        try:
            while await self._exchange():
                await asyncio.sleep(0)
            browser.pipe.end()
            return
        except Refusal as refusal:
            terms.refuse(refusal, self._request)
        except NoAnswer:
            pass
        except h11.ProtocolError:
            has_left = browser.http.trailing_data[1]
            if browser.http.their_state is h11.ERROR and not has_left:
                terms.refuse(refused(terms.host, "it is not well-formed HTTP/1.1"), self._request)
            return
        if self._write_has_left:
            terms.record.unanswered.add(terms.host)
        if (
            self._write_has_left or self._was_asked
        ) and browser.http.our_state is h11.SEND_RESPONSE:
            await browser.pipe.write(_UNREADABLE)

    def _begin_request(self) -> None:
        self._request = Judged(OTHER)
        self._write_has_left = self._was_asked = False

    async def _exchange(self) -> bool:
        """One request and its answer. Says whether another may follow."""
        browser, terms = self._browser, self._terms
        self._begin_request()
        if self._site and not browser.unread:
            browser.http.receive_data(await read_while_open(browser.pipe, self._site.pipe))
        request, raw = await browser.receive_head()
        if not isinstance(request, h11.Request):
            return False
        terms.record.requests += 1
        if terms.record.exhausted:
            return False
        method = method_of(request, sent := joined(request))
        self._request = Judged(method, request.target.decode())
        check_form(request, raw, sent, method, terms.origin)
        site, answer = await self._forward(request, sent)
        if isinstance(answer, h11.InformationalResponse):
            await relay.switch(terms, site, browser, answer, sent)
        else:
            async with self._until_browser_leaves(LINGER_SECONDS):
                await relay.relay(terms, site, browser, answer, last=method in WITH_BODY)
        if site.unread or any(set(p.http.states.values()) != {h11.DONE} for p in (browser, site)):
            return False
        browser.http.start_next_cycle()
        site.http.start_next_cycle()
        return True

    async def _forward(self, request: h11.Request, sent: Headers) -> tuple[Site, Answer]:
        """Judge the request, have it approved if it must be, and send it. Raises Refusal."""
        terms, (method, target, _) = self._terms, self._request
        asked_for = sent.get(b"access-control-request-method", b"").decode("latin-1")
        is_preflight = method == "OPTIONS" and asked_for in METHODS
        verdict = terms.judge(asked_for if is_preflight else method, target, preflight=is_preflight)
        headers = terms.headers(method, sent)
        body = RequestBody(self._browser, terms.host, sent, terms.rules.field_names)
        data = await body.read(READ_AHEAD)
        verdict = self._judge_body(body) if body.fields else verdict
        self._request = self._request._replace(rule=verdict.rule)
        with contextlib.ExitStack() as held:
            reason = f"A rule permits this {method}."
            if verdict.effect == "ask":
                self._was_asked = True
                held.enter_context(terms.record.approvals.holding(terms.host))
                data += await body.read(approval.MAX_BODY + 1 - len(data))
                self._judge_body(body)
                await self._ask(headers, data)
                reason = f"A person approved this {method}."
            terms.gateway.log(terms.host, terms.port, "allowed", reason, self._request)
            if not is_preflight:
                self._tell_observer(body)
            # While a person thinks, a site gives up on an idle connection.
            if self._site is None or self._was_asked:
                self._site = Site(await self._connect(self._was_asked))
            listed = list(terms.attachment.added_to(headers).items())
            head = h11.Request(method=request.method, target=request.target, headers=listed)
            return self._site, await self._send(self._site, head, data, body)

    def _judge_body(self, body: RequestBody) -> Verdict:
        """With its fields. A form that asks for another method must pass as that method too."""
        target = self._request.target
        verdicts = [self._terms.judge(one, target, body.fields) for one in self._methods(body)]
        return next((verdict for verdict in verdicts if verdict.effect == "ask"), verdicts[0])

    def _tell_observer(self, body: RequestBody) -> None:
        terms, target = self._terms, self._request.target
        for method in self._methods(body):
            terms.observer.permitted(
                Seen(method, terms.host, terms.port, target, body.field_names, body.fields)
            )

    def _methods(self, body: RequestBody) -> list[str]:
        method = self._request.method
        return [method, *body.overrides] if method == "POST" else [method]

    async def _ask(self, headers: Headers, body: bytes) -> None:
        terms, (method, target, _) = self._terms, self._request
        if len(body) > approval.MAX_BODY:
            raise approval.not_approved(terms.host, f"it is over {approval.MAX_BODY >> 20} MiB")
        own = {
            name.decode().lower(): value.decode("latin-1")
            for name, value in headers.items()
            if name not in (b"Host", b"Connection", b"Content-Length", b"Transfer-Encoding")
        }
        try:
            async with self._until_browser_leaves(0):
                url = terms.origin + target
                await terms.record.approvals.require(terms.host, method, url, own, body)
        except (TimeoutError, asyncio.CancelledError) as error:
            withdrawn = approval.not_approved(terms.host, "the page gave it up before the answer")
            if isinstance(error, TimeoutError):
                raise withdrawn from None
            terms.refuse(withdrawn, self._request)
            raise

    async def _send(self, site: Site, head: h11.Request, data: bytes, body: RequestBody) -> Answer:
        """If the site hangs up, the rest is still read: only then will Chromium take an answer."""
        terms, (method, target, _) = self._terms, self._request
        await site.offer(head)
        while not body.ended:  # A piece is held back, since only its end completes the last field.
            judged, following = body.fields, await body.read(1)
            if body.fields != judged:
                if self._judge_body(body).effect == "ask":
                    raise refused(terms.host, "it names its action too late to be approved")
                self._tell_observer(body)
            await site.offer(h11.Data(data))
            data = following
        await site.offer(h11.Data(data))
        await site.offer(h11.EndOfMessage())  # With no trailers.
        self._write_has_left = method in WITH_BODY
        sent = None if method in READS else terms.record.note_sent(method, terms.origin + target)
        async with self._until_browser_leaves(LINGER_SECONDS):
            answer = await site.receive_answer()
        if answer is None:
            reason = f"{terms.host} sent over {MAX_INTERIM} interim answers, and was cut off."
            raise Refusal("load_failed", reason)
        if sent:
            sent["status"] = answer.status_code
        return answer

    @contextlib.asynccontextmanager
    async def _until_browser_leaves(self, grace: float) -> AsyncIterator[None]:
        """Raises TimeoutError. A long poll that the page gave up would hold its place for good."""

        async def watch() -> None:
            with contextlib.suppress(OSError):
                if self._browser.unread or await self._browser.fill():
                    return
            limit.reschedule(asyncio.get_running_loop().time() + grace)

        async with asyncio.timeout(None) as limit:
            watching = asyncio.create_task(watch())
            try:
                yield
            finally:
                watching.cancel()
