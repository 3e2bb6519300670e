"""What holds for every request to one inspected origin, and what the operator is told of it."""

from dataclasses import dataclass
from typing import Protocol

from harness.errors import Refusal
from harness.gateway.gateway import Gateway
from harness.gateway.inspection.attachment import Attachment
from harness.gateway.inspection.headers import (
    Headers,
    HeaderWriter,
    passing,
    with_passed,
    would_change_meaning,
)
from harness.gateway.record import MAX_REQUESTS, Judged, Record
from harness.policy.requests import RequestRules, Seen, Verdict, refused
from harness.policy.rule_syntax import NO_FIELDS, Fields


class Observer(Protocol):
    """Learns from the requests that go, or advises the operator on those that do not."""

    def permitted(self, request: Seen) -> None: ...
    def lacks_rule(self, method: str, host: str, port: int, target: str) -> None: ...
    def own_header(self, host: str, port: int, name: str, *, passed: bool) -> None: ...


class Denied(Refusal):
    def __init__(self, refusal: Refusal, request: Judged) -> None:
        super().__init__(refusal.code, refusal.reason)
        self.request = request


@dataclass(frozen=True)
class Terms:
    gateway: Gateway
    record: Record
    host: str
    port: int
    origin: str
    rules: RequestRules
    observer: Observer
    writer: HeaderWriter
    passed: set[str]
    attachment: Attachment

    def judge(
        self, method: str, target: str, fields: Fields = NO_FIELDS, *, preflight: bool = False
    ) -> Verdict:
        """With `preflight`, it is the OPTIONS that comes before that request. Raises Denied."""
        self.record.refused_urls.pop(hash(self.origin + target), None)
        if preflight:
            verdict = self.rules.judge_preflight(method, self.host, self.port, target)
        else:
            verdict = self.rules.judge(method, self.host, self.port, target, fields)
        if verdict.effect == "deny":
            if verdict.wants_a_rule:
                self.observer.lacks_rule(method, self.host, self.port, target)
            raise Denied(refused(self.host, verdict.problem), Judged(method, target, verdict.rule))
        return verdict

    def refuse(self, refusal: Refusal, request: Judged) -> None:
        """Record and audit it. Its URL is kept too, to say why a page or a part of one failed."""
        request = refusal.request if isinstance(refusal, Denied) else request
        self.gateway.refuse(self.record, self.host, self.port, refusal, request)
        if refusal.code in ("request_not_allowed", "not_approved"):
            urls = self.record.refused_urls
            urls[hash(self.origin + request.target)] = Refusal(refusal.code, refusal.reason)
            if len(urls) > MAX_REQUESTS:
                del urls[next(iter(urls))]

    def headers(self, method: str, sent: Headers) -> Headers:
        """Those that go on, before any credential is added. Raises Refusal."""
        passes = passing(self.passed, has_credential=bool(self.attachment.scrub))
        headers, lost = self.writer.write(self.record, method, self.origin, sent)
        headers = with_passed(headers, sent, passes)
        if self.attachment.scrub:
            headers[b"Accept-Encoding"] = b"identity"
        for name in lost:
            if not (name == b"range" and self.attachment.scrub):  # No setting would pass that.
                self.observer.own_header(self.host, self.port, name.decode(), passed=passes(name))
        if would_change_meaning(method, sent, headers):
            raise refused(self.host, "it has a condition or an override that cannot be passed on")
        return headers
