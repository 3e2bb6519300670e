"""A cookie goes to an inspected host only if a server set it, since a page can write anything."""

import re

from harness.gateway.record import Record

MAX_COOKIES = 300
MAX_COOKIE = 4096


def remember(record: Record, host: str, header: bytes) -> None:
    """Keep the latest value for a domain, a name and a path. A leading dot takes in subdomains."""
    pair, *rest = header.split(b";")
    name, equals, value = (part.strip() for part in pair.partition(b"="))
    given = {k.strip().lower(): v.strip() for k, _, v in (part.partition(b"=") for part in rest)}
    domain = "." + given.get(b"domain", b"").decode("latin-1").lower().lstrip(".")
    if len(header) <= 2 * MAX_COOKIE and (domain == "." or f".{host}".endswith(domain)):
        key = (host if domain == "." else domain, name, given.get(b"path", b""))
        record.cookies.pop(key, None)
        record.cookies[key] = name + equals + value
        if len(record.cookies) > MAX_COOKIES:
            del record.cookies[next(iter(record.cookies))]


def vouched(record: Record, host: str, offered: bytes) -> bytes:
    """Those that the browser offers, in our order. It still applies paths, expiry and SameSite."""
    pairs = set(re.split(rb"; ?", offered))
    kept = [
        pair
        for (domain, _, _), pair in sorted(record.cookies.items(), key=lambda c: -len(c[0][2]))
        if (f".{host}".endswith(domain) if domain[0] == "." else host == domain) and pair in pairs
    ]
    return b"; ".join(dict.fromkeys(kept))
