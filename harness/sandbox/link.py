"""A running program from `harness.guest`, and the host's end of the tunnel to it."""

import asyncio
import functools
import importlib.util
import logging
import marshal
import re
import sys
import weakref
from pathlib import Path
from typing import ClassVar, Self

from harness import loop
from harness.errors import SandboxError
from harness.resources import PACKAGE
from harness.sandbox.execute import OUT_OF_MEMORY_MARK, Executor, destroy
from harness.sandbox.provider import STDOUT, Cause, Process
from harness.text import printable
from harness.tunnel.frames import Json, ProtocolError
from harness.tunnel.streams import Stream, Tunnel

START_SECONDS = 60
_SOURCES = "/tmp/.harness"


@functools.cache
def guest_files(module: str) -> dict[str, bytes]:
    """`harness.guest.<module>`, what it imports, and the scripts beside those. Nothing else."""
    found: set[Path] = set()
    waiting = [f"guest.{module}"]
    while waiting:
        path = PACKAGE / (waiting.pop().replace(".", "/") + ".py")
        if path.is_file() and path not in found:
            found.add(path)
            if path.parent.name != "guest":
                found.update(path.parent.rglob("*.js"))
            for source, names in re.findall(r"from harness\.(\S+) import (.*)", path.read_text()):
                waiting += [source, *(f"{source}.{name}" for name in names.split(", "))]
    files = {f"{_SOURCES}/harness/{p.relative_to(PACKAGE)}": p.read_bytes() for p in sorted(found)}
    return files | {f"{_SOURCES}/harness/__init__.py": b""}


@functools.cache
def _bytecode(path: str, source: bytes) -> tuple[str, bytes]:
    """A source's cache file, as PEP 552 has it. Another version of Python ignores it."""
    folder, _, name = path.removesuffix(".py").rpartition("/")
    head = importlib.util.MAGIC_NUMBER + b"\3\0\0\0" + importlib.util.source_hash(source)
    code = marshal.dumps(compile(source, path, "exec", dont_inherit=True, optimize=0))
    return f"{folder}/__pycache__/{name}.{sys.implementation.cache_tag}.pyc", head + code


async def _refuse(request: Json, stream: Stream) -> None:
    """Until someone sets `tunnel.serve`, the container can ask for nothing."""


class Link:
    instances: ClassVar[weakref.WeakSet["Link"]] = weakref.WeakSet()

    def __init__(self, process: Process) -> None:
        self.process = process
        self.tunnel = Tunnel(_refuse, host=True)
        self.about: Json = {}  # Its answer to "start", such as the versions that it has.
        self.broke_protocol = False
        self.log = b""  # The end of its standard error.
        self._out_of_memory = False
        self.running = loop.spawn(self._run_tunnel())
        self._closing: asyncio.Task[None] | None = None
        self.instances.add(self)

    @classmethod
    async def start(
        cls, sandbox: Executor, module: str, settings: Json, seconds: float, arguments: str = ""
    ) -> Self:
        """Start `harness.guest.<module>`, and return once it has answered the call "start".

        `arguments` are those of its `main`, as source, for what cannot wait until that call.
        """
        # `Guest.run` turns the collector on again, once the imports are done.
        code = f"import gc, sys; gc.disable(); sys.path.insert(0, {_SOURCES!r})\n"
        code += f"from harness.guest.{module} import main; main({arguments})"
        files = guest_files(module)
        files = files | dict(_bytecode(*file) for file in files.items() if file[0].endswith(".py"))
        link = cls(await sandbox.start(code, seconds=seconds, files=files, keep_stdin=True))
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
            self.running.cancel()
            self._closing = loop.spawn(self._destroy())
        return self._closing

    async def cause(self) -> Cause:
        """Destroy the container, and say how the provider saw it end."""
        await asyncio.shield(self.close())
        try:
            ended = await asyncio.wait_for(self.process.wait(), 1)
        except TimeoutError:
            return "lost"
        if ended.detail:  # For the operator. A model is told only the code.
            logging.getLogger("harness").error("%s", printable(ended.detail))
        if self._out_of_memory and ended.cause == "exited":
            return "out_of_memory"
        return ended.cause

    async def _destroy(self) -> None:
        await asyncio.wait([self.running])
        await destroy(self.process)

    async def _run_tunnel(self) -> None:
        try:
            await self.tunnel.run(self._read, self.process.write)
        except ProtocolError:
            self.broke_protocol = True

    async def _read(self) -> bytes:
        while True:
            stream, data = await self.process.read()
            if stream == STDOUT or not data:
                return data
            if OUT_OF_MEMORY_MARK in self.log + data:
                self._out_of_memory = True
            self.log = (self.log + data)[-2000:]
            await asyncio.sleep(0)

    async def _why_not_started(self, sandbox: Executor) -> str:
        await asyncio.wait([self.running], timeout=0.5)  # Its last output may be on its way.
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
