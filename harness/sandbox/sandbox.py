"""`Sandbox`: a declaration, and running a program under it."""

import asyncio
import base64
import contextlib
import dataclasses
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from harness import loop
from harness.errors import ConfigError, SandboxError
from harness.resources import BROWSER_IMAGE, PACKAGE
from harness.sandbox.declaration import (
    Declaration,
    SandboxBudget,
    SandboxResult,
    SandboxStatus,
    SharedNetwork,
    usual_budget,
)
from harness.sandbox.provider import GRACE_SECONDS, STDERR, STDOUT, Process, Provider, collect

if TYPE_CHECKING:
    from harness.sandbox.checks import Checked

_BUDGET = SandboxBudget()
_BOOT = ["python3", "-u", "-c", (PACKAGE / "guest" / "boot.py").read_text()]


class Sandbox:
    """Declare with `container`, `kubernetes` or `provider`. Nothing starts until it is used."""

    def __init__(
        self, declaration: Declaration, factory: Callable[[], Provider], name: str
    ) -> None:
        self.declaration = declaration
        self.name = name
        self._factory = factory
        self._provider: Provider | None = None
        self._running: set[asyncio.Task[SandboxResult]] = set()

    @classmethod
    def container(
        cls,
        *,
        image: str | None = None,
        docker_path: str | os.PathLike[str] | None = None,
        network: bool | SharedNetwork = False,
        timeout_seconds: float = 45,
        max_output_bytes: int = 32_768,
        budget: SandboxBudget | None = None,
        runtime: str | None = None,
        chromium_sandbox: bool = False,
    ) -> Self:
        """A fresh Docker container for each call, from an image or from a Dockerfile's folder."""
        if (image is None) == (docker_path is None):
            raise ConfigError("Give exactly one of image= and docker_path=.")
        context = None if docker_path is None else Path(docker_path).absolute()

        def docker() -> Provider:
            from harness.sandbox.docker import DockerProvider  # Slow to import.

            return DockerProvider(context)

        declaration = Declaration(
            str(context) if image is None else image,
            network,
            timeout_seconds,
            max_output_bytes,
            usual_budget(runtime, chromium_sandbox) if budget is None else budget,
            runtime=runtime,
            chromium_sandbox=chromium_sandbox,
        )
        return cls(declaration, docker, "docker")

    @classmethod
    def kubernetes(
        cls,
        *,
        image: str = BROWSER_IMAGE,
        namespace: str = "browser-sandbox-lab",
        context: str | None = None,
        timeout_seconds: float = 45,
        max_output_bytes: int = 32_768,
        budget: SandboxBudget | None = None,
        runtime: str | None = None,
        chromium_sandbox: bool = False,
    ) -> Self:
        """A fresh pod for each call. `context` is the kubeconfig's; `runtime` a runtime class."""
        if not re.fullmatch("[a-z0-9][a-z0-9-]{0,62}", str(namespace)):
            raise ConfigError("namespace must be lower-case letters, digits and hyphens.")

        def kubernetes() -> Provider:
            try:
                from harness.sandbox.kubernetes.provider import KubernetesProvider
            except ModuleNotFoundError as error:
                raise SandboxError(
                    f"Kubernetes needs {error.name}. Install the project with its extra: "
                    'pip install ".[kubernetes]" in a clone.'
                ) from None
            return KubernetesProvider(namespace, context)

        declaration = Declaration(
            image,
            False,
            timeout_seconds,
            max_output_bytes,
            usual_budget(runtime, chromium_sandbox) if budget is None else budget,
            runtime=runtime,
            chromium_sandbox=chromium_sandbox,
        )
        return cls(declaration, kubernetes, "kubernetes")

    @classmethod
    def provider(
        cls,
        factory: Callable[[], Provider],
        *,
        name: str,
        image: str = BROWSER_IMAGE,
        network: bool | SharedNetwork = False,
        timeout_seconds: float = 45,
        max_output_bytes: int = 32_768,
        budget: SandboxBudget = _BUDGET,
    ) -> Self:
        """A sandbox on a provider of your own. `factory` is called once, at first use."""
        if not callable(factory):
            raise ConfigError("factory must be a function or class that returns a provider.")
        declaration = Declaration(image, network, timeout_seconds, max_output_bytes, budget)
        return cls(declaration, factory, name)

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

    def check(self, only: Iterable[str] = ()) -> "list[Checked]":
        """Put the provider through the provider checks, or through those named in `only`."""
        from harness.sandbox.checks import run_checks

        return list(run_checks(self, only))

    def _with(self, **changes: Any) -> "Sandbox":
        """The same provider, under another declaration."""
        declaration = dataclasses.replace(self.declaration, **changes)
        return Sandbox(declaration, self._provided, self.name)

    def _provided(self) -> Provider:
        if self._provider is None:
            self._provider = self._factory()
        return self._provider

    async def _start(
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
        sent = json.dumps(job).encode()
        process = await start_safely(self._provided(), declaration, _BOOT)
        try:
            with contextlib.suppress(OSError):  # It ended at once, and its output will say why.
                await asyncio.wait_for(process.write(b"%010d%s" % (len(sent), sent)), 30)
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
            process = await self._start(code, seconds=self.declaration.timeout_seconds)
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
            starved = ended.cause == "out_of_memory"
            status = SandboxStatus.OUT_OF_MEMORY if starved else SandboxStatus.FAILED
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
