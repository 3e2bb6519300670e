"""`Inspector`: the request rules and credentials of one `Browser`, and its authority."""

import contextlib
import ssl
from collections.abc import Callable, Iterable

from harness.errors import Refusal
from harness.gateway.credentials import Credential
from harness.gateway.gateway import Gateway
from harness.gateway.inspection.attachment import Attachment
from harness.gateway.inspection.conversation import Conversation
from harness.gateway.inspection.headers import HeaderWriter
from harness.gateway.inspection.messages import read_while_open
from harness.gateway.inspection.scrubbing import Scrubber
from harness.gateway.inspection.terms import Observer, Terms
from harness.gateway.inspection.tls import Authority, Tls, verifier
from harness.gateway.record import Judged, Record
from harness.policy.masking import Mask
from harness.policy.passed_headers import ALL, PassedHeaders
from harness.policy.requests import RequestRules, refused
from harness.policy.rule_syntax import OTHER
from harness.policy.urls import DEFAULT_PORTS, Url, as_address, parse_host, parse_url
from harness.tunnel.pipes import Pipe


class Inspector:
    def __init__(
        self,
        rules: RequestRules,
        writer: HeaderWriter,
        passed: PassedHeaders,
        credentials: list[Credential],
        observer: Observer,
        mask: Mask,
        roots: Iterable[str] = (),
    ) -> None:
        self._rules, self._writer, self._passed, self._observer = rules, writer, passed, observer
        self._credentials = credentials
        self._hosts_with_credentials = {parse_url(one.origin).host for one in credentials}
        self._scrub = Scrubber((text for one in credentials for text in one.secrets), mask)
        self._verifier, self._authority = verifier(list(roots)), Authority()
        self.root = self._authority.root  # For our containers to trust.

    def covers(self, host: str) -> bool:
        return self._rules.covers(host)

    def check(self, gateway: Gateway, record: Record, method: str, url: Url) -> None:
        """Judge a page before the browser asks for it. Raises Refusal."""
        if self.covers(url.host):
            terms = self._terms(gateway, record, url.host, url.port, url.origin)
            try:
                terms.judge(method, url.target)
            except Refusal as refusal:
                terms.refuse(refusal, Judged(method, url.target))
                raise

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
            if not gateway.allowlist.check_connection(host, port, scheme):
                raise refused(host, f"{origin} is not approved")
            if scheme == "https":
                client, first = await self._accept_tls(host, client, first), b""
        except Refusal as refusal:
            return gateway.refuse(record, host, port, refusal, Judged(OTHER))

        async def connect(afresh: bool) -> Pipe:
            pipe = server
            if afresh:
                server.close()
                opened.close()
                opened.callback((pipe := await gateway.connect(host, port)).close)
            return pipe if scheme == "http" else await self._verify(host, pipe)

        with contextlib.ExitStack() as opened:
            terms = self._terms(gateway, record, host, port, origin)
            await Conversation(terms, client, connect).run(first)

    def _terms(self, gateway: Gateway, record: Record, host: str, port: int, origin: str) -> Terms:
        if host in self._hosts_with_credentials:
            own = [credential for credential in self._credentials if credential.origin == origin]
            attachment = Attachment(
                own, self._scrub, record.credential_cookies.setdefault(origin, {})
            )
        else:
            attachment = Attachment([], Scrubber([]), {})
        passed = {ALL} if self._rules.passes_all_headers(host) else self._passed.names(host, port)
        return Terms(
            gateway=gateway,
            record=record,
            host=host,
            port=port,
            origin=origin,
            rules=self._rules,
            observer=self._observer,
            writer=self._writer,
            passed=passed,
            attachment=attachment,
        )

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
            if tls.is_certified_for(host):
                return tls
        except ssl.SSLCertVerificationError:
            pass
        except ssl.SSLEOFError:
            raise
        except ssl.SSLError:
            reason = f"The TLS handshake with {host} failed; it may not speak https on that port."
            raise Refusal("connection_failed", reason) from None
        raise Refusal("bad_certificate", f"The certificate of {host} could not be verified.")


class _Counted:
    def __init__(self, pipe: Pipe, count: Callable[[int], None]) -> None:
        self._pipe, self._count, self.end, self.close = pipe, count, pipe.end, pipe.close

    async def read(self) -> bytes:
        self._count(len(data := await self._pipe.read()))
        return data

    async def write(self, data: bytes) -> None:
        self._count(len(data))
        await self._pipe.write(data)
