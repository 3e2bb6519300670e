"""Give an AI agent a browser safely. The names here are the stable interface."""

from harness.browser import Browser
from harness.errors import ConfigError, SandboxError
from harness.gateway import Upstream
from harness.policy.allowlist import Allowlist, Decision
from harness.resources import BROWSER_IMAGE
from harness.sandbox.declaration import Declaration, SandboxBudget, SandboxResult, SandboxStatus
from harness.sandbox.provider import Exit, Process, Provider
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.pipes import Pipe

__all__ = [
    "BROWSER_IMAGE",
    "Allowlist",
    "Browser",
    "ConfigError",
    "Decision",
    "Declaration",
    "Exit",
    "Pipe",
    "Process",
    "Provider",
    "Sandbox",
    "SandboxBudget",
    "SandboxError",
    "SandboxResult",
    "SandboxStatus",
    "Upstream",
]
