"""The only code that connects anywhere on a page's behalf."""

from harness.gateway.gateway import Gateway, Upstream

__all__ = ["Gateway", "Upstream"]
