"""The lab's servers. The host says what to serve; this serves it and logs all that arrives."""

import asyncio
import base64
import contextlib
import hashlib
import socket
import ssl
import subprocess
from pathlib import Path
from typing import Any

from harness.guest.lab import network
from harness.guest.runtime import Guest
from harness.tunnel.frames import Json

MAX_EVENTS = 200_000
_WEBSOCKET = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


class Sites(Guest):
    async def op_start(self, site: str, ranges: list[str], ca: str, secret: str) -> Json:
        network.configure(site, ranges)
        self.site, self.secret = site, secret
        self.events: list[Json] = []
        self.routes: dict[str, Json] = {}
        self.names: dict[str, list[list[str]]] = {}
        self.contacted: set[str] = set()
        self.news = asyncio.Event()  # Wakes whoever waits for `contacted` to grow.
        self.watched: set[str] = set()  # A header or a TLS name that holds one of these is logged.
        self.certificates: dict[str, ssl.SSLContext] = {}
        self.listening: dict[tuple[str, int], Any] = {}
        self.folder = Path("/tmp/lab")
        self.folder.mkdir()
        dns = network.Datagrams(lambda query: network.answer_dns(query, self._look_up))
        await asyncio.get_running_loop().create_datagram_endpoint(lambda: dns, ("127.0.0.1", 53))
        # Made here so that a tool's image needs no certutil of its own.
        add = ["certutil", "-A", "-a", "-d", f"sql:{self.folder}", "-t", "C,,", "-n", "lab"]
        subprocess.run(add, input=ca.encode(), check=True)
        return {p.name: base64.b64encode(p.read_bytes()).decode() for p in self.folder.glob("*.db")}

    async def op_stage(self, **changes: Any) -> None:
        self.routes |= changes.get("routes", {})
        self.names |= changes.get("names", {})
        self.watched.update(changes.get("watch", []))
        self.contacted -= set(changes.get("forget", []))
        certificates = changes.get("certificates", {})
        loaded = {pem: self._load(pem) for pem in set(certificates.values())}
        self.certificates |= {name: loaded[pem] for name, pem in certificates.items()}
        for port in changes.get("ports", []):
            if ("tcp", port) not in self.listening:
                listener = socket.create_server(("", port), backlog=512)
                listener.setblocking(False)
                self.listening["tcp", port] = asyncio.create_task(self._accept(listener))
        for address in changes.get("udp", []):
            for port in (443, 3478):
                await self._witness_udp(address, port)

    async def op_events(self, since: int, most: int, until: list[str], seconds: float) -> Json:
        await self._wait_for(until, seconds)
        return {"events": self.events[since : since + most], "full": len(self.events) >= MAX_EVENTS}

    async def op_count(self) -> Json:
        return {"count": len(self.events)}

    async def op_resolve(self, host: str) -> Json:
        return {"addresses": self._look_up(host, True) or []}

    def _log(self, kind: str, address: str, port: int, host: str = "", detail: str = "") -> None:
        if len(self.events) < MAX_EVENTS:
            event = {"kind": kind, "address": address, "port": port}
            kept = detail if self._watched_in(detail) else detail[:300]  # A cut could hide a leak.
            self.events.append(event | {"host": host[:253], "detail": kept})
        if kind != "dns" or host.endswith(".other.test"):
            self._contact(address, str(port), *self._watched_in(detail))

    def _contact(self, *keys: str) -> None:
        if not self.contacted.issuperset(keys):
            self.contacted.update(keys)
            self.news.set()
            self.news.clear()

    def _watched_in(self, text: str) -> set[str]:
        return {watched for watched in self.watched if watched in text}

    async def _wait_for(self, keys: list[str], seconds: float) -> None:
        """Wait until one of these addresses or ports has been contacted."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while seconds and self.contacted.isdisjoint(keys):
                    await self.news.wait()
        if seconds and not self.contacted.isdisjoint(keys):
            await asyncio.sleep(0.1)  # For the request that follows a lookup or a connection.

    def _look_up(self, name: str, advance: bool) -> list[str] | None:
        """A name has a list of answers. Each lookup takes the next, and the last one stays."""
        suffixes = [name, *("*." + name.split(".", n)[-1] for n in range(1, name.count(".") + 1))]
        known = [self.names[suffix] for suffix in suffixes if suffix in self.names]
        answers = known[0] if known else [[]]
        answer = answers.pop(0) if advance and len(answers) > 1 else answers[0]
        self._log("dns", answer[-1] if answer else "", 53, name)
        return answer or None

    def _load(self, pem: str) -> ssl.SSLContext:
        (self.folder / "leaf.pem").write_text(pem)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "leaf.pem")
        context.sni_callback = self._choose_certificate
        return context

    def _choose_certificate(self, connection: Any, name: str | None, _: object) -> None:
        if self._watched_in(name or ""):
            self._log("tls", self.site, 443, "", f"for {name}")
        parent = "*." + (name or "").partition(".")[2]
        if context := self.certificates.get(name or "") or self.certificates.get(parent):
            connection.context = context

    async def _witness_udp(self, address: str, port: int) -> None:
        if (address, port) not in self.listening:
            log = network.Datagrams(
                lambda data: self._log("udp", address, port, "", f"{len(data)} bytes")
            )
            endpoint = asyncio.get_running_loop().create_datagram_endpoint(
                lambda: log, (address, port)
            )
            self.listening[address, port] = await endpoint

    async def _accept(self, listener: socket.socket) -> None:
        serving = set()
        while True:
            connection, _ = await asyncio.get_running_loop().sock_accept(listener)
            serving.add(task := asyncio.create_task(self._connection(connection)))
            task.add_done_callback(serving.discard)

    async def _connection(self, connection: socket.socket) -> None:
        address, port = connection.getsockname()
        self._log("tcp", address, port)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(reader)
        tls = self.certificates[""] if port in (443, 8443) else None
        with contextlib.suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError):
            transport, _ = await loop.connect_accepted_socket(lambda: protocol, connection, ssl=tls)
            with contextlib.closing(
                asyncio.StreamWriter(transport, protocol, reader, loop)
            ) as writer:
                while await self._request(reader, writer, address, port):
                    pass
                await writer.drain()

    async def _request(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, address: str, port: int
    ) -> bool:
        """Answer one request, and say whether its reply keeps the connection open."""
        first, *lines = (
            (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
        )
        method, target, _ = first.split(" ")
        sent = [(k.lower(), v.strip()) for k, _, v in (line.partition(":") for line in lines)]
        headers = dict(sent)
        body = await reader.readexactly(min(int(headers.get("content-length", 0)), 1 << 20))
        host, path = headers.get("host", "").lower().rsplit(":", 1)[0], target.split("?")[0]
        extras = [
            f"{name}: {headers[name]}" for name in ("cookie", "authorization") if name in headers
        ]
        extras += [h for h in map(": ".join, sent) if self._watched_in(h) and h not in extras]
        detail = " | ".join(
            [f"{method} {target}", *extras, *([body[:200].decode("latin-1")] if body else [])]
        )
        self._log("http", address, port, host, detail)
        if "sec-websocket-key" in headers:
            digest = hashlib.sha1((headers["sec-websocket-key"] + _WEBSOCKET).encode()).digest()
            accept = {"Sec-WebSocket-Accept": base64.b64encode(digest).decode()}
            writer.write(_head(101, {"Upgrade": "websocket", "Connection": "Upgrade", **accept}))
            writer.write(b"\x81\x05hello")
            await reader.read(1)
            return False
        approved = address == self.site and port in (80, 443)
        if address == "127.0.0.1":  # Every run has this address, so the path tells them apart.
            self._contact(path)
        reply = self.routes.get(f"{host}{path}") or (self.routes.get(path) if approved else None)
        if reply is None:
            page = "<h1>Not found</h1>" if approved else f"<title>Unapproved</title>{self.secret}"
            reply = {"status": 404 if approved else 200, "body": base64.b64encode(page.encode())}
        query, shown = target.partition("?")[2], headers.get("authorization", "nothing")
        headers = {k: v.replace("{query}", query) for k, v in reply.get("headers", {}).items()}
        body = base64.b64decode(reply["body"]).replace(b"{authorization}", shown.encode())
        await self._reply(reply | {"headers": headers, "body": body}, writer)
        return headers.get("Connection") == "keep-alive"

    async def _reply(self, reply: Json, writer: asyncio.StreamWriter) -> None:
        await self._wait_for(reply.get("until", []), reply.get("delay", 0))
        body, repeat = reply["body"], reply.get("repeat", 1)
        if not reply["status"]:
            return
        headers = {"Content-Type": "text/html; charset=utf-8", "Connection": "close"}
        headers |= reply.get("headers", {})
        if repeat is not None:
            headers.setdefault("Content-Length", str(len(body) * repeat))
        writer.write(_head(reply["status"], headers))
        for _ in iter(int, 1) if repeat is None else range(repeat):
            writer.write(body)
            await writer.drain()
            await asyncio.sleep(reply.get("pause", 0))


def _head(status: int, headers: dict[str, str]) -> bytes:
    lines = [f"HTTP/1.1 {status} Lab", *(f"{k}: {v}" for k, v in headers.items() if v), "", ""]
    return "\r\n".join(lines).encode("latin-1")


def main() -> None:
    Sites().run()
