"""Deciding on a connection, and making it.

Invariants:
- It is given a host and a port, both untrusted. It parses no HTTP and breaks no TLS.
- A name that is not approved is never looked up, since a lookup carries the name out.
- A name is looked up once for a connection, and the connection goes to an address so checked.
- A refusal is a closed stream. Its reason stays on the host, where no site can forge it.
- Every lookup and every decision is logged, and what cannot be logged is not connected.
"""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Protocol

from harness import loop
from harness.errors import Refusal
from harness.gateway.record import Record
from harness.policy.addresses import AddressRules
from harness.policy.allowlist import Allowlist
from harness.policy.urls import Address, parse_host
from harness.tunnel.frames import Json
from harness.tunnel.pipes import Pipe, SocketPipe, splice
from harness.tunnel.streams import CONNECTED, Stream

DNS_SECONDS = 12  # A resolver waits five seconds before it repeats a lost query.
DIAL_SECONDS = 10
LINGER_SECONDS = 5
UNLOGGED = "The audit log cannot be written; the operator must fix that."


class Upstream(Protocol):
    """The network beyond the gateway. Both methods raise OSError."""

    async def resolve(self, host: str) -> list[Address]: ...
    async def dial(self, address: Address, port: int) -> Pipe: ...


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
    audit: Callable[[Json], None] = lambda event: None

    def __post_init__(self) -> None:
        self._lookups: dict[str, asyncio.Task[list[Address]]] = {}

    async def serve(self, record: Record, request: Json, stream: Stream) -> None:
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
                await stream.write(CONNECTED)
                await splice(stream, server, record.count, linger=LINGER_SECONDS)
        except Refusal as refusal:
            self.refuse(record, host, port, refusal)
        finally:
            record.open -= 1

    async def connect(self, host: str, port: int) -> Pipe:
        self.check_host(host, port)
        addresses = self.addresses.asked_for(host, port)
        if not addresses:
            addresses = await self._resolve(host, port)
            self.check_addresses(host, addresses)
        self._log(host, port, "allowed", f"{host} is on the allowlist.")
        return await self._dial(host, addresses, port)

    def check_host(self, host: str, port: int) -> None:
        decision = self.allowlist.check_connection(host, port)
        if not decision.allowed:
            raise Refusal(decision.code, decision.reason)

    def check_addresses(self, host: str, addresses: list[Address]) -> None:
        if not all(self.addresses.permits(address) for address in addresses):
            reason = f"{host} leads to a non-public address; only the operator can permit that."
            raise Refusal("address_not_allowed", reason)

    def refuse(self, record: Record, host: str, port: int, refusal: Refusal) -> None:
        """Put a connection or a page that will not be had in the record, and in the audit log."""
        if refusal.code.endswith("_failed"):
            record.failed[host, port] = refusal
        else:
            record.block(host, port, refusal)
        record.unlogged |= refusal.code == "audit_failed"
        try:
            if refusal.code not in ("audit_failed", "connection_failed"):  # Logged as allowed.
                self._log(host, port, refusal.code, refusal.reason)
        except Refusal:
            record.unlogged = True

    def _log(self, host: str, port: int, code: str, reason: str) -> None:
        try:
            self.audit(
                {"by": "gateway", "host": host, "port": port, "code": code, "reason": reason}
            )
        except Exception as error:
            logging.getLogger("harness").error("Cannot write the audit log: %s", error)
            raise Refusal("audit_failed", UNLOGGED) from None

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
                self._log(
                    host, port, "dns_failed", f"The call ended before DNS answered for {host}."
                )
            raise
        if not addresses:
            raise Refusal("dns_failed", f"{host} was not found in DNS; check its spelling.")
        return addresses

    async def _dial(self, host: str, addresses: list[Address], port: int) -> Pipe:
        for address in addresses:
            with contextlib.suppress(OSError):
                async with asyncio.timeout(DIAL_SECONDS if address == addresses[-1] else 2):
                    return await self.upstream.dial(address, port)
        raise Refusal("connection_failed", f"{host} took no connection on port {port}; try later.")
