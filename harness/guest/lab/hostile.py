"""A hostile program in the browser's place. It checks no certificate and writes its own bytes."""

import asyncio
import contextlib
import ssl

from harness.guest.browser.launch import listen
from harness.guest.runtime import Guest

SECONDS = 10
PAUSE_SECONDS = 0.3


class Hostile(Guest):
    async def op_start(self) -> None:
        listener, self.socks = listen()
        await self.listen_socks(listener)

    async def op_send(self, host: str, tls_name: str, parts: list[str]) -> dict[str, str]:
        """Connect to `host` in any way that works, ask TLS for `tls_name`, and send `parts`."""
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        reply = b""
        with contextlib.suppress(OSError, EOFError):
            async with asyncio.timeout(SECONDS):
                reader, writer = await self._connect(host)
                with contextlib.closing(writer):
                    await writer.start_tls(tls, server_hostname=tls_name)
                    writer.write(parts[0].encode())
                    for part in parts[1:]:
                        await asyncio.sleep(PAUSE_SECONDS)
                        writer.write(part.encode())
                    while len(reply) < 1 << 16 and (more := await reader.read(1 << 16)):
                        reply += more
        return {"text": reply.decode("latin-1")}

    async def _connect(self, host: str) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        with contextlib.suppress(OSError):  # The container may have a network.
            return await asyncio.open_connection(host, 443)
        reader, writer = await asyncio.open_connection("127.0.0.1", self.socks)
        # SOCKS5's greeting and its request to connect, at once. The two answers take 12 bytes.
        writer.write(b"\5\1\0\5\1\0\3%c%s%s" % (len(host), host.encode(), (443).to_bytes(2)))
        await reader.readexactly(12)
        return reader, writer


def main() -> None:
    Hostile().run()
