"""What a sandbox is allowed, and what came of running something in it."""

import enum
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.errors import ConfigError, require_number


@dataclass(frozen=True)
class SandboxBudget:
    """`pids` counts threads. Scratch space is in memory, and counts against `memory_bytes` too."""

    cpu: float = 1.0
    memory_bytes: int = 1 << 30
    pids: int = 128
    scratch_bytes: int = 256 << 20

    def __post_init__(self) -> None:
        require_number("cpu", self.cpu, 0.01, 1024, whole=False)
        require_number("memory_bytes", self.memory_bytes, 16 << 20, 1 << 42, whole=True)
        require_number("pids", self.pids, 8, 1 << 22, whole=True)
        require_number("scratch_bytes", self.scratch_bytes, 1 << 20, 1 << 42, whole=True)


def usual_budget(runtime: str | None, chromium_sandbox: bool) -> SandboxBudget:
    """gVisor's kernel has threads of its own, and dies without a word if it runs out of them."""
    if re.search("runsc|gvisor", str(runtime)):
        return SandboxBudget(pids=512)
    return SandboxBudget(pids=256) if chromium_sandbox else SandboxBudget()


@dataclass(frozen=True)
class SharedNetwork:
    """Another container's network, with the files and variables needed to trust its CA."""

    container: str = field(repr=False)
    files: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class Declaration:
    """All that a provider is told. It must enforce each part, or refuse to start."""

    image: str
    network: bool | SharedNetwork = False
    timeout_seconds: float = 45
    max_output_bytes: int = 32_768
    budget: SandboxBudget = field(default_factory=SandboxBudget)
    scratch_executable: bool = False  # For a project whose packages bring programs of their own.
    runtime: str | None = None  # A Docker runtime, or a Kubernetes runtime class.
    chromium_sandbox: bool = False
    hosts_file: bool = True  # False if it looks up no name, not even localhost.

    def __post_init__(self) -> None:
        if not isinstance(self.image, str) or not self.image.strip():
            raise ConfigError("image must be the name of an image, such as BROWSER_IMAGE.")
        if not isinstance(self.network, bool | SharedNetwork):
            raise ConfigError("network must be False, True or a lab's `network`.")
        if not isinstance(self.budget, SandboxBudget):
            raise ConfigError("budget must be a SandboxBudget.")
        if self.runtime is not None and not re.fullmatch(r"\w[\w.-]*", str(self.runtime)):
            raise ConfigError('runtime must be the name of one, such as "runsc".')
        if not isinstance(self.chromium_sandbox, bool):
            raise ConfigError("chromium_sandbox must be True or False.")
        require_number("timeout_seconds", self.timeout_seconds, 0.01, 172_800, whole=False)
        require_number("max_output_bytes", self.max_output_bytes, 1, 1 << 30, whole=True)


class SandboxStatus(enum.Enum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    OUTPUT_LIMIT_EXCEEDED = "output_limit_exceeded"
    OUT_OF_MEMORY = "out_of_memory"
    CANCELLED = "cancelled"

    def __repr__(self) -> str:
        return str(self)


@dataclass(frozen=True)
class SandboxResult:
    """`exit_code` is None when the harness ended the program."""

    status: SandboxStatus
    stdout: str
    stderr: str
    exit_code: int | None
