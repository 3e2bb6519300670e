"""Request rules: `METHOD[,METHOD] HOST[:PORT]/PATH[?QUERY]`.

Invariants:
- Rules only permit. A host that one names gets nothing else, on any port.
- A path and a query are matched as they are spelled, and that spelling is what is sent on.
- A path that servers read in more than one way matches nothing.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import unquote

from harness.errors import ConfigError, Refusal
from harness.policy.allowlist import strings
from harness.policy.urls import (
    DEFAULT_PORTS,
    MAX_URL_LENGTH,
    UrlError,
    as_address,
    parse_host,
    parse_url,
)

WITH_BODY = ("POST", "PUT", "PATCH", "DELETE")
METHODS = ("GET", "HEAD", *WITH_BODY, "OPTIONS", "WEBSOCKET")
OTHER = "OTHER"  # What any other method is called in a result: its name is the page's own text.
_RULE = re.compile(
    r"(?P<methods>[^\s,]+(?:\s*,\s*[^\s,]+)*)\s+(?P<host>\[[^\]]*\]|[^\s:/?]*)"
    r"(?::(?P<port>[^\s/?]*))?(?P<target>\S*)"
)
_STAR = "x0star0x"  # Stands for * while the URL parser reads a host.
# In a decoded segment: what some server takes for a separator, an end or a further escape.
_UNCLEAR = re.compile(r"[/\\;?#\x00-\x1f\x7f]|%[0-9a-f]{2}|%u|\A[.\s]+\Z", re.I)
_OVERRIDE = re.compile(r"(?:\A|[&;])[\s+]*[_.]method[\s+]*[=\[]", re.I)


def fits(pattern: str, text: str) -> bool:
    """`*` is any run of characters. Nothing is tried twice, so no text makes this slow."""
    first, *rest = pattern.split("*")
    if not rest or not text.startswith(first):
        return text == pattern
    at = len(first)
    for piece in rest[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text[at:].endswith(rest[-1])


def has_one_reading(path: str) -> bool:
    if not path.startswith("/") or "//" in path or re.search("%(?![0-9a-fA-F]{2})", path):
        return False
    try:
        segments = [unquote(segment, errors="strict") for segment in path.split("/")]
    except UnicodeError:  # An overlong dot or slash is not UTF-8.
        return False
    return not any(_UNCLEAR.search(unicodedata.normalize("NFKC", part)) for part in segments)


@dataclass(frozen=True)
class Rule:
    methods: frozenset[str]
    host: str
    ports: frozenset[int] | None  # None is any.
    path: str
    query: str | None  # None is no query at all.

    def reaches(self, host: str, port: int) -> bool:
        return fits(self.host, host) and (self.ports is None or port in self.ports)

    def permits(self, method: str, host: str, port: int, target: str) -> bool:
        path, mark, query = target.partition("?")
        return (
            method in self.methods
            and self.reaches(host, port)
            and fits(self.path, path)
            and (not mark if self.query is None else fits(self.query, query))
        )


def parse_rule(typed: str) -> Rule:
    def refuse(problem: str) -> ConfigError:
        return ConfigError(f"The request rule {typed!r:.100} {problem}.")

    if re.match(r"[^/]*(//[^/]*)?@", typed):
        raise ConfigError("A request rule holds a user name or password; give the host alone.")
    if not (parts := _RULE.fullmatch(typed.strip())):
        raise refuse("is not METHOD HOST/PATH; write it like 'GET docs.example.com/guide/*'")
    methods, port = set(re.split(r"\s*,\s*", parts["methods"].upper())), parts["port"]
    if not methods <= {*METHODS, "*"}:
        raise refuse(f"has an unknown method; use {', '.join(METHODS)}, with commas between them")
    methods |= set(METHODS) - {"WEBSOCKET"} if "*" in methods else set()
    methods |= {"HEAD"} if "GET" in methods else set()
    if port == "" and parts["target"].startswith("//"):
        raise refuse("has a scheme; leave it out, and add :443 to the host for https alone")
    host = parse_host(parts["host"].replace("*", _STAR))
    if host is None or re.search(f"xn--[^.]*{_STAR}", host):
        raise refuse("has no valid host; use 'example.com' or '*.example.com'")
    if as_address(host) and host[0] != "[" and host != parts["host"].removesuffix("."):
        raise refuse(f"would mean the address {host}; if that is intended, use '{host}'")
    if port not in (None, "*") and not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise refuse("has no valid port; use one from 1 to 65535, or * for any")
    if not parts["target"].startswith("/"):
        raise refuse("has no path; add / for the home page, or /* for every path")
    if "#" in parts["target"]:
        raise refuse("has a #fragment, which is never sent; leave it out")
    try:
        path, mark, query = parse_url("http://host" + parts["target"]).target.partition("?")
    except UrlError:
        raise refuse(f"is over {MAX_URL_LENGTH} characters; shorten it with a *") from None
    if not has_one_reading(parts["target"].partition("?")[0]):
        raise refuse("has a path that servers read in more than one way, so nothing would match")
    ports = None if port == "*" else frozenset([int(port)] if port else DEFAULT_PORTS.values())
    return Rule(frozenset(methods), host.replace(_STAR, "*"), ports, path, query if mark else None)


def refused(host: str, problem: str) -> Refusal:
    """It goes to the audit log, so it holds no path and no query."""
    return Refusal("request_not_allowed", f"A request to {host} was refused: {problem}.")


class RequestRules:
    def __init__(self, rules: Iterable[str] = (), read_only: Iterable[str] = ()) -> None:
        """A host in `read_only` that no rule names may be asked for anything, by GET or HEAD."""
        self.written = [parse_rule(text) for text in strings("requests", rules)]
        self._rules = self.written + [
            parse_rule(f"GET {host}:*/*?*")
            for host in read_only
            if not any(fits(rule.host, host) for rule in self.written)
        ]

    def covers(self, host: str) -> bool:
        return any(fits(rule.host, host) for rule in self._rules)

    def check(self, method: str, host: str, port: int, target: str) -> None:
        """Raises Refusal unless a rule permits it."""
        path, _, query = target.partition("?")
        if len(target) > MAX_URL_LENGTH:
            raise refused(host, f"its URL is over {MAX_URL_LENGTH} characters")
        if not any(rule.permits(method, host, port, target) for rule in self._rules):
            problem = f"no request rule permits that {method}; only the operator can add one"
            raise refused(host, problem)
        if "#" in target or not has_one_reading(path):
            raise refused(host, "servers read its path in more than one way")
        if _OVERRIDE.search(unquote(query)):
            raise refused(host, "its query asks for another method")
