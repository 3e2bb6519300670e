"""Proof that a pod cannot call out. Many clusters accept a NetworkPolicy and enforce nothing.

A control must reach a witness, and a pod labelled like any sandbox must not.
"""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from harness.resources import PACKAGE
from harness.sandbox.kubernetes.pod import Pod
from harness.sandbox.kubernetes.spec import Role
from harness.sandbox.kubernetes.verdicts import judge
from harness.sandbox.provider import STDOUT

WAIT_SECONDS = 15  # A new pod's rules may take a moment to arrive.
_PROGRAM = (PACKAGE / "guest" / "pod" / "witness.py").read_text()


async def prove_closed(start: Callable[[Role], Awaitable[Pod]]) -> None:
    """`start` gives a running pod with that role."""
    started = await asyncio.gather(
        start("witness"), start("control"), start("sandbox"), return_exceptions=True
    )
    pods = [pod for pod in started if isinstance(pod, Pod)]
    try:
        for failure in started:
            if isinstance(failure, BaseException):
                raise failure
        heard = await _listen(*pods)
    finally:
        await asyncio.gather(*(pod.kill() for pod in pods))
    judge(heard)


async def _listen(witness: Pod, control: Pod, probe: Pod) -> str:
    """All that the witness heard. The control goes before and after the probe."""
    address, heard = witness.state["status"]["podIP"], ""
    for pod, call in ((witness, "listen"), (control, "knock"), (probe, "knock")):
        await pod.run(["python3", "-c", f"{_PROGRAM}\n{call}({address!r})"])

    async def read_output(pod: Pod) -> str:
        stream, data = await pod.read()
        if stream != STDOUT or not data:
            raise EOFError
        return data.decode(errors="replace")

    async def knock(pod: Pod, word: str) -> None:
        await pod.write(f"{word}\n".encode())
        while "\n" not in await read_output(pod):
            pass

    async def until_heard(word: str) -> None:
        nonlocal heard
        while f"tcp {word}" not in heard or f"udp {word}" not in heard:
            await knock(control, word)
            with contextlib.suppress(TimeoutError):
                while True:
                    heard += await asyncio.wait_for(read_output(witness), 0.2)

    with contextlib.suppress(OSError, EOFError):  # A timeout too. Then "after" was never heard.
        async with asyncio.timeout(WAIT_SECONDS):
            await until_heard("before")
        async with asyncio.timeout(WAIT_SECONDS):
            await knock(probe, "probe")
            await until_heard("after")
    return heard
