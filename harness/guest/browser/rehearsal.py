"""A page of our own, for a warm container to load while nobody waits."""

import asyncio
import base64
import contextlib

URLS = ("https://rehearsal.invalid/", "http://rehearsal.invalid/")
PAGE = (
    "<!doctype html><style>p::after { content: '.' } nav { display: flex; font: 1em sans-serif }"
    "</style><nav><a href=/>A link</a><input><button>Go</button><svg><path d=M0,0L9,9></svg></nav>"
    + "<h2>Ready</h2><p>Some <b>text</b>, <i>more</i> and <code>code</code><ol><li>An item</ol>"
    "<table><tr><th>A<td>table</table><img alt=picture>" * 20
)
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n"


def _half_a_handshake() -> bytes:
    """A TLS server's hello and any certificate. To refuse it, Chromium must load its roots."""

    def sized(width: int, data: bytes) -> bytes:
        return len(data).to_bytes(width) + data

    with open("/etc/ssl/certs/ca-certificates.crt") as roots:
        certificate = base64.b64decode(roots.read(8000).split("-----")[2])
    hello = b"\3\3" + bytes(33) + b"\xc0\x2f\0"  # TLS 1.2, no session, ECDHE-RSA-AES128-GCM.
    messages = {2: hello, 11: sized(3, sized(3, certificate)), 14: b""}
    return b"\x16\3\3" + sized(
        2, b"".join(bytes([kind]) + sized(3, m) for kind, m in messages.items())
    )


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
        if await reader.readexactly(1) == b"\x16":
            writer.write(_half_a_handshake())
            await reader.read()
        else:
            await reader.readuntil(b"\r\n\r\n")
            writer.write(_HEAD + PAGE.encode())
