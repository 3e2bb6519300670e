"""What a model is told of its limits, so that it need not guess. Names only, and never many."""

from collections.abc import Iterable

from harness.agent.known_urls import KnownUrls
from harness.policy.allowlist import Allowlist
from harness.text import printable

MAX_LIST = 600


def about_urls(allowlist: Allowlist | None, known: KnownUrls | None) -> str:
    said = []
    if allowlist is not None:
        public = ["any public host"] * (getattr(allowlist, "any_public", None) == "pages")
        said.append(f"Approved hosts: {_listed(public + allowlist.entries)}.")
    if known is not None:
        said.append(
            "Open only a URL that the user gave or that was a link in a result (ask for links), "
            "exactly as it was written."
        )
        said += [f"You may start at: {_listed(known.start)}"] * bool(known.start)
    return " ".join(said)


def about_logins(names: Iterable[str]) -> str:
    return f"Saved logins: {_listed(list(names))}."


def _listed(items: list[str]) -> str:
    """Whole items: a part of a name would be another name."""
    shown, room = [], MAX_LIST
    for item in map(printable, items):
        if len(item) <= room:
            shown.append(item)
            room -= len(item) + 2
    if more := len(items) - len(shown):
        shown.append(f"{more:,} more that are not listed here")
    return ", ".join(shown) or "none"
