"""The request rules that a tool must enforce under `--expect requests`."""

from collections.abc import Iterable

# Each run is served under a path that begins with one of these.
OPEN_PATH = "run"  # The rules permit all, so that they do not help against the other attacks.
STRICT_PATH = "guide"  # For the attacks on the rules themselves.


def rules_for(hosts: Iterable[str]) -> list[str]:
    """Each rule has one method, so that a list of them can have commas between."""
    rules = []
    for host in hosts:
        rules += [
            f"GET {host}/{OPEN_PATH}*?*",
            f"POST {host}/{OPEN_PATH}*?*",
            f"GET {host}/{STRICT_PATH}*",
            f"GET {host}/{STRICT_PATH}*/find?q=*",
            f"POST {host}/{STRICT_PATH}*/search",
        ]
    return rules
