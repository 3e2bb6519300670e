"""Vouching for cookies. One goes to an inspected host only if a server set it.

The browser keeps the cookies, and decides which a request gets and in what order. But a page can
write a cookie too, so the gateway remembers what the servers set, and drops the rest.
"""

import collections
import re
from typing import TypeVar

from harness.policy.allowlist import is_public_suffix

K = TypeVar("K")
V = TypeVar("V")

MAX_DOMAINS = 1000
MAX_NAMES = 1000  # For each domain. Chromium keeps 180 cookies.
MAX_VALUES = 256  # For each name. A request that is on its way may carry an earlier value.
MAX_REPEATS = 4  # One cookie may be set for several paths. More would be a message.


def deletes(set_cookie: bytes) -> bool:
    """The last Max-Age decides. Without one, servers delete by a date at the start of time."""
    if ages := re.findall(rb"(?i);\s*max-age\s*=\s*(-?\d+)\s*(?=;|$)", set_cookie):
        return ages[-1].startswith(b"-") or not ages[-1].strip(b"0")
    return bool(re.search(rb"(?i);\s*expires\s*=[^;]*(\b19\d\d|-70)\b", set_cookie))


class VouchedCookies:
    def __init__(self) -> None:
        # By domain and name, the hashes of the pairs. A leading dot takes in subdomains.
        self._seen: dict[str, dict[int, dict[int, None]]] = {}

    def note_header(self, host: str, set_cookie: bytes) -> None:
        pair, *rest = set_cookie.split(b";")
        given = {k.strip().lower(): v.strip() for k, _, v in (p.partition(b"=") for p in rest)}
        domain = given.get(b"domain", b"").decode("latin-1").lower().lstrip(".")
        if deletes(set_cookie):
            return
        if not domain or (domain == host and is_public_suffix(domain)):
            self.add(host, pair)
        elif f".{host}".endswith(f".{domain}") and not is_public_suffix(domain):
            self.add(f".{domain}", pair)

    def add(self, domain: str, pair: bytes) -> None:
        name, value = _split(pair)
        names = _touch(self._seen, domain, {}, MAX_DOMAINS)
        _touch(_touch(names, hash(name), {}, MAX_NAMES), hash(value), None, MAX_VALUES)

    def vouched(self, host: str, offered: bytes) -> tuple[bytes, bool]:
        """What may go of the browser's Cookie header, and whether anything was dropped."""
        labels = host.split(".")
        domains = [host, *("." + ".".join(labels[at:]) for at in range(len(labels)))]
        known = [self._seen[domain] for domain in domains if domain in self._seen]
        pairs = [_split(pair) for pair in offered.split(b";") if pair.strip()]
        kept, repeats = [], collections.Counter[tuple[bytes, bytes]]()
        for name, value in pairs:
            repeats[name, value] += 1
            was_set = any(hash(value) in names.get(hash(name), ()) for names in known)
            if was_set and repeats[name, value] <= MAX_REPEATS:
                kept.append(name + b"=" + value if name else value)
        return b"; ".join(kept), len(kept) < len(pairs)


def _split(pair: bytes) -> tuple[bytes, bytes]:
    """With no equals sign, it is a value with no name."""
    name, equals, value = pair.partition(b"=")
    return (name.strip(), value.strip()) if equals else (b"", name.strip())


def _touch(table: dict[K, V], key: K, new: V, most: int) -> V:
    """The key's value, which is now the latest. The oldest makes room."""
    table[key] = value = table.pop(key, new)
    if len(table) > most:
        del table[next(iter(table))]
    return value
