"""What a model is told of its limits, so that it need not guess. Names only, and never many."""

from collections.abc import Iterable

from harness.agent.known_urls import KnownUrls
from harness.policy.allowlist import Allowlist
from harness.policy.requests import RequestRules
from harness.text import printable

MAX_LIST_CHARS = 600


def about_urls(allowlist: Allowlist | None, known: KnownUrls | None) -> str:
    sentences = []
    if allowlist is not None:
        hosts = list(allowlist.entries)
        if allowlist.any_public == "pages":
            hosts.insert(0, "any public host")
        sentences.append(f"Approved hosts: {_listed(hosts)}.")
    if known is not None:
        sentences.append(
            "Open only a URL that the user gave or that was a link in a result (ask for links), "
            "exactly as it was written."
        )
        if known.start:
            sentences.append(f"You may start at: {_listed(known.start)}")
    return " ".join(sentences)


def about_writes(rules: RequestRules) -> str:
    sentences = []
    if rules.writes == "deny":
        sentences.append(
            "A request that would change something, such as a posted form, is refused unless the "
            "operator has permitted it."
        )
    if rules.can_ask:
        which = "A request that would change something" if rules.writes == "ask" else "A request"
        sentences.append(f"{which} may wait for a person's approval, which you cannot give.")
    if sentences:
        sentences.append("If one is refused, tell the user, and do not try another way.")
    return " ".join(sentences)


def about_logins(names: Iterable[str]) -> str:
    return f"Saved logins: {_listed(list(names))}."


def _listed(items: list[str]) -> str:
    """As many items as fit. None is cut, since a part of a name would be another name."""
    shown, room = [], MAX_LIST_CHARS
    for item in map(printable, items):
        if len(item) <= room:
            shown.append(item)
            room -= len(item) + 2
    if more := len(items) - len(shown):
        shown.append(f"{more:,} more that are not listed here")
    return ", ".join(shown) or "none"
