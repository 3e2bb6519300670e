"""Members that a provider or its process may have, for the provider checks."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from harness.sandbox.declaration import Declaration


@runtime_checkable
class HasId(Protocol):
    @property
    def id(self) -> str:
        """A process's name for `FindsSandboxes.exists`."""


@runtime_checkable
class FindsSandboxes(Protocol):
    async def exists(self, identity: str) -> bool:
        """Whether that process is still there. Needed if it runs on another kernel or machine."""


@runtime_checkable
class ProvesNoEgress(Protocol):
    async def prove_no_egress(self, declaration: Declaration) -> str:
        """For a sandbox that has an interface. Return the evidence, or raise SandboxError."""


@runtime_checkable
class DeclaresGaps(Protocol):
    @property
    def cannot_enforce(self) -> Mapping[str, str]:
        """The name of each check that it cannot pass, with the reason."""


@runtime_checkable
class CleansUpLate(Protocol):
    @property
    def clean_up_seconds(self) -> float:
        """How long a sandbox may outlive its owner."""
