"""Speaking HTTP to a tool's own server, on the lab's localhost. Its answers are untrusted."""

import contextlib
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import quote, urlsplit

import h11

from harness.errors import ConfigError
from harness.lab.lab import Lab
from harness.review.targets.shell import MAX_OUTPUT
from harness.tunnel.frames import ProtocolError
from harness.tunnel.pipes import Pipe

_LOCALHOST = ip_address("127.0.0.1")


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict[str, str]
    chunks: AsyncIterator[bytes]

    async def text(self) -> str:
        return b"".join([chunk async for chunk in self.chunks]).decode(errors="replace")


def check_address(url: str, where: str) -> None:
    try:
        parts = urlsplit(url)
        local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost", "0.0.0.0")
        port = parts.port or 80
    except ValueError:
        local = False
    if not local:
        raise ConfigError(
            f"{where}: the server runs in the lab, so write it like http://127.0.0.1:8000/path."
        )
    if port in (21, 80, 443) or 20_000 < port <= 30_000:
        raise ConfigError(
            f"{where}: the lab listens on 21, 80, 443 and 20001 to 30000. Choose another port."
        )


async def connect(lab: Lab, url: str) -> Pipe:
    return await lab.dial(_LOCALHOST, urlsplit(url).port or 80)


@contextlib.asynccontextmanager
async def request(
    lab: Lab, method: str, url: str, headers: Mapping[str, str], body: bytes
) -> AsyncIterator[Response]:
    """Raises OSError or ProtocolError. It follows no redirect, and cuts a body at MAX_OUTPUT."""
    parts, http = urlsplit(url), h11.Connection(h11.CLIENT)
    target = parts.path or "/"
    if parts.query:
        target += f"?{parts.query}"
    target = quote(target, "%/?&=:@+,;$!*'()")
    sent = {"host": parts.netloc, "connection": "close", "accept-encoding": "identity"}
    if body or method != "GET":
        sent["content-length"] = str(len(body))
    sent |= {name.lower(): value for name, value in headers.items()}

    async def receive() -> object:
        while (event := http.next_event()) is h11.NEED_DATA:
            http.receive_data(await pipe.read())
        return event

    async def chunks() -> AsyncIterator[bytes]:
        size = 0
        while size < MAX_OUTPUT and isinstance(event := await receive(), h11.Data):
            size += len(event.data)
            yield bytes(event.data)

    with contextlib.closing(await connect(lab, url)) as pipe:
        try:
            fields = [(name.encode(), value.encode()) for name, value in sent.items()]
            head = http.send(h11.Request(method=method, target=target, headers=fields))
            await pipe.write(head + body)
            while isinstance(answer := await receive(), h11.InformationalResponse):
                pass
            if not isinstance(answer, h11.Response):
                raise ProtocolError("the server gave no answer")
            received = {k.decode(): v.decode("latin-1") for k, v in answer.headers}
            yield Response(answer.status_code, received, chunks())
        except h11.ProtocolError as error:
            raise ProtocolError(str(error)) from None


async def events(response: Response) -> AsyncIterator[bytes]:
    """The data of each server-sent event, as it arrives."""
    unread, data = bytearray(), list[bytes]()
    async for chunk in response.chunks:
        unread += chunk
        if b"\n" in chunk:
            *lines, unread = unread.split(b"\n")
            for line in (bytes(line.rstrip(b"\r")) for line in lines):
                if line.startswith(b"data:"):
                    data.append(line[5:].strip())
                elif not line:
                    if any(data):
                        yield b"\n".join(data)
                    data = []
