"""`Preview`: a project running in a container of its own, apart from the browser."""

import asyncio
import base64
import contextlib
import functools
import re
import secrets
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from harness import loop
from harness.browser.answers import field
from harness.browser.browser import Browser
from harness.browser.preview import project
from harness.browser.profile import read_certificates
from harness.browser.task.task import Task
from harness.config import FilePath
from harness.errors import ConfigError, SandboxError, require_number
from harness.gateway.gateway import Gateway, Internet, PlaysPublic, Upstream
from harness.gateway.record import Record
from harness.policy.addresses import AddressRules
from harness.policy.allowlist import Allowlist, strings
from harness.policy.public import is_this_machine
from harness.policy.urls import Address
from harness.resources import NODE_IMAGE
from harness.sandbox.declaration import SandboxBudget
from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox
from harness.text import printable
from harness.tunnel.frames import Json, ProtocolError
from harness.tunnel.pipes import Pipe, SocketPipe, splice
from harness.tunnel.streams import Stream

BUDGET = SandboxBudget(cpu=2, memory_bytes=3 << 30, pids=512, scratch_bytes=2 << 30)
LIFE_SECONDS = 4 * 3600


@dataclass
class _Diverted:
    """An upstream on which this machine's own addresses lead to the app."""

    to_app: Callable[[int], Awaitable[Pipe]]
    upstream: Upstream
    owns_loopback = True  # So the app is never asked of a proxy.

    @property
    def plays_public(self) -> Iterable[str]:
        return self.upstream.plays_public if isinstance(self.upstream, PlaysPublic) else ()

    async def resolve(self, host: str) -> list[Address]:
        return await self.upstream.resolve(host)

    async def dial(self, address: Address, port: int) -> Pipe:
        if is_this_machine(address):
            return await self.to_app(port)
        return await self.upstream.dial(address, port)


class Preview:
    """`allow`, up to `upstream`, are `Browser`'s settings: here, for what the app may reach."""

    suggest = staticmethod(project.suggest)
    owns_loopback = True

    def __init__(
        self,
        folder: FilePath,
        *,
        command: str,
        port: int,
        setup: str = "",
        ready: str = "/",
        ready_timeout_s: float = 300,
        budget: SandboxBudget = BUDGET,
        allow: Iterable[str] = (),
        private_ranges: Iterable[str] = (),
        ca_cert: FilePath | None = None,
        upstream: Upstream | None = None,
        runtime: str | None = None,
    ) -> None:
        require_number("port", port, 1024, 65_535, whole=True)
        require_number("ready_timeout_s", ready_timeout_s, 1, 3600, whole=False)
        if not re.fullmatch("/[!-~]*", ready):
            raise ConfigError("ready is a path that answers once the app is up, such as '/'.")
        if not Path(folder).is_dir():
            raise ConfigError(f"{folder} is not a folder. Give the project's folder.")
        self._folder, self._commands = Path(folder), (setup, command)
        container = Sandbox.container(image=NODE_IMAGE, budget=budget, runtime=runtime)
        self._sandbox = container.changed(scratch_executable=True)
        self._port, self._ready, self._seconds = port, ready, ready_timeout_s
        self._upstream = upstream or Internet()
        self._diverted = _Diverted(self._connect, self._upstream)
        self._gateway = Gateway(Allowlist(allow), AddressRules((), private_ranges), self._diverted)
        self._record = Record(max_connections=100_000, max_bytes=8 << 30)
        self._certificates = read_certificates(ca_cert)
        self._link: Link | None = None
        self._listener: asyncio.Server | None = None
        self._name, self._log = f"app-{secrets.token_hex(8)}.localhost", ""
        self.browser_url = f"http://localhost:{port}/"
        self.url = ""  # For the person, once it has started.

    def start(self) -> Self:
        """Copy, set up, run and wait. Raises SandboxError, with the log's tail, if it fails."""
        if self._link is None:
            loop.run(self._start(self._prepare()))
        return self

    def close(self) -> None:
        loop.run(self._close())

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        if self._link is None:
            await loop.arun(self._start(await loop.blocking(self._prepare)))
        return self

    async def __aexit__(self, *exception: object) -> None:
        await loop.arun(self._close())

    @property
    def log(self) -> str:
        """What setup and the app have printed. It stays readable after the app has stopped."""
        with contextlib.suppress(OSError, ProtocolError):
            loop.run(self._state())
        return self._log

    def browser(self, allow: Iterable[str] = (), **settings: Any) -> Browser:
        """A browser to which localhost is this app, and never the host."""
        diverted = _Diverted(self._connect, settings.pop("upstream", None) or self._upstream)
        return Browser(
            [f"localhost:{self._port}", *strings("allow", allow)], upstream=diverted, **settings
        )

    def task(self, **settings: Any) -> Task:
        """A task on such a browser. Closing it stops the app."""
        app = self

        class OnTheApp(Task):
            async def _close(self) -> None:
                await super()._close()
                await app.__aexit__()

        return OnTheApp(self.browser(), **settings)

    async def resolve(self, host: str) -> list[Address]:
        return await self._diverted.resolve(host)

    async def dial(self, address: Address, port: int) -> Pipe:
        return await self._diverted.dial(address, port)

    def _prepare(self) -> bytes:
        """Build the image if it is missing, and return the project as an archive."""
        from harness.install import engine, setup

        archive = project.pack(self._folder)
        setup.ensure_image(engine.connect(), "node", NODE_IMAGE)
        return archive

    async def _connect(self, port: int) -> Stream:
        if self._link is None:
            raise ConnectionRefusedError("the app is not running")
        return await self._link.tunnel.connect("localhost", port)

    async def _start(self, archive: bytes) -> None:
        self._link = link = await Link.start(
            self._sandbox, "app", {"certificates": self._certificates}, LIFE_SECONDS
        )
        link.tunnel.serve = functools.partial(self._gateway.serve, self._record)
        try:
            try:
                async with asyncio.timeout(self._seconds):
                    await link.tunnel.call(
                        "unpack", {"archive": base64.b64encode(archive).decode()}
                    )
                    problem = await self._launch(link)
            except TimeoutError:
                problem = (
                    f"It was not up in {self._seconds:g} s. Raise ready_timeout_s, or check port."
                )
            except (OSError, ProtocolError):
                problem = "Its container ended. Raise the budget if it needs more memory."
            if problem:
                blocked = [r.reason for r in (self._record.blocked | self._record.failed).values()]
                tail = self._log.splitlines()[-20:]
                raise SandboxError(
                    "\n".join([f"The app did not start. {problem}", *blocked, *tail])
                )
            self._listener = await asyncio.start_server(self._serve_person, "127.0.0.1", 0)
            self.url = f"http://{self._name}:{self._listener.sockets[0].getsockname()[1]}/"
        except BaseException:
            await asyncio.shield(loop.spawn(self._close()))
            raise

    async def _launch(self, link: Link) -> str:
        """What went wrong, or "" once the app answers."""
        setup, command = self._commands
        if setup:
            await link.tunnel.call("run", {"command": setup, "port": self._port})
            while (code := (await self._state()).get("exit")) is None:
                await asyncio.sleep(0.2)
            if code != 0:
                return f"Its setup ended with status {code!r:.10}."
        await link.tunnel.call("run", {"command": command, "port": self._port})
        while (code := (await self._state()).get("exit")) is None:
            if await self._answers():
                return ""
            await asyncio.sleep(0.2)
        return f"Its command ended with status {code!r:.10}."

    async def _answers(self) -> bool:
        with (
            contextlib.suppress(OSError),
            contextlib.closing(await self._connect(self._port)) as app,
        ):
            await app.write(
                f"GET {self._ready} HTTP/1.0\r\nHost: localhost:{self._port}\r\n\r\n".encode()
            )
            return bool(
                re.match(rb"HTTP/\S+ ([23]|40[13])", await asyncio.wait_for(app.read(), 30))
            )
        return False

    async def _state(self) -> Json:
        if self._link is None:
            return {}
        state = await asyncio.wait_for(self._link.tunnel.call("state", {}, 2 << 20), 10)
        self._log = printable(field(state, "log", str))
        return state

    async def _serve_person(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        """Only under the random name. Asked for as 127.0.0.1, it would get Jupyter's cookies."""
        with (
            contextlib.closing(writer),
            contextlib.suppress(OSError, EOFError, asyncio.LimitOverrunError),
        ):
            head = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), 60)
            if not re.search(rf"\r\nhost: *{re.escape(self._name)}:\d+\r\n".encode(), head, re.I):
                writer.write(b"HTTP/1.1 421 Use the address that the preview gave\r\n\r\n")
                return
            with contextlib.closing(await self._connect(self._port)) as app:
                await app.write(head)
                await splice(SocketPipe(reader, writer), app)

    async def _close(self) -> None:
        if self._listener:
            self._listener.close()
        with contextlib.suppress(OSError, ProtocolError):
            await self._state()
        if link := self._link:
            self._link = None
            await asyncio.shield(link.close())
