"""The two ways that the harness can fail. A page that fails is a result, not one of these."""


class ConfigError(ValueError):
    """A setting cannot be used. The message names it and gives the form to use."""


class SandboxError(RuntimeError):
    """No sandbox could be started. The message names the cause and the remedy."""


def require_number(name: str, value: object, low: float, high: float, *, whole: bool) -> None:
    """Refuse a setting outside its range: to an engine, zero often means "unlimited"."""
    kinds = (int,) if whole else (int, float)
    if isinstance(value, bool) or not isinstance(value, kinds) or not low <= value <= high:
        kind = "a whole number" if whole else "a number"
        raise ConfigError(f"{name} must be {kind} from {low:,} to {high:,}, not {value!r:.40}.")
