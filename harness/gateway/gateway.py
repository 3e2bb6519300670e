"""Deciding on a connection, and making it.

Invariants:
- It is given a host and a port, both untrusted. It parses no HTTP and breaks no TLS, but for
  handing the connection to an `Inspector` where the operator asked for one.
- A name that is not approved is never looked up, since a lookup carries the name out.
- A name is looked up once for a connection, and the connection goes to an address so checked.
- A refusal is a closed stream. Its reason stays on the host, where no site can forge it.
- Every lookup and every decision is logged, and what cannot be logged is not connected.
"""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from typing import Protocol, runtime_checkable

from harness import loop
from harness.errors import Refusal
from harness.gateway.happy_eyeballs import race
from harness.gateway.hints import Hints
from harness.gateway.proxy import Declined, Proxy
from harness.gateway.record import FAILURES, Judged, Record
from harness.policy.addresses import AddressRules
from harness.policy.allowlist import Allowlist
from harness.policy.public import is_local, is_public, is_this_machine
from harness.policy.urls import Address, Url, parse_host
from harness.results import AuditEvent
from harness.tunnel.frames import Json
from harness.tunnel.pipes import Pipe, SocketPipe, splice
from harness.tunnel.streams import CONNECTED

DNS_SECONDS = 12  # A resolver waits five seconds before it repeats a lost query.
DIAL_SECONDS = 10
LINGER_SECONDS = 5
UNLOGGED = "The audit log cannot be written; the operator must fix that."


class Upstream(Protocol):
    """The network beyond the gateway. Both methods raise OSError."""

    async def resolve(self, host: str) -> list[Address]: ...
    async def dial(self, address: Address, port: int) -> Pipe: ...


@runtime_checkable
class PlaysPublic(Protocol):
    """An upstream, such as a lab, in which these ranges stand for the internet. It has no proxy."""

    @property
    def plays_public(self) -> Iterable[str]: ...


@runtime_checkable
class OwnsLoopback(Protocol):
    """An upstream, such as a preview, whose loopback is its own. No proxy is asked for that."""

    owns_loopback: bool


class Inspector(Protocol):
    """What judges the requests to some hosts. The one that there is lives in inspection/."""

    def covers(self, host: str) -> bool: ...
    def check(self, gateway: "Gateway", record: Record, method: str, url: Url) -> None: ...
    async def carry(
        self, gateway: "Gateway", record: Record, host: str, port: int, client: Pipe, server: Pipe
    ) -> None: ...


class Internet:
    async def resolve(self, host: str) -> list[Address]:
        answers = await loop.blocking(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
        return list(dict.fromkeys(ip_address(answer[4][0]) for answer in answers))

    async def dial(self, address: Address, port: int) -> Pipe:
        return SocketPipe(*await asyncio.open_connection(str(address), port))


@dataclass
class Gateway:
    """It decides and connects. What came of that, and the limits, are in a `Record`."""

    allowlist: Allowlist
    addresses: AddressRules
    upstream: Upstream
    audit: Callable[[AuditEvent], None] = lambda event: None
    proxy: Proxy | None = None
    inspector: Inspector | None = None
    hints: Hints = field(default_factory=Hints)

    def __post_init__(self) -> None:
        played = self.upstream.plays_public if isinstance(self.upstream, PlaysPublic) else ()
        self._played = list(map(ip_network, played))
        self._lookups: dict[str, asyncio.Task[list[Address]]] = {}

    async def serve(self, record: Record, request: Json, stream: Pipe) -> None:
        host, port = parse_host(request.get("host")), request.get("port")
        if not record.admit():
            return
        if host is None or type(port) is not int or not 0 < port < 65536:
            return self.refuse(
                record, "invalid", 0, Refusal("invalid_url", "That is no host and port.")
            )
        record.open += 1
        try:
            with contextlib.closing(await self.connect(host, port)) as server:
                record.connected.add((host, port))
                await stream.write(CONNECTED)
                if self.inspector and self.inspector.covers(host):
                    await self.inspector.carry(self, record, host, port, stream, server)
                else:
                    await splice(stream, server, record.count, linger=LINGER_SECONDS)
        except Refusal as refusal:
            self.refuse(record, host, port, refusal)
        finally:
            record.open -= 1

    async def connect(self, host: str, port: int) -> Pipe:
        self.check_host(host, port)
        addresses = self.addresses.asked_for(host, port)
        if not addresses and not self._proxy_resolves(host):
            addresses = await self._resolve(host, port)
            self.check_addresses(host, addresses)
        self.log(host, port, "allowed", self._grounds(host, port, addresses))
        return await self._dial(host, addresses, port)

    def check_host(self, host: str, port: int) -> None:
        decision = self.allowlist.check_connection(host, port)
        if not decision.allowed:
            raise Refusal(decision.code, decision.reason)

    def check_addresses(self, host: str, addresses: list[Address]) -> None:
        if refused := [address for address in addresses if not self.addresses.permits(address)]:
            reason = f"{host} leads to a non-public address; only the operator can permit that."
            self.hints.not_public(refused, listed=not self.allowlist.is_open(host, 443))
            raise Refusal("address_not_allowed", reason)

    def refuse(
        self, record: Record, host: str, port: int, refusal: Refusal, request: Judged | None = None
    ) -> None:
        """Record and audit a refused or failed connection, or request."""
        if refusal.code in FAILURES:
            record.failed[host, port] = refusal
        else:
            record.block(
                (host, port, request.method, request.path) if request else (host, port), refusal
            )
        if refusal.code in ("dns_failed", "connection_failed") and not is_local(host):
            self.hints.unreachable(refusal.code, proxied=self.proxy is not None)
        record.unlogged |= refusal.code == "audit_failed"
        try:
            if refusal.code not in ("audit_failed", "connection_failed"):  # Logged as allowed.
                self.log(host, port, refusal.code, refusal.reason, request)
        except Refusal:
            record.unlogged = True

    def log(
        self, host: str, port: int, code: str, reason: str, request: Judged | None = None
    ) -> None:
        """Raises Refusal if it cannot."""
        event = AuditEvent(by="gateway", host=host, port=port, code=code, reason=reason)
        if request:
            event["method"], event["rule"] = request.method, request.rule
        try:
            self.audit(event)
        except Exception as error:
            logging.getLogger("harness").error("Cannot write the audit log: %s", error)
            raise Refusal("audit_failed", UNLOGGED) from None

    def _grounds(self, host: str, port: int, addresses: list[Address]) -> str:
        """Why it is allowed. Neither a pin nor a private range counts for the open web."""
        if not self.allowlist.is_open(host, port):
            return f"{host} is on the allowlist."
        public = [is_public(a) or any(a in played for played in self._played) for a in addresses]
        if not public or not all(public):
            reason = f"{host} leads to a non-public address, which any_public never approves."
            raise Refusal("address_not_allowed", reason)
        return f"{host} is approved by any_public."

    def _proxy_for(self, host: str) -> Proxy | None:
        return None if self._played or is_local(host) else self.proxy

    def _proxy_resolves(self, host: str) -> bool:
        return (proxy := self._proxy_for(host)) is not None and proxy.resolves

    async def _resolve(self, host: str, port: int) -> list[Address]:
        if host not in self._lookups:  # Connections that come at once share one lookup.
            self._lookups[host] = loop.spawn(self.upstream.resolve(host))
            self._lookups[host].add_done_callback(lambda done: self._lookups.pop(host))
        try:
            async with asyncio.timeout(DNS_SECONDS):
                addresses = await asyncio.shield(self._lookups[host])
        except OSError:
            addresses = []
        except asyncio.CancelledError:  # The name has gone out all the same.
            with contextlib.suppress(Refusal):
                reason = f"The call ended before DNS answered for {host}."
                self.log(host, port, "dns_failed", reason)
            raise
        if not addresses:
            raise Refusal("dns_failed", f"{host} was not found in DNS; check its spelling.")
        return addresses

    async def _dial(self, host: str, addresses: list[Address], port: int) -> Pipe:
        proxy, previewing = self._proxy_for(host), isinstance(self.upstream, OwnsLoopback)

        async def dial(address: Address) -> Pipe:
            if proxy is None or (previewing and is_this_machine(address)):
                return await self.upstream.dial(address, port)
            return await proxy.dial(host, address, port)

        try:
            async with asyncio.timeout(DIAL_SECONDS):
                if proxy and not addresses:
                    return await proxy.dial(host, None, port)
                return await race(addresses, dial)
        except Declined as declined:
            raise declined.refusal from None
        except OSError:
            reason = f"{host} took no connection on port {port}; try later."
            raise Refusal("connection_failed", reason) from None
