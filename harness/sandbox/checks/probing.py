"""What the provider checks share."""

from harness.resources import PACKAGE

_PROBES = (PACKAGE / "guest" / "probes.py").read_text()


class CheckFailed(Exception):
    """A probe got through."""


class Inconclusive(Exception):
    """A probe showed nothing either way."""


def program(call: str) -> str:
    """Source that calls one function of `harness.guest.probes`."""
    return f"{_PROBES}\n{call}"
