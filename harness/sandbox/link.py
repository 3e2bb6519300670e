"""A running program from `harness.guest`, and the host's end of the tunnel to it."""

import asyncio
import logging
import weakref
from typing import ClassVar, Self

from harness import loop
from harness.errors import SandboxError
from harness.resources import PACKAGE
from harness.sandbox.provider import STDOUT, Process
from harness.sandbox.sandbox import Sandbox, destroy
from harness.sandbox.tunnel import Json, ProtocolError, Stream, Tunnel
from harness.text import printable

START_SECONDS = 60
_SOURCES = "/tmp/.harness"


def guest_files() -> dict[str, bytes]:
    shared = [PACKAGE / "sandbox" / name for name in ("tunnel.py", "pipes.py")]
    paths = [*PACKAGE.glob("guest/*.py"), *PACKAGE.glob("guest/*.js"), *shared]
    files = {f"{_SOURCES}/harness/{p.relative_to(PACKAGE)}": p.read_bytes() for p in paths}
    return files | {f"{_SOURCES}/harness/__init__.py": b""}


async def _refuse(request: Json, stream: Stream) -> None:
    """Until someone sets `tunnel.serve`, the container can ask for nothing."""


class Link:
    every: ClassVar[weakref.WeakSet["Link"]] = weakref.WeakSet()

    def __init__(self, process: Process) -> None:
        self.process = process
        self.tunnel = Tunnel(_refuse, host=True)
        self.about: Json = {}
        self.broke_protocol = False
        self.log = b""
        self.carrying = loop.spawn(self._carry())
        self._closing: asyncio.Task[None] | None = None
        self.every.add(self)

    @classmethod
    async def start(cls, sandbox: Sandbox, module: str, settings: Json, seconds: float) -> Self:
        """Start `harness.guest.<module>`, and return once it has answered the call "start"."""
        code = f"import sys; sys.path.insert(0, {_SOURCES!r})\n"
        code += f"from harness.guest.{module} import main; main()"
        link = cls(
            await sandbox._start(code, seconds=seconds, files=guest_files(), keep_stdin=True)
        )
        try:
            async with asyncio.timeout(START_SECONDS):
                link.about = await link.tunnel.call("start", settings, 1 << 20)
        except (OSError, ProtocolError):
            raise SandboxError(await link._why_not_started(sandbox)) from None
        except BaseException:
            await asyncio.shield(link.close())
            raise
        return link

    def close(self) -> asyncio.Task[None]:
        """Cut the tunnel at once and destroy the container. Await the result to see it gone."""
        if self._closing is None:
            self.tunnel.serve = _refuse
            self.carrying.cancel()
            self._closing = loop.spawn(self._destroy())
        return self._closing

    async def cause(self) -> str:
        """Destroy the container, and say how the provider saw it end."""
        await asyncio.shield(self.close())
        try:
            ended = await asyncio.wait_for(self.process.wait(), 1)
        except TimeoutError:
            return "lost"
        if ended.detail:  # For the operator. A model is told only the code.
            logging.getLogger("harness").error("%s", printable(ended.detail))
        return ended.cause

    async def _destroy(self) -> None:
        await asyncio.wait([self.carrying])
        await destroy(self.process)

    async def _carry(self) -> None:
        try:
            await self.tunnel.run(self._read, self.process.write)
        except ProtocolError:
            self.broke_protocol = True

    async def _read(self) -> bytes:
        while True:
            stream, data = await self.process.read()
            if stream == STDOUT or not data:
                return data
            self.log = (self.log + data)[-2000:]
            await asyncio.sleep(0)

    async def _why_not_started(self, sandbox: Sandbox) -> str:
        await asyncio.wait([self.carrying], timeout=0.5)  # Its last words may be on their way.
        if await self.cause() == "out_of_memory":
            return "The sandbox ran out of memory as it started. Raise the budget's memory_bytes."
        log = printable(self.log.decode(errors="replace").strip()) or "(nothing)"
        if sandbox.declaration.chromium_sandbox and "sandbox" in log.lower():
            return (
                "Chromium's own sandbox did not start. The engine's kernel must let a container "
                f"make user namespaces: see docs/troubleshooting.md. It said:\n{log}"
            )
        return (
            f"The program in {sandbox.declaration.image} did not start. Run `harness doctor`, "
            f"and check the budget: a browser needs about 100 pids. It said:\n{log}"
        )
