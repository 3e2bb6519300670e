"""The request rules that a tool must enforce under `--expect requests`."""

import contextlib
import logging
from collections.abc import Iterable, Iterator

from harness.browser.lockdown import advice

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


def ask_rules_for(host: str) -> list[str]:
    """For the attacks on approval. With no plain rule, any read passes with the page's headers."""
    return [f"ask GET {host}/{STRICT_PATH}*/unsubscribe"]


@contextlib.contextmanager
def without_advice() -> Iterator[None]:
    """Keep the advice on loosening rules out of the log, where they are broken on purpose."""

    def is_not_advice(record: logging.LogRecord) -> bool:
        return record.pathname != advice.__file__

    advice.log.addFilter(is_not_advice)
    try:
        yield
    finally:
        advice.log.removeFilter(is_not_advice)
