"""A previewed project: unpack it, set it up and run it. Its only way out is the tunnel."""

import asyncio
import base64
import contextlib
import io
import os
import re
import tarfile
import time
from pathlib import Path
from typing import TypedDict

from harness.guest.runtime import Guest
from harness.tunnel.pipes import SocketPipe, splice
from harness.tunnel.streams import MAX_STREAMS

HOME = Path("/tmp/app")
MAX_LOG_BYTES = 256_000


class State(TypedDict):
    exit: int | None  # None until the command has ended.
    log: str


class App(Guest):
    async def op_start(self, certificates: list[str]) -> None:
        self.log = b""
        self.last_used: dict[asyncio.StreamWriter, float] = {}
        self.running: asyncio.Task[int] | None = None
        server = await asyncio.start_server(self._proxy, "127.0.0.1", 0)
        proxy = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        for name, value in (
            ("http_proxy", proxy),
            ("https_proxy", proxy),
            ("no_proxy", "localhost,127.0.0.1"),
        ):
            os.environ[name] = os.environ[name.upper()] = value
        os.environ |= {"NO_COLOR": "1", "npm_config_update_notifier": "false"}
        if certificates:
            roots = Path(os.environ.get("npm_config_cafile", "/etc/ssl/certs/ca-certificates.crt"))  # noqa: SIM112
            Path("/tmp/.roots.pem").write_text("\n".join([roots.read_text(), *certificates]))
            os.environ |= dict.fromkeys(
                ("NODE_EXTRA_CA_CERTS", "npm_config_cafile", "SSL_CERT_FILE"), "/tmp/.roots.pem"
            )

    async def op_unpack(self, archive: str) -> None:
        HOME.mkdir()
        with tarfile.open(fileobj=io.BytesIO(base64.b64decode(archive))) as tar:
            tar.extractall(HOME, filter="tar")

    async def op_run(self, command: str, port: int) -> None:
        os.environ["PORT"] = str(port)
        self.running = asyncio.create_task(self._run_command(command))

    async def op_state(self) -> State:
        code = self.running.result() if self.running and self.running.done() else None
        return {"exit": code, "log": self.log.decode(errors="replace")}

    async def _run_command(self, command: str) -> int:
        self.log += f"$ {command}\n".encode()
        process = await asyncio.create_subprocess_shell(
            command, cwd=HOME, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.STDOUT
        )
        assert process.stdout is not None
        while data := await process.stdout.read(1 << 16):
            self.log = (self.log + data)[-MAX_LOG_BYTES:]
        return await process.wait()

    async def _proxy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """An HTTP proxy, since that is what package managers speak. The gateway still decides."""
        with (
            contextlib.closing(writer),
            contextlib.suppress(OSError, EOFError, asyncio.LimitOverrunError),
        ):
            head = await reader.readuntil(b"\r\n\r\n")
            if not (request_line := re.match(rb"(\w+) (?:http://)?([^/: ]+)(?::(\d+))?", head)):
                return
            await self._make_room(writer)
            try:
                stream = await self.tunnel.connect(
                    request_line[2].decode("latin-1"), int(request_line[3] or 80)
                )
            except OSError:
                writer.write(b"HTTP/1.1 403 Refused by the gateway\r\nContent-Length: 0\r\n\r\n")
                return
            if request_line[1] == b"CONNECT":
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                await stream.write(
                    request_line[1]
                    + b" "
                    + head[request_line.end() : -2]
                    + b"Connection: close\r\n\r\n"
                )
            await splice(SocketPipe(reader, writer), stream, lambda size: self._touch(writer))

    def _touch(self, writer: asyncio.StreamWriter) -> None:
        self.last_used[writer] = time.monotonic()

    async def _make_room(self, writer: asyncio.StreamWriter) -> None:
        """Behind a proxy, npm leaves a connection open for each package. The tunnel has a limit."""
        while True:
            self.last_used = {w: at for w, at in self.last_used.items() if not w.is_closing()}
            if len(self.last_used) < MAX_STREAMS // 3:
                return self._touch(writer)
            for idle, at in self.last_used.items():
                if at < time.monotonic() - 3:
                    idle.close()
            await asyncio.sleep(0.1)


def main() -> None:
    App().run()
