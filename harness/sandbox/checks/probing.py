"""What the provider checks share."""

from harness.resources import PACKAGE

_PROBES = (PACKAGE / "guest" / "probes.py").read_text()


class Hole(Exception):
    """A probe got through."""


class Unclear(Exception):
    """A probe showed nothing either way."""


def program(call: str) -> str:
    """Source that calls one function of `harness.guest.probes`."""
    return f"{_PROBES}\n{call}"
