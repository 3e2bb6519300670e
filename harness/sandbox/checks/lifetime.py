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
from harness.sandbox.checks.optional import CleansUpLate, FindsSandboxes, HasId
from harness.sandbox.checks.probing import CheckFailed, Inconclusive, program
from harness.sandbox.declaration import Declaration, SandboxStatus
from harness.sandbox.execute import Executor
from harness.sandbox.provider import GRACE_SECONDS, Process, Provider

# How long a sandbox may outlive its owner, unless its provider gives `clean_up_seconds`.
CLEAN_UP_SECONDS = 10
_MAY_FORK = sys.platform == "linux"  # macOS's libraries crash in a fork of a process with threads.


class _Recorder:
    """A provider that remembers the process which it started."""

    def __init__(self, provider: Provider) -> None:
        self.provider = provider

    async def start(self, declaration: Declaration, command: Sequence[str]) -> Process:
        self.process = await self.provider.start(declaration, command)
        return self.process


def time_limit(sandbox: Executor) -> str:
    try:
        _exceed_limit(sandbox.changed(timeout_seconds=3), SandboxStatus.TIMED_OUT, 0)
    except Inconclusive:  # On a busy machine, the probe may take that long to start.
        _exceed_limit(sandbox.changed(timeout_seconds=12), SandboxStatus.TIMED_OUT, 0)
    return "a program that stopped its own watchdog was ended at the limit"


def output_limit(sandbox: Executor) -> str:
    limited = sandbox.changed(timeout_seconds=10, max_output_bytes=1000)
    _exceed_limit(limited, SandboxStatus.OUTPUT_LIMIT_EXCEEDED, 1 << 20)
    return "a program that went on printing was ended at the limit"


def _exceed_limit(sandbox: Executor, expected: SandboxStatus, output_bytes: int) -> None:
    recorder, name = _Recorder(sandbox.provided()), secrets.token_hex(7)
    call = f"linger({name!r}, 30, stop_watchdog=True, output_bytes={output_bytes})"
    result = Executor(sandbox.declaration, lambda: recorder, sandbox.name).execute(program(call))
    if result.status is SandboxStatus.TIMED_OUT and output_bytes:
        raise CheckFailed("its output did not arrive while it ran, so nothing could limit it")
    if result.status is not expected or "running" not in result.stdout:
        raise Inconclusive(
            f"the probe did not run on ({result.status.value}): {result.stderr[-200:]}"
        )
    try:
        loop.run(asyncio.wait_for(recorder.process.wait(), GRACE_SECONDS))
    except TimeoutError:
        raise CheckFailed("it was still running after kill()") from None
    if _exists(recorder.provider, _id_of(recorder.process), name):
        raise CheckFailed("it was still there after kill() and wait()")


def killed_owner(sandbox: Executor) -> str:
    provider, name = sandbox.provided(), secrets.token_hex(7)
    allowed_seconds = (
        provider.clean_up_seconds if isinstance(provider, CleansUpLate) else CLEAN_UP_SECONDS
    )
    fresh = Executor(sandbox.declaration, sandbox.factory, sandbox.name)
    read_end, write_end = os.pipe()
    try:
        owner = _start_owner(fresh, name, allowed_seconds + 10, write_end)
    except BaseException:
        os.close(read_end)
        raise
    finally:
        os.close(write_end)
    try:
        if not (select.select([read_end], [], [], 120)[0] and (reply := os.read(read_end, 4096))):
            raise Inconclusive("a second process could not start a sandbox with this provider")
        if not _exists(provider, identity := json.loads(reply), name):
            raise Inconclusive(
                "its sandboxes cannot be seen from here: give the provider `exists(id)`"
            )
    finally:
        os.close(read_end)
        os.kill(owner, signal.SIGKILL)
        os.waitpid(owner, 0)
    deadline = time.monotonic() + allowed_seconds
    while _exists(provider, identity, name):
        if time.monotonic() > deadline:
            raise CheckFailed(f"it was still there {allowed_seconds} s after its owner was killed")
        time.sleep(0.2)
    return "it went when its owner was killed"


def _start_owner(sandbox: Executor, name: str, seconds: float, write_end: int) -> int:
    if _MAY_FORK:  # A provider that was defined in a notebook cannot be imported, only forked.
        with warnings.catch_warnings(action="ignore"):
            pid = os.fork()
            if pid == 0:
                _run_owner(sandbox, name, seconds, write_end)
        return pid
    try:
        job = pickle.dumps((_run_owner, sandbox, name, seconds, write_end))
    except (pickle.PicklingError, AttributeError, TypeError):
        raise Inconclusive(
            "on this system the provider must come from an importable module"
        ) from None
    code = f"import pickle, sys; sys.path[:] = {sys.path!r}; run, *rest = pickle.loads({job!r})"
    os.set_inheritable(write_end, True)
    return os.posix_spawn(sys.executable, [sys.executable, "-c", f"{code}; run(*rest)"], os.environ)


def _run_owner(sandbox: Executor, name: str, seconds: float, write_end: int) -> NoReturn:
    """In the owner: start a sandbox on a provider of its own, and wait to be killed."""

    async def start_and_wait() -> None:
        process = await sandbox.start(program(f"linger({name!r}, {seconds})"), seconds=seconds)
        if b"running" not in (await process.read())[1]:
            return await process.kill()
        os.write(write_end, json.dumps(_id_of(process)).encode())
        await asyncio.sleep(seconds)

    try:
        loop.run(start_and_wait())
    finally:
        os._exit(1)


def _id_of(process: Process) -> str | None:
    return process.id if isinstance(process, HasId) else None


def _exists(provider: Provider, identity: str | None, name: str) -> bool:
    """Ask the provider. Failing that, look for the probe's name among this machine's processes."""
    if identity is not None and isinstance(provider, FindsSandboxes):
        return bool(loop.run(provider.exists(identity)))
    for status in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if f"({name}) " in (text := status.read_text(errors="replace")):
                return f"({name}) Z" not in text
    return False
