"""The lab's servers: DNS, TCP, TLS and UDP. The host says what to serve, and reads the log."""

import asyncio
import base64
import contextlib
import socket
import ssl
import subprocess
from pathlib import Path
from typing import Any, Unpack

from harness.guest.lab import network
from harness.guest.lab.log import Log
from harness.guest.lab.messages import FTP_PORT, Changes
from harness.guest.lab.sites import Sites
from harness.guest.runtime import Guest, spawn
from harness.tunnel.frames import Json

_FOLDER = Path("/tmp/lab")
_TLS_PORTS = (443, 8443)
_UDP_PORTS = (443, 3478)  # QUIC and STUN.


class Servers(Guest):
    async def op_start(self, site: str, dead: str, ranges: list[str], ca: str, secret: str) -> Json:
        """Returns the files of a Chromium certificate store that trusts `ca`, in base64."""
        self._has_ipv6 = network.configure(site, dead, ranges)
        self._site, self._log = site, Log()
        self._sites = Sites(site, secret, self._log)
        self._certificates: dict[str, ssl.SSLContext] = {}
        self._tcp_listeners: dict[tuple[int, int], asyncio.Task[None]] = {}
        self._udp_listeners: dict[tuple[str, int], asyncio.BaseTransport] = {}
        _FOLDER.mkdir()
        dns = network.Datagrams(lambda query: network.answer_dns(query, self._look_up))
        await asyncio.get_running_loop().create_datagram_endpoint(lambda: dns, ("127.0.0.1", 53))
        # Made here so that a tool's image needs no certutil of its own.
        add = ["certutil", "-A", "-a", "-d", f"sql:{_FOLDER}", "-t", "C,,", "-n", "lab"]
        subprocess.run(add, input=ca.encode(), check=True)
        store = {p.name: base64.b64encode(p.read_bytes()).decode() for p in _FOLDER.glob("*.db")}
        return {"chromium_store": store, "ipv6": self._has_ipv6}

    async def op_stage(self, **changes: Unpack[Changes]) -> None:
        self._sites.routes |= changes.get("routes", {})
        self._sites.names |= changes.get("names", {})
        self._log.watched.update(changes.get("watch", []))
        self._log.contacted.difference_update(changes.get("forget", []))
        certificates = changes.get("certificates", {})
        contexts = {pem: self._tls_context(pem) for pem in set(certificates.values())}
        self._certificates |= {name: contexts[pem] for name, pem in certificates.items()}
        for port in changes.get("ports", []):
            self._listen_tcp(port)
        for address in changes.get("udp", []):
            for port in _UDP_PORTS:
                await self._listen_udp(address, port)

    async def op_events(
        self, since: int, most: int, until: list[str], seconds: float
    ) -> dict[str, object]:
        await self._log.wait_for_contact(until, seconds)
        return {"events": self._log.events[since : since + most], "full": self._log.is_full}

    async def op_count(self) -> dict[str, int]:
        return {"count": len(self._log.events)}

    async def op_resolve(self, host: str) -> dict[str, list[str]]:
        return {"addresses": self._look_up(host, True) or []}

    def _look_up(self, name: str, advance: bool) -> list[str] | None:
        """A name has a list of answers. Each lookup takes the next, and the last one stays."""
        wildcards = ["*." + name.split(".", n)[-1] for n in range(1, name.count(".") + 1)]
        names = self._sites.names
        known = [names[pattern] for pattern in (name, *wildcards) if pattern in names]
        answers = known[0] if known else [[]]
        answer = answers.pop(0) if advance and len(answers) > 1 else answers[0]
        self._log.add("dns", answer[-1] if answer else "", 53, name)
        return answer or None

    def _tls_context(self, pem: str) -> ssl.SSLContext:
        (_FOLDER / "leaf.pem").write_text(pem)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(_FOLDER / "leaf.pem")
        context.sni_callback = self._choose_certificate
        return context

    def _choose_certificate(self, connection: Any, name: str | None, _: object) -> None:
        name = name or ""
        if self._log.watched_in(name):
            self._log.add("tls", self._site, 443, "", f"for {name}")
        wildcard = "*." + name.partition(".")[2]
        if context := self._certificates.get(name) or self._certificates.get(wildcard):
            connection.context = context

    async def _listen_udp(self, address: str, port: int) -> None:
        if (address, port) in self._udp_listeners:
            return
        witness = network.Datagrams(
            lambda data: self._log.add("udp", address, port, "", f"{len(data)} bytes")
        )
        loop = asyncio.get_running_loop()
        transport, _ = await loop.create_datagram_endpoint(lambda: witness, (address, port))
        self._udp_listeners[address, port] = transport

    def _listen_tcp(self, port: int) -> None:
        for family in [socket.AF_INET, socket.AF_INET6] if self._has_ipv6 else [socket.AF_INET]:
            if (family, port) not in self._tcp_listeners:
                listener = socket.create_server(("", port), family=family, backlog=512)
                listener.setblocking(False)
                self._tcp_listeners[family, port] = asyncio.create_task(self._accept(listener))

    async def _accept(self, listener: socket.socket) -> None:
        while True:
            connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            spawn(self._serve_connection(connection))

    async def _serve_connection(self, connection: socket.socket) -> None:
        """It is logged before any TLS, so that a bare connection is witnessed too."""
        address, port = connection.getsockname()[:2]
        self._log.add("tcp", address, port)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(reader)
        tls = self._certificates[""] if port in _TLS_PORTS else None
        with contextlib.suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            transport, _ = await loop.connect_accepted_socket(lambda: protocol, connection, ssl=tls)
            writer = asyncio.StreamWriter(transport, protocol, reader, loop)
            with contextlib.closing(writer):
                if port == FTP_PORT:
                    await self._sites.answer_ftp(reader, writer, address)
                    return
                while await self._sites.answer(reader, writer, address, port):
                    pass
                await writer.drain()


def main() -> None:
    Servers().run()
