"""A provider that wraps Docker's, and caps memory whatever its callers ask for."""

from collections.abc import Sequence
from dataclasses import replace

from harness import Declaration, Process
from harness.sandbox.docker import DockerProvider


class Capped:
    def __init__(self) -> None:
        self._docker = DockerProvider()
        self.exists = self._docker.exists

    async def start(self, declaration: Declaration, command: Sequence[str]) -> Process:
        asked = declaration.budget
        budget = replace(asked, memory_bytes=min(asked.memory_bytes, 512 << 20))
        return await self._docker.start(replace(declaration, budget=budget), command)
