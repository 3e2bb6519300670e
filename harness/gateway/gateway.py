"""The only code that connects anywhere on a page's behalf.

Invariants:
- It is given a host and a port, both untrusted. It parses no HTTP and breaks no TLS.
- A name that is not approved is never looked up, since a lookup carries the name out.
- A name is looked up once for a connection, and the connection goes to an address so checked.
- A refusal is a closed stream. Its reason stays on the host, where no site can forge it.
"""

import asyncio
import contextlib
import socket
from collections.abc import Callable
from ipaddress import ip_address
from typing import Protocol

from harness import loop
from harness.policy.addresses import AddressRules
from harness.policy.allowlist import Allowlist
from harness.policy.urls import Address, parse_host
from harness.tunnel.frames import Json
from harness.tunnel.pipes import Pipe, SocketPipe, splice
from harness.tunnel.streams import CONNECTED, Stream

MAX_CONNECTIONS = 1000
MAX_BYTES = 128 << 20
MAX_BLOCKED = 50
DNS_SECONDS = 12  # A resolver waits five seconds before it repeats a lost query.
DIAL_SECONDS = 10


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


class Refusal(Exception):
    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code, self.reason = code, reason


class Gateway:
    """One gateway serves one container, and remembers what it refused."""

    max_connections = MAX_CONNECTIONS
    max_bytes = MAX_BYTES
    # A task asks before it loads any page, so that a stopped click leaves it where it was.
    stops_documents = False
    stopped = ""  # The host of the last page so refused.

    def __init__(
        self,
        allowlist: Allowlist,
        addresses: AddressRules,
        upstream: Upstream,
        audit: Callable[[Json], None] = lambda event: None,
    ) -> None:
        self.allowlist, self.addresses, self.upstream = allowlist, addresses, upstream
        self.audit = audit
        self.blocked: dict[tuple[str, int], Refusal] = {}
        self.failed: dict[tuple[str, int], Refusal] = {}
        self.blocked_more = False
        self._lookups: dict[str, asyncio.Task[list[Address]]] = {}
        self.connections = self.bytes = 0

    async def serve(self, request: Json, stream: Stream) -> None:
        self.connections += 1
        host, port = parse_host(request.get("host")), request.get("port")
        if self.exhausted:
            return
        if host is None or type(port) is not int or not 0 < port < 65536:
            return self.block("invalid", 0, Refusal("invalid_url", "That is no host and port."))
        try:
            server = await self.connect(host, port)
        except Refusal as refusal:
            if refusal.code.endswith("_not_allowed"):
                return self.block(host, port, refusal)
            self.failed[host, port] = refusal
            return
        with contextlib.closing(server):
            await stream.write(CONNECTED)
            await splice(stream, server, self._count)

    async def connect(self, host: str, port: int) -> Pipe:
        self.check_host(host, port)
        addresses = self.addresses.asked_for(host, port)
        if not addresses:
            addresses = await self._resolve(host)
            self.check_addresses(host, addresses)
        self._record(host, port, "allowed", f"{host} is on the allowlist.")
        return await self._dial(host, addresses, port)

    def check_host(self, host: str, port: int) -> None:
        decision = self.allowlist.check_connection(host, port)
        if not decision.allowed:
            raise Refusal(decision.code, decision.reason)

    def check_addresses(self, host: str, addresses: list[Address]) -> None:
        if not all(self.addresses.permits(address) for address in addresses):
            reason = f"{host} leads to a non-public address; only the operator can permit that."
            raise Refusal("address_not_allowed", reason)

    @property
    def exhausted(self) -> bool:
        return self.connections > self.max_connections or self.bytes > self.max_bytes

    def block(self, host: str, port: int, refusal: Refusal) -> None:
        if len(self.blocked) < MAX_BLOCKED:
            self.blocked.setdefault((host, port), refusal)
        self.blocked_more |= (host, port) not in self.blocked
        self._record(host, port, refusal.code, refusal.reason)

    def _record(self, host: str, port: int, code: str, reason: str) -> None:
        self.audit({"by": "gateway", "host": host, "port": port, "code": code, "reason": reason})

    async def _resolve(self, host: str) -> list[Address]:
        if host not in self._lookups:  # Connections that come at once share one lookup.
            self._lookups[host] = loop.spawn(self.upstream.resolve(host))
            self._lookups[host].add_done_callback(lambda done: self._lookups.pop(host))
        with contextlib.suppress(OSError):
            if addresses := await asyncio.wait_for(
                asyncio.shield(self._lookups[host]), DNS_SECONDS
            ):
                return addresses
        raise Refusal("dns_failed", f"{host} was not found in DNS; check its spelling.")

    async def _dial(self, host: str, addresses: list[Address], port: int) -> Pipe:
        for address in addresses:
            with contextlib.suppress(OSError):
                async with asyncio.timeout(DIAL_SECONDS if address == addresses[-1] else 2):
                    return await self.upstream.dial(address, port)
        raise Refusal("connection_failed", f"{host} took no connection on port {port}; try later.")

    def _count(self, size: int) -> None:
        self.bytes += size
        if self.bytes > self.max_bytes:
            raise ConnectionAbortedError("the byte limit was reached")
