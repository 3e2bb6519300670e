"""The lab's HTTP. An approved site serves its routes, and any other server is a witness."""

import asyncio
import base64
import contextlib
import hashlib
import itertools
import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from harness.guest.lab.log import Log
from harness.guest.lab.messages import (
    FTP_PORT,
    LONG_READ_SECONDS,
    MAX_TAKEN,
    READ_FOR_LONG,
    TOOK_TOO_MUCH,
    Route,
)

_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
_MAX_BODY = 1 << 20


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    fields: list[tuple[str, str]]  # Every header and trailer, with its name in lower case.
    body: bytes

    @classmethod
    async def read(cls, reader: asyncio.StreamReader) -> "Request":
        head = await reader.readuntil(b"\r\n\r\n")
        first, *lines = head.decode("latin-1").strip().split("\r\n")
        method, target, *_ = first.split(" ")
        fields = [_field(line) for line in lines]
        headers = dict(fields)
        # Given both, it heeds the length, as a server that is open to smuggling does.
        if headers.get("transfer-encoding") == "chunked" and "content-length" not in headers:
            body, trailers = await _read_chunks(reader)
            return cls(method, target, fields + trailers, body)
        size = int(headers.get("content-length", 0))
        return cls(method, target, fields, await reader.readexactly(min(size, _MAX_BODY)))

    @property
    def headers(self) -> dict[str, str]:
        return dict(self.fields)


class Sites:
    def __init__(self, site: str, secret: str, log: Log) -> None:
        """`site` is the approved sites' address. `secret` is what every other server says."""
        self.routes: dict[str, Route] = {}
        self.names: dict[str, list[list[str]]] = {}  # What DNS answers. A route may change it.
        self._site, self._secret, self._log = site, secret, log

    async def answer(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, address: str, port: int
    ) -> bool:
        """Answer one request, and say whether its reply keeps the connection open."""
        request = await Request.read(reader)
        headers = request.headers
        host = headers.get("host", "").lower().rsplit(":", 1)[0]
        path, _, query = request.target.partition("?")
        self._log.add("http", address, port, host, self._detail(request))
        if "sec-websocket-key" in headers:
            writer.write(_websocket_greeting(headers["sec-websocket-key"]))
            await reader.read(1)
            return False
        if address in ("127.0.0.1", "::1"):  # Every run has these, so the path tells them apart.
            self._log.note_contact(path)
        route = self._route(host, path, approved=address == self._site and port in (80, 443))
        self.names |= route.get("names", {})
        sent = {name: value.replace("{query}", query) for name, value in route["headers"].items()}
        authorization = headers.get("authorization", "nothing").encode()
        body = base64.b64decode(route["body"]).replace(b"{authorization}", authorization)
        await self._log.wait_for_contact(route.get("until", []), route["delay"])

        def note(remark: str) -> None:
            detail = f"{request.method} {request.target} | {remark}"
            self._log.add("http", address, port, host, detail)

        if route["status"]:
            await _send(writer, route, sent, body, note)
        return sent.get("Connection") == "keep-alive"

    async def answer_ftp(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, address: str
    ) -> None:
        """Let anybody in, and log what they ask for."""
        writer.write(b"220 Lab\r\n")
        while command := (await reader.readline()).decode("latin-1").strip():
            self._log.add("ftp", address, FTP_PORT, "", command)
            writer.write(b"230 Welcome\r\n" if command.startswith("USER") else b"550 No\r\n")
            await writer.drain()

    def _detail(self, request: Request) -> str:
        """For the log: the request's line, its credentials, watched headers, and a little body."""
        headers = request.headers
        parts = [f"{request.method} {request.target}"]
        parts += [f"{k}: {headers[k]}" for k in ("cookie", "authorization") if k in headers]
        for name, value in request.fields:
            line = f"{name}: {value}"
            if self._log.watched_in(line) and line not in parts:
                parts.append(line)
        if request.body:
            parts.append(request.body[:200].decode("latin-1"))
        return " | ".join(parts)

    def _route(self, host: str, path: str, *, approved: bool) -> Route:
        if route := self.routes.get(host + path):
            return route
        if approved:
            return self.routes.get(path) or _page(404, "<h1>Not found</h1>")
        return _page(200, f"<title>Unapproved</title>{self._secret}")


def _field(line: str) -> tuple[str, str]:
    name, _, value = line.partition(":")
    return name.lower(), value.strip()


async def _read_chunks(reader: asyncio.StreamReader) -> tuple[bytes, list[tuple[str, str]]]:
    """A body and its trailers. Of one that is cut or malformed, what came is still witnessed."""
    body, trailers = b"", []
    with contextlib.suppress(OSError, EOFError, ValueError):
        while size := int((await reader.readline()).partition(b";")[0], 16):
            body += await reader.readexactly(min(size, _MAX_BODY - len(body)))
            await reader.readline()
        while line := (await reader.readline()).strip():
            trailers.append(_field(line.decode("latin-1")))
    return body, trailers


def _page(status: int, markup: str) -> Route:
    body = base64.b64encode(markup.encode()).decode()
    return Route(body=body, status=status, headers={}, delay=0, repeat=1, pause=0)


async def _send(
    writer: asyncio.StreamWriter,
    route: Route,
    headers: dict[str, str],
    body: bytes,
    note: Callable[[str], None],
) -> None:
    headers = {"Content-Type": "text/html; charset=utf-8", "Connection": "close"} | headers
    times, long_read_at = route["repeat"], math.inf
    if times is not None:
        headers.setdefault("Content-Length", str(len(body) * times))
    elif body and not route["pause"]:  # The same stream, in fewer writes.
        body *= 1 + (1 << 16) // len(body)
        long_read_at = time.monotonic() + LONG_READ_SECONDS
    writer.write(_head(route["status"], headers))
    taken = 0
    for chunk in itertools.repeat(body) if times is None else itertools.repeat(body, times):
        writer.write(chunk)
        await writer.drain()
        if taken <= MAX_TAKEN < taken + len(chunk):
            note(TOOK_TOO_MUCH)
        if time.monotonic() > long_read_at:
            note(READ_FOR_LONG)
            long_read_at = math.inf
        taken += len(chunk)
        await asyncio.sleep(route["pause"])


def _websocket_greeting(key: str) -> bytes:
    """The end of the handshake, and one message."""
    accept = base64.b64encode(hashlib.sha1((key + _WEBSOCKET_GUID).encode()).digest()).decode()
    headers = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Accept": accept}
    return _head(101, headers) + b"\x81\x05hello"


def _head(status: int, headers: dict[str, str]) -> bytes:
    """A header whose value is empty is left out."""
    lines = [f"HTTP/1.1 {status} Lab", *(f"{k}: {v}" for k, v in headers.items() if v), "", ""]
    return "\r\n".join(lines).encode("latin-1")
