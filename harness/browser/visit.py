"""One container's dealings with the host: all that it may ask for, and the record of that."""

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar

from harness.browser import failures as results
from harness.browser.failures import refusal
from harness.errors import Refusal
from harness.gateway.gateway import Gateway
from harness.gateway.record import Record
from harness.policy.allowlist import Decision
from harness.policy.masking import Mask
from harness.policy.pages import MAX_DOCUMENT_URL, PageRules
from harness.policy.urls import UrlError, parse_url
from harness.sandbox.link import Link
from harness.tunnel.frames import Json, ProtocolError
from harness.tunnel.streams import Stream

# Whoever makes a call may set this around it, and so hear the gateway's decisions for that call.
listener: ContextVar[Callable[[Json], None] | None] = ContextVar("listener", default=None)


class Visit:
    def __init__(self, rules: PageRules, gateway: Gateway, *, strict: bool = False) -> None:
        """`strict` stops a page on an unlisted host here, where the gateway would fail its load."""
        self.rules, self.record, self.listener = rules, Record(), listener.get()
        self.mask, self._strict = Mask(), strict
        for secret in gateway.inspector.secrets if gateway.inspector else []:
            self.mask.add(secret)

        def audit(event: Json) -> None:
            gateway.audit(event := self.mask(event))
            if self.listener:
                self.listener(event)

        self.gateway = dataclasses.replace(gateway, audit=audit)

    def check_url(self, url: str) -> str:
        """Refuse, before any container starts, what the URL alone decides."""
        if decision := self.rules.check_asked(url):
            self._check_request("GET", decision.url)
            return decision.url
        if decision.url:
            self._refuse(decision)
        raise Refusal(decision.code, decision.reason)

    async def serve(self, request: Json, stream: Stream) -> None:
        if request.get("op") == "connect":
            await self.gateway.serve(self.record, request, stream)
        elif (question := request.get("op")) in ("document", "approved"):
            asked = {"method": "GET"} | await stream.read_json(3 * MAX_DOCUMENT_URL)
            url, method = results.field(asked, "url", str), results.field(asked, "method", str)
            if question == "approved":  # It could learn as much by trying.
                return await stream.write_json({"go": self._is_listed(url)})
            self.record.connections += 1
            go = not self.record.exhausted and self._may_load(method, url)
            await stream.write_json({"go": go})

    def vouch_for(self, state: Json) -> None:
        """Let the cookies of a saved login through to an inspected host, as if it had set them."""
        for cookie in state["cookies"] if self.gateway.inspector else []:
            name, value, path = (str(cookie.get(k, "")).encode() for k in ("name", "value", "path"))
            self.record.cookies[cookie["domain"], name, path] = name + b"=" + value

    @contextlib.asynccontextmanager
    async def watching(self, link: Link, seconds: float) -> AsyncIterator[None]:
        """Hold one exchange to the time limit, and give each way of failing its code."""
        try:
            async with asyncio.timeout(seconds + 1):
                yield
        except TimeoutError:
            raise refusal("too_large" if self.record.exhausted else "timeout") from None
        except ProtocolError:
            raise refusal("protocol_error") from None
        except (OSError, Refusal) as error:
            if isinstance(error, Refusal) and error.code != "browser_crashed":
                raise
            if link.broke_protocol:
                raise refusal("protocol_error") from None
            codes = {"out_of_memory": "out_of_memory", "lost": "sandbox_lost"}
            raise refusal(codes.get(await link.cause(), "browser_crashed")) from None

    def check_answer(self, answer: Json) -> str:
        """The URL that the container's answer is from. Raises Refusal if there is no page."""
        if self.record.exhausted:
            raise refusal("too_large")
        if "failure" in answer:
            raise results.explain(answer, self.record, self.gateway.allowlist)
        return self.rules.check_final(results.field(answer, "url", str))

    def conclude(self, outcome: Json | Refusal) -> Json:
        """Nothing is returned of a call whose decisions are not all in the audit log."""
        if self.record.unlogged:
            outcome = refusal("audit_failed")
        if isinstance(outcome, Refusal):
            blocked = results.blocked(self.record)
            outcome = {"error": outcome.reason, "code": outcome.code, "blocked": blocked}
        if self.mask:  # The names of refused hosts are the page's choice. The rest is masked.
            outcome |= {k: self.mask(outcome[k]) for k in ("error", "blocked") if k in outcome}
        return outcome

    def _check_request(self, method: str, url: str) -> None:
        """Early, for a clear answer. The gateway judges the request itself all the same."""
        if inspector := self.gateway.inspector:
            parsed = parse_url(url, MAX_DOCUMENT_URL)
            method = method if method in ("GET", "POST") else "OTHER"  # A page has no others.
            try:
                inspector.check(self.record, method, parsed)
            except Refusal as refused:
                self.gateway.refuse(self.record, parsed.host, parsed.port, refused, method)
                raise

    def _may_load(self, method: str, url: str) -> bool:
        if decision := self.rules.check_document(url):
            try:
                self._check_request(method, url)
            except Refusal:
                self.record.stopped = parse_url(decision.url).host
                return False
            return True
        if decision.url and not self._strict and not self._is_listed(decision.url):
            return True  # The gateway's to refuse.
        self.record.stopped = self._refuse(decision)
        return False

    def _is_listed(self, url: str) -> bool:
        try:
            parsed = parse_url(url, MAX_DOCUMENT_URL)
        except UrlError:
            return False
        return self.gateway.allowlist.check_connection(parsed.host, parsed.port).allowed

    def _refuse(self, decision: Decision) -> str:
        parsed = parse_url(decision.url) if decision.url else None
        host, port = (parsed.host, parsed.port) if parsed else ("invalid", 0)
        self.gateway.refuse(self.record, host, port, Refusal(decision.code, decision.reason))
        return host
