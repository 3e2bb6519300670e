"""`Inspector`: the request rules and credentials of one `Browser`, and its authority."""

import logging
import ssl
from collections.abc import Callable, Iterable

from harness.errors import ConfigError, Refusal
from harness.gateway.gateway import Gateway
from harness.gateway.inspection.attachment import Attachment
from harness.gateway.inspection.conversation import Conversation, Terms
from harness.gateway.inspection.credentials import Credential
from harness.gateway.inspection.headers import HeaderWriter
from harness.gateway.inspection.messages import read_while_open
from harness.gateway.inspection.scrubbing import Scrubber
from harness.gateway.inspection.tls import Authority, Tls, verifier
from harness.gateway.record import MAX_REQUESTS, Record
from harness.policy.allowlist import Allowlist
from harness.policy.requests import OTHER, RequestRules, fits, refused
from harness.policy.urls import DEFAULT_PORTS, Url, as_address, parse_host, parse_url
from harness.tunnel.pipes import Pipe

log = logging.getLogger("harness")


class Inspector:
    def __init__(
        self,
        allowlist: Allowlist,
        requests: Iterable[str],
        credentials: Iterable[Credential] = (),
        *,
        roots: Iterable[str] = (),
        user_agent: str | None = None,
        language: str | None = None,
    ) -> None:
        self._credentials = {c: parse_url(c.origin) for c in credentials}
        if len({(c.origin, c.header.lower()) for c in self._credentials}) < len(self._credentials):
            raise ConfigError("Two logins in attach set one header on one origin; leave one out.")
        self._rules = RequestRules(requests, [url.host for url in self._credentials.values()])
        self._allowlist, self._writer = allowlist, HeaderWriter(allowlist, user_agent, language)
        self.secrets = [text for credential in self._credentials for text in credential.secrets]
        self._scrub, self._verifier = Scrubber(self.secrets), verifier(list(roots))
        self._authority = Authority()
        self.root = self._authority.root  # For our containers to trust.
        self._warn()

    def covers(self, host: str) -> bool:
        return self._rules.covers(host)

    def check(self, record: Record, method: str, url: Url) -> None:
        """Judge a page before the browser asks for it. Raises Refusal."""
        if self.covers(url.host):
            self._judge(record, method, url.origin, url.host, url.port, url.target)

    async def carry(
        self, gateway: Gateway, record: Record, host: str, port: int, client: Pipe, server: Pipe
    ) -> None:
        """The site is spoken to as the browser spoke to us: in TLS, or not."""
        client = _Counted(client, record.count)
        if not (first := await read_while_open(client, server)):
            return
        scheme = "https" if first[0] == 0x16 else "http"
        origin = f"{scheme}://{host}" + ("" if port == DEFAULT_PORTS[scheme] else f":{port}")
        try:
            if not self._allowlist.check_connection(host, port, scheme):
                raise refused(host, f"{origin} is not approved")
            if scheme == "https":
                client, first = await self._accept_tls(host, client, first), b""
        except Refusal as refusal:
            return gateway.refuse(record, host, port, refusal, OTHER)

        async def secure() -> Pipe:
            return server if scheme == "http" else await self._verify(host, server)

        def judge(method: str, target: str) -> None:
            self._judge(record, method, origin, host, port, target)

        guarded = any(url.host == host for url in self._credentials.values())
        attachment = Attachment(
            [credential for credential in self._credentials if credential.origin == origin],
            self._scrub if guarded else Scrubber([]),
            record.credential_cookies.setdefault(origin, {}) if guarded else {},
        )
        terms = Terms(host, port, origin, judge, self._writer, attachment)
        await Conversation(gateway, record, terms, client, secure).run(first)

    def _judge(
        self, record: Record, method: str, origin: str, host: str, port: int, target: str
    ) -> None:
        record.refused_urls.pop(key := hash(origin + target), None)
        try:
            self._rules.check(method, host, port, target)
        except Refusal as refusal:
            record.refused_urls[key] = Refusal(refusal.code, refusal.reason)
            if len(record.refused_urls) > MAX_REQUESTS:
                del record.refused_urls[next(iter(record.refused_urls))]
            raise

    async def _accept_tls(self, host: str, client: Pipe, first: bytes) -> Pipe:
        tls = Tls(client, self._authority.server_for(host), first=first)
        try:
            await tls.shake_hands()
        except OSError:
            if tls.asked_for is None or parse_host(tls.asked_for) == host:
                raise
        if parse_host(tls.asked_for) != (None if as_address(host) else host):
            raise refused(host, "its TLS name is not the host that it connected to")
        return tls

    async def _verify(self, host: str, server: Pipe) -> Pipe:
        tls = Tls(server, self._verifier, host=host.strip("[]"))
        try:
            await tls.shake_hands()
        except ssl.SSLEOFError:
            raise
        except ssl.SSLError:
            reason = f"The certificate of {host} could not be verified."
            raise Refusal("bad_certificate", reason) from None
        return tls

    def _warn(self) -> None:
        """A slip in a rule's host would leave the real host uninspected, without a word."""
        allowlist, rules = self._allowlist, self._rules.written
        for rule in rules:
            example = rule.host.replace("*", "x")
            if not allowlist.any_public and not any(
                (fits(rule.host, e.host) and rule.reaches(e.host, port))
                or (e.matches(example, port, None) and rule.reaches(example, port))
                or (e.wildcard and rule.reaches("x." + e.host, port))
                for e in allowlist.parsed
                for port in e.ports
            ):
                ports = " or ".join(map(str, sorted(rule.ports or []))) or "any"
                log.warning(
                    "A request rule names %s (port %s), which is not approved, and a rule "
                    "approves nothing. Check its spelling and its port against the allowlist.",
                    rule.host,
                    ports,
                )
        for url in self._credentials.values():
            if not allowlist.check_connection(url.host, url.port, url.scheme):
                log.warning("A login in attach is for %s, which is not approved.", url.origin)


class _Counted:
    def __init__(self, pipe: Pipe, count: Callable[[int], None]) -> None:
        self._pipe, self._count, self.end, self.close = pipe, count, pipe.end, pipe.close

    async def read(self) -> bytes:
        self._count(len(data := await self._pipe.read()))
        return data

    async def write(self, data: bytes) -> None:
        self._count(len(data))
        await self._pipe.write(data)
