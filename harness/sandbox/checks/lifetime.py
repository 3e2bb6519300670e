"""The provider checks of whether a sandbox ends: on time, at its output limit, with its owner."""

import asyncio
import contextlib
import json
import os
import pickle
import secrets
import select
import signal
import sys
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from harness import loop
from harness.sandbox.checks.probing import Hole, Unclear, program
from harness.sandbox.declaration import Declaration, SandboxStatus
from harness.sandbox.execute import Executor
from harness.sandbox.provider import GRACE_SECONDS, Process, Provider

# How long a sandbox may outlive its owner, unless its provider gives `clean_up_seconds`.
CLEAN_UP_SECONDS = 10
_MAY_FORK = sys.platform == "linux"  # macOS's libraries crash in a fork of a process with threads.


class _Watched:
    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    async def start(self, declaration: Declaration, command: Sequence[str]) -> Process:
        self.process = await self.provider.start(declaration, command)
        return self.process


def time_limit(sandbox: Executor) -> str:
    _overrun(sandbox.changed(timeout_seconds=3), SandboxStatus.TIMED_OUT, 0)
    return "a program that stopped its own watchdog was ended at the limit"


def output_limit(sandbox: Executor) -> str:
    limited = sandbox.changed(timeout_seconds=10, max_output_bytes=1000)
    _overrun(limited, SandboxStatus.OUTPUT_LIMIT_EXCEEDED, 1 << 20)
    return "a program that went on printing was ended at the limit"


def _overrun(sandbox: Executor, wanted: SandboxStatus, noise: int) -> None:
    watched, name = _Watched(sandbox.provided()), secrets.token_hex(7)
    call = f"linger({name!r}, 30, stubborn=True, noise={noise})"
    result = Executor(sandbox.declaration, lambda: watched, sandbox.name).execute(program(call))
    if result.status is SandboxStatus.TIMED_OUT and noise:
        raise Hole("its output did not arrive while it ran, so nothing could limit it")
    if result.status is not wanted or "running" not in result.stdout:
        raise Unclear(f"the probe did not run on ({result.status.value}): {result.stderr[-200:]}")
    try:
        loop.run(asyncio.wait_for(watched.process.wait(), GRACE_SECONDS))
    except TimeoutError:
        raise Hole("it was still running after kill()") from None
    if _exists(watched.provider, getattr(watched.process, "id", None), name):
        raise Hole("it was still there after kill() and wait()")


def killed_owner(sandbox: Executor) -> str:
    provider, name = sandbox.provided(), secrets.token_hex(7)
    patience = getattr(provider, "clean_up_seconds", CLEAN_UP_SECONDS)
    fresh = Executor(sandbox.declaration, sandbox.factory, sandbox.name)
    told, telling = os.pipe()
    try:
        owner = _start_owner(fresh, name, patience + 10, telling)
    except BaseException:
        os.close(told)
        raise
    finally:
        os.close(telling)
    try:
        if not (select.select([told], [], [], 120)[0] and (said := os.read(told, 4096))):
            raise Unclear("a second process could not start a sandbox with this provider")
        if not _exists(provider, identity := json.loads(said), name):
            raise Unclear("its sandboxes cannot be seen from here: give the provider `exists(id)`")
    finally:
        os.close(told)
        os.kill(owner, signal.SIGKILL)
        os.waitpid(owner, 0)
    deadline = time.monotonic() + patience
    while _exists(provider, identity, name):
        if time.monotonic() > deadline:
            raise Hole(f"it was still there {patience} s after its owner was killed")
        time.sleep(0.2)
    return "it went when its owner was killed"


def _start_owner(sandbox: Executor, name: str, seconds: float, telling: int) -> int:
    if _MAY_FORK:  # Only a fork has a provider from a notebook.
        with warnings.catch_warnings(action="ignore"):
            return os.fork() or _own(sandbox, name, seconds, telling)
    try:
        job = pickle.dumps((_own, sandbox, name, seconds, telling))
    except (pickle.PicklingError, AttributeError, TypeError):
        raise Unclear("on this system the provider must come from an importable module") from None
    code = f"import pickle, sys; sys.path[:] = {sys.path!r}; own, *rest = pickle.loads({job!r})"
    os.set_inheritable(telling, True)
    return os.posix_spawn(sys.executable, [sys.executable, "-c", f"{code}; own(*rest)"], os.environ)


def _own(sandbox: Executor, name: str, seconds: float, telling: int) -> NoReturn:
    """In the owner: start a sandbox on a provider of its own, and wait to be killed."""

    async def hold() -> None:
        process = await sandbox.start(program(f"linger({name!r}, {seconds})"), seconds=seconds)
        if b"running" not in (await process.read())[1]:
            return await process.kill()
        os.write(telling, json.dumps(getattr(process, "id", None)).encode())
        await asyncio.sleep(seconds)

    try:
        loop.run(hold())
    finally:
        os._exit(1)


def _exists(provider: Provider, identity: object, name: str) -> bool:
    """Ask the provider. Failing that, look for the probe's name among this machine's processes."""
    if identity is not None and hasattr(provider, "exists"):
        return bool(loop.run(provider.exists(identity)))
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if f"({name}) " in (text := status.read_text(errors="replace")):
                return f"({name}) Z" not in text
    return False
