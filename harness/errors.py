"""The two ways that the harness can fail, and the way that a call does."""


class ConfigError(ValueError):
    """A setting cannot be used. The message names it and gives the form to use."""


class SandboxError(RuntimeError):
    """No sandbox could be started. The message names the cause and the remedy."""


class Refusal(Exception):
    """Why a call has no page. The caller never sees it raised: it becomes the result."""

    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code, self.reason = code, reason


def require_number(name: str, value: object, low: float, high: float, *, whole: bool) -> None:
    """Refuse a setting outside its range: to an engine, zero often means "unlimited"."""
    kinds = (int,) if whole else (int, float)
    if isinstance(value, bool) or not isinstance(value, kinds) or not low <= value <= high:
        kind = "a whole number" if whole else "a number"
        raise ConfigError(f"{name} must be {kind} from {low:,} to {high:,}, not {value!r:.40}.")
