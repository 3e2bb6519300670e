"""Give an AI agent a browser safely. The names here are the stable interface."""

from harness.browser import Browser
from harness.errors import ConfigError, SandboxError
from harness.policy.allowlist import Allowlist
from harness.resources import BROWSER_IMAGE
from harness.sandbox.declaration import SandboxBudget, SandboxStatus
from harness.sandbox.sandbox import Sandbox

__all__ = [
    "BROWSER_IMAGE",
    "Allowlist",
    "Browser",
    "ConfigError",
    "Sandbox",
    "SandboxBudget",
    "SandboxError",
    "SandboxStatus",
]
