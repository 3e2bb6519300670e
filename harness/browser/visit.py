"""One container's dealings with the host: what it may ask for, and what is believed of it."""

import contextlib
import dataclasses
from collections.abc import AsyncIterator, Iterator
from typing import TypeVar

from harness import loop
from harness.browser import failures, outcomes
from harness.browser.answers import MAX_ANSWER, field, listed, masked
from harness.browser.approver import Approve, asking
from harness.browser.caller import current_caller
from harness.browser.failures import refusal
from harness.browser.read.page import Load, Page, Window
from harness.errors import Refusal
from harness.gateway.approval import Ask
from harness.gateway.gateway import Gateway
from harness.gateway.record import MAX_CONNECTIONS, Record
from harness.policy.allowlist import Decision
from harness.policy.masking import Mask
from harness.policy.pages import MAX_DOCUMENT_URL, PageRules
from harness.policy.rule_syntax import METHODS, OTHER
from harness.policy.urls import Url, UrlError, parse_url
from harness.results import AuditEvent, Failure, Success
from harness.sandbox.link import Link
from harness.tunnel.frames import Json, ProtocolError
from harness.tunnel.streams import Stream

S = TypeVar("S", bound=Success)

SETTLE_SECONDS = 5


class Visit:
    def __init__(
        self,
        rules: PageRules,
        gateway: Gateway,
        mask: Mask,
        approve: Approve | None = None,
        *,
        for_task: bool = False,
    ) -> None:
        """A task's page on an unlisted host is stopped here, so that the present page stays."""
        self.rules, self.record, self.mask, self._for_task = rules, Record(), mask, for_task
        self.caller, self._callers_loop = current_caller.get(), loop.callers_loop.get()
        self._approve = approve
        self.watcher_approves: Approve | None = None  # A person who is watching the live view.
        self.record.approvals.mask, self.record.approvals.find_approver = mask, self._find_approver

        def audit(event: AuditEvent) -> None:
            gateway.audit(event := mask(event))
            if self.caller.audit:
                self.caller.audit(event)

        self.gateway = dataclasses.replace(gateway, audit=audit)

    def attach(self, link: Link) -> None:
        """Serve this container, and stop its clock whenever a person is being asked."""
        link.tunnel.serve = self.serve

        def pause(paused: bool) -> None:
            loop.spawn(link.tunnel.call("pause", {"paused": paused}))

        self.record.approvals.on_asking = pause

    def begin_call(self) -> None:
        """For a task's next call. The last audit function stays, for requests in the background."""
        caller = current_caller.get()
        self.caller = dataclasses.replace(caller, audit=caller.audit or self.caller.audit)
        self._callers_loop = loop.callers_loop.get()
        self.record.renew_limits()

    def check_url(self, url: str) -> str:
        """Refuse, before any container starts, what the URL alone decides."""
        if decision := self.rules.check_asked(url):
            self._check_request("GET", decision.url)
            return decision.url
        if decision.url:
            self._refuse(decision)
        raise Refusal(decision.code, decision.reason)

    async def serve(self, request: Json, stream: Stream) -> None:
        """Answer the container. It may ask for a connection, or one of three things about a URL:
        whether it may be loaded as a document, is on an approved host, or has just been refused.
        """
        if request.get("op") == "connect":
            await self.gateway.serve(self.record, request, stream)
        elif (question := request.get("op")) in ("document", "approved", "refused"):
            asked = {"method": "GET"} | await stream.read_json(3 * MAX_DOCUMENT_URL)
            url, method = field(asked, "url", str), field(asked, "method", str)
            if question == "approved":  # It could learn as much by trying.
                return await stream.write_json({"go": self._is_listed(url)})
            if question == "refused":
                return await stream.write_json({"go": self._was_refused(url)})
            self.record.connections += 1
            go = not self.record.exhausted and self._may_load(method, url)
            await stream.write_json({"go": go})

    def allow_saved_cookies(self, state: Json) -> None:
        """Let the cookies of a saved login through to an inspected host, as if it had set them."""
        for cookie in state["cookies"]:
            pair = f"{cookie.get('name', '')}={cookie.get('value', '')}"
            self.record.cookies.add(cookie["domain"], pair.encode(errors="replace"))

    async def call(self, link: Link, op: str, request: Json, seconds: float) -> Json:
        """The container's answer, masked before anything else is done to it. Raises Refusal."""
        async with self._naming_failures(link, seconds):
            answer = await link.tunnel.call(op, request, MAX_ANSWER)
            if answer.get("failure") == "crashed":
                raise ConnectionResetError("the browser crashed")
        # A page need not wait for a beacon's answer, but the result must tell what became of it.
        with contextlib.suppress(TimeoutError):
            async with self.record.approvals.timeout(SETTLE_SECONDS):
                await self.record.approvals.settled()
        answer = await self.without_secrets(answer)
        self._note_writes(listed(answer, "writes"))
        return answer

    async def without_secrets(self, answer: Json) -> Json:
        return await loop.blocking(masked, answer, self.mask) if self.mask else answer

    async def accept(self, answer: Json, window: Window) -> Page:
        """The page in an answer from `call`, checked and bounded. Raises Refusal if it has none."""
        gaps = ["crowded"] if self.record.crowded else []
        if any(self._not_refused(listed(answer, "failed"))):
            gaps.append("failed")
        load = Load(
            self.check_answer(answer),
            self.record.list_blocked(),
            self.record.blocked_more,
            tuple(gaps),
            self.mask.secrets,
            self._refused_hosts(listed(answer, "failed")),
        )
        return await loop.blocking(Page, answer, load, window)

    def check_answer(self, answer: Json) -> str:
        """The URL that the container's answer is from. Raises Refusal if there is no page."""
        if self.record.exhausted:
            raise refusal("too_large")
        if "failure" in answer:
            raise failures.explain(answer, self.record, self.gateway.allowlist)
        url = field(answer, "url", str)
        if self._for_task and url == "about:blank":  # A tab that an approved page opened and wrote.
            return url
        return self.mask(self.rules.check_final(url))

    async def report_links(self, page: Page, shown: str) -> None:
        if self.caller.note_links:
            self.caller.note_links(await loop.blocking(page.links_in, shown))

    def succeed(self, result: S) -> S | Failure:
        """Nothing is returned of a call whose decisions are not all in the audit log."""
        if self.record.unlogged:
            return self.fail(refusal("audit_failed"))
        return outcomes.complete(result, self.record, self.mask)

    def fail(self, error: Refusal | ProtocolError) -> Failure:
        refused = error if isinstance(error, Refusal) else refusal("protocol_error")
        if self.record.unlogged:
            refused = refusal("audit_failed")
        return outcomes.failure(refused, self.record, self.mask)

    def _find_approver(self) -> Ask | None:
        if approve := self._approve or self.caller.approve:
            return asking(approve, self._callers_loop)
        return self.watcher_approves and asking(self.watcher_approves, None)

    def _note_writes(self, writes: list[object]) -> None:
        """The container's word is taken only for hosts whose requests the gateway cannot see."""
        inspector = self.gateway.inspector
        for entry in writes[:MAX_CONNECTIONS]:
            match entry:
                case [str(method), str(text), int(status), bool(has_failed), bool(is_new)]:
                    for url in self._not_refused([text]):
                        if inspector and inspector.covers(url.host):
                            continue
                        if is_new:
                            known = status if 100 <= status <= 999 else None
                            named = method if method in METHODS else OTHER
                            self.record.note_sent(named, url.origin + url.target, known)
                        if has_failed:
                            self.record.unanswered.add(url.host)
                case _:
                    raise ProtocolError("a write is not a method, a URL, a status and two flags")

    @contextlib.asynccontextmanager
    async def _naming_failures(self, link: Link, seconds: float) -> AsyncIterator[None]:
        """Hold one exchange to the time limit, and give each way of failing its code."""
        try:
            async with self.record.approvals.timeout(seconds + 1):
                yield
        except TimeoutError:
            raise refusal("too_large" if self.record.exhausted else "timeout") from None
        except OSError:
            if link.broke_protocol:
                raise refusal("protocol_error") from None
            codes = {"out_of_memory": "out_of_memory", "lost": "sandbox_lost"}
            raise refusal(codes.get(await link.cause(), "browser_crashed")) from None

    def _not_refused(self, urls: list[object]) -> Iterator[Url]:
        """Those of the page's failed requests that did not fail by a decision of ours."""
        for text in urls[:MAX_CONNECTIONS]:
            with contextlib.suppress(UrlError):
                url = parse_url(text, MAX_DOCUMENT_URL)
                if (
                    self.gateway.allowlist.check_connection(url.host, url.port)
                    and (url.host, url.port) not in self.record.blocked
                    and hash(url.origin + url.target) not in self.record.refused_urls
                ):
                    yield url

    def _refused_hosts(self, urls: list[object]) -> tuple[str, ...]:
        """The hosts of those failed requests that we refused, by the gateway's own record."""
        hosts: dict[str, None] = {}
        for text in urls[:MAX_CONNECTIONS]:
            with contextlib.suppress(UrlError):
                url = parse_url(text, MAX_DOCUMENT_URL)
                is_refused = hash(url.origin + url.target) in self.record.refused_urls
                if is_refused or (url.host, url.port) in self.record.blocked:
                    hosts[url.origin.partition("://")[2]] = None
        return tuple(hosts)

    def _check_request(self, method: str, url: str) -> None:
        """Early, for a clear answer. The gateway judges the request itself all the same."""
        if inspector := self.gateway.inspector:
            parsed = parse_url(url, MAX_DOCUMENT_URL)
            method = method if method in ("GET", "POST") else OTHER  # A page has no others.
            inspector.check(self.gateway, self.record, method, parsed)

    def _may_load(self, method: str, url: str) -> bool:
        if decision := self.rules.check_document(url):
            try:
                self._check_request(method, url)
            except Refusal:
                self.record.stopped = parse_url(decision.url).host
                return False
            return True
        if decision.url and not self._for_task and not self._is_listed(decision.url):
            return True  # The gateway's to refuse.
        self.record.stopped = self._refuse(decision)
        return False

    def _was_refused(self, url: str) -> bool:
        """Whether the gateway refused the latest request for this URL."""
        try:
            parsed = parse_url(url, MAX_DOCUMENT_URL)
        except UrlError:
            return False
        if hash(parsed.origin + parsed.target) not in self.record.refused_urls:
            return False
        self.record.stopped = parsed.host
        return True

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
