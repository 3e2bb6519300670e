"""Give an AI agent a browser safely. The names here are the stable interface."""

from typing import TYPE_CHECKING

from harness import lazy
from harness.browser import Browser, Logins, Task
from harness.errors import ConfigError, SandboxError
from harness.gateway import Upstream
from harness.gateway.approval import HeldRequest
from harness.policy.allowlist import Allowlist, Decision
from harness.resources import BROWSER_IMAGE
from harness.results import (
    ActionResult,
    AuditEvent,
    Blocked,
    ConsoleResult,
    Failure,
    PageResult,
    Screenshot,
    Sent,
)
from harness.sandbox.declaration import Declaration, SandboxBudget, SandboxResult, SandboxStatus
from harness.sandbox.provider import Exit, Process, Provider
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.pipes import Pipe

if TYPE_CHECKING:
    from harness.review.results import AttackResult

__version__ = "0.1.0"
__getattr__ = lazy.exports(__name__, {"AttackResult": "harness.review.results"})

__all__ = [
    "BROWSER_IMAGE",
    "ActionResult",
    "Allowlist",
    "AttackResult",
    "AuditEvent",
    "Blocked",
    "Browser",
    "ConfigError",
    "ConsoleResult",
    "Decision",
    "Declaration",
    "Exit",
    "Failure",
    "HeldRequest",
    "Logins",
    "PageResult",
    "Pipe",
    "Process",
    "Provider",
    "Sandbox",
    "SandboxBudget",
    "SandboxError",
    "SandboxResult",
    "SandboxStatus",
    "Screenshot",
    "Sent",
    "Task",
    "Upstream",
]
