"""Running a program under a declaration, on a provider."""

import asyncio
import base64
import contextlib
import dataclasses
import json
from collections.abc import Callable, Mapping
from typing import Any, Self

from harness import loop
from harness.errors import ConfigError, SandboxError
from harness.resources import PACKAGE
from harness.sandbox.declaration import Declaration, SandboxResult, SandboxStatus, SharedNetwork
from harness.sandbox.provider import GRACE_SECONDS, STDERR, STDOUT, Process, Provider, collect

_BOOT = ["python3", "-u", "-c", (PACKAGE / "guest" / "boot.py").read_text()]
OUT_OF_MEMORY_MARK = b"\0out of memory\0"  # boot.py writes this to standard error.


class Executor:
    def __init__(
        self, declaration: Declaration, factory: Callable[[], Provider], name: str
    ) -> None:
        self.declaration = declaration
        self.name = name
        self.factory = factory
        self._provider: Provider | None = None
        self._running: set[asyncio.Task[SandboxResult]] = set()

    def __repr__(self) -> str:
        return f"Sandbox({self.name!r}, {self.declaration})"

    def execute(self, code: str) -> SandboxResult:
        """Run Python source in a fresh sandbox. Raises SandboxError if there can be none."""
        return loop.run(self._execute(code))

    async def aexecute(self, code: str) -> SandboxResult:
        return await loop.arun(self._execute(code))

    def cancel(self) -> None:
        """End the calls now running, from any thread. Each returns the status CANCELLED."""
        for task in tuple(self._running):
            task.get_loop().call_soon_threadsafe(task.cancel)

    def changed(self, **changes: Any) -> Self:
        """The same provider, under another declaration."""
        declaration = dataclasses.replace(self.declaration, **changes)
        return type(self)(declaration, self.provided, self.name)

    def provided(self) -> Provider:
        """The provider, which is made at first use."""
        if self._provider is None:
            self._provider = self.factory()
        return self._provider

    async def start(
        self,
        code: str,
        *,
        seconds: float,
        files: Mapping[str, bytes] | None = None,
        keep_stdin: bool = False,
    ) -> Process:
        """Start a program that may live for `seconds`. The caller must kill it."""
        declaration = dataclasses.replace(self.declaration, timeout_seconds=seconds)
        network = declaration.network
        shared = network if isinstance(network, SharedNetwork) else SharedNetwork("")
        job = {
            "code": code,
            "seconds": seconds + GRACE_SECONDS,
            "keep_stdin": keep_stdin,
            "environment": dict(shared.environment),
            "files": {
                path: base64.b64encode(content).decode()
                for path, content in {**shared.files, **(files or {})}.items()
            },
        }
        message = json.dumps(job).encode()
        process = await start_safely(self.provided(), declaration, _BOOT)
        try:
            with contextlib.suppress(OSError):  # It ended at once, and its output will say why.
                async with asyncio.timeout(30):  # On Python 3.11, `wait_for` can swallow a cancel.
                    await process.write(b"%010d%s" % (len(message), message))
        except BaseException:
            await destroy(process)
            raise
        return process

    async def _execute(self, code: str) -> SandboxResult:
        if not isinstance(code, str):
            raise ConfigError("execute takes Python source as a string.")
        output = {STDOUT: bytearray(), STDERR: bytearray()}

        def result(status: SandboxStatus, exit_code: int | None = None) -> SandboxResult:
            errors = "ignore" if status is SandboxStatus.OUTPUT_LIMIT_EXCEEDED else "replace"
            out, err = (output[stream].decode(errors=errors) for stream in (STDOUT, STDERR))
            return SandboxResult(status, out, err, exit_code)

        async def attempt() -> SandboxResult:
            process = await self.start(code, seconds=self.declaration.timeout_seconds)
            try:
                async with asyncio.timeout(self.declaration.timeout_seconds):
                    if not await collect(process, self.declaration.max_output_bytes, output):
                        return result(SandboxStatus.OUTPUT_LIMIT_EXCEEDED)
                    ended = await process.wait()
            except TimeoutError:
                return result(SandboxStatus.TIMED_OUT)
            finally:
                await destroy(process)
            if ended.cause == "lost":
                raise SandboxError(ended.detail)
            if ended.code == 0:
                return result(SandboxStatus.SUCCEEDED, 0)
            out_of_memory = ended.cause == "out_of_memory" or OUT_OF_MEMORY_MARK in output[STDERR]
            output[STDERR] = output[STDERR].replace(OUT_OF_MEMORY_MARK, b"")
            status = SandboxStatus.OUT_OF_MEMORY if out_of_memory else SandboxStatus.FAILED
            return result(status, ended.code)

        task = loop.spawn(attempt())
        self._running.add(task)
        try:
            await asyncio.wait([task])
            return result(SandboxStatus.CANCELLED) if task.cancelled() else task.result()
        finally:
            self._running.discard(task)
            task.cancel()


async def start_safely(provider: Provider, declaration: Declaration, command: list[str]) -> Process:
    """A start cannot be interrupted halfway, so a cancelled one is finished and then undone."""
    starting = loop.spawn(provider.start(declaration, command))

    async def undo() -> None:
        await (await starting).kill()

    try:
        return await asyncio.shield(starting)
    except asyncio.CancelledError:
        await asyncio.wait([loop.spawn(undo())], timeout=GRACE_SECONDS)
        raise


async def destroy(process: Process) -> None:
    """Kill a process, even if the caller is cancelled meanwhile."""
    await asyncio.shield(loop.spawn(process.kill()))
