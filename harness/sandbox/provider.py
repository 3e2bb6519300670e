"""The one thing that a provider does: start an isolated process.

Time limits, output limits, the tunnel and the pool are written once, on top of this.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from harness.sandbox.declaration import Declaration

STDOUT, STDERR = 1, 2
# The host ends a process on time. This much later, the process ends itself.
GRACE_SECONDS = 5
Cause = Literal["exited", "out_of_memory", "lost"]


@dataclass(frozen=True)
class Exit:
    """How a process ended. "lost" means that the provider failed, and `detail` says how."""

    code: int | None
    cause: Cause = "exited"
    detail: str = ""


class Process(Protocol):
    async def write(self, data: bytes) -> None:
        """Send to standard input, waiting while it is full. Raises OSError once it is closed."""

    async def read(self) -> tuple[int, bytes]:
        """The next output, as (STDOUT or STDERR, bytes). The bytes are empty at the end."""

    async def wait(self) -> Exit:
        """Return when the process has ended and nothing of it is left."""

    async def kill(self) -> None:
        """End it and remove it. Safe to call twice, and after it has ended."""


class Provider(Protocol):
    """A provider may have more members, for the provider checks: see `checks/optional.py`."""

    async def start(self, declaration: Declaration, command: Sequence[str]) -> Process:
        """Raise SandboxError, with the remedy, rather than start anything weaker than declared.

        Standard input must close when this process dies: that is how the command knows to end.
        """


async def collect(process: Process, limit: int, output: dict[int, bytearray]) -> bool:
    """Read all output into `output`. False as soon as it is over `limit` bytes in all."""
    while True:
        stream, data = await process.read()
        if not data:
            return True
        output[stream] += data[:limit]
        limit -= len(data)
        if limit < 0:
            return False
        await asyncio.sleep(0)
