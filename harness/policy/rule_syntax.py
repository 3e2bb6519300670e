"""One request rule: `[deny |ask ]METHOD[,METHOD] HOST[:PORT]/PATH[?QUERY][ with FIELDS]`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, cast
from urllib.parse import parse_qsl, unquote, urlencode

from harness.errors import ConfigError
from harness.policy.patterns import (
    PLACEHOLDER,
    fits,
    path_matches,
    path_may_match,
    query_matches,
    query_may_match,
    unclear_segments,
)
from harness.policy.urls import DEFAULT_PORTS, MAX_URL_LENGTH, as_address, parse_host

Effect = Literal["permit", "ask", "deny"]
Fields = frozenset[tuple[str, str]]  # Some of a body's fields: each a lower-case name, and a value.

NO_FIELDS: Fields = frozenset()
MAX_FIELD = 60  # Characters in the name, or the value, of a field that a rule can name.
READS = ("GET", "HEAD", "OPTIONS")
WITH_BODY = ("POST", "PUT", "PATCH", "DELETE")
METHODS = ("GET", "HEAD", *WITH_BODY, "OPTIONS", "WEBSOCKET")
OTHER = "OTHER"  # What any other method is called in a result: its name is the page's own text.
_HOST = r"(?:(?P<scheme>[a-z]+)://)?(?P<host>\[[^\]]*\]|[^\s:/?]*)(?::(?P<port>[^\s/?]*))?"
_RULE = re.compile(
    r"(?:(?P<effect>deny|ask)\s+)?(?P<methods>[^\s,]+(?:\s*,\s*[^\s,]+)*)\s+"
    rf"{_HOST}(?P<target>(?:[/?#].*?)??)(?:\s+with\s+(?P<fields>\S*=.*))?",
    re.I,
)
# An address may hold a space, but these begin another rule, another address or a comment.
_MORE_THAN_ONE = re.compile(rf"(?i)[\s,]({'|'.join(METHODS)})\s+\S+/|\s(#|/|\S+[.:]\S+/)")
_PORTS = DEFAULT_PORTS | {"ws": 80, "wss": 443}
_STAR = "x0star0x"  # Stands for * while the URL parser reads a host.


@dataclass(frozen=True)
class Hosts:
    """The host and port of a rule."""

    host: str
    ports: frozenset[int] | None  # None is any.

    def reaches(self, host: str, port: int) -> bool:
        return fits(self.host, host) and (self.ports is None or port in self.ports)


@dataclass(frozen=True)
class Rule(Hosts):
    text: str
    effect: Effect
    methods: frozenset[str]
    path: str
    query: str | None  # None if the rule has no question mark.
    fields: Fields

    def permits(self, method: str, host: str, port: int, target: str, fields: Fields) -> bool:
        path, mark, query = target.partition("?")
        named = {name for name, _ in self.fields}
        return (
            method in self.methods
            and all(field in self.fields for field in fields if field[0] in named)
            and self.reaches(host, port)
            and path_matches(self.path, path)
            and (not mark if self.query is None else query_matches(self.query, query))
        )

    def may_concern(self, method: str, host: str, port: int, target: str, fields: Fields) -> bool:
        """The wide reading, for a rule that denies or asks."""
        path, _, query = target.partition("?")
        return (
            method in self.methods
            and (not self.fields or self._may_name_one(fields, query))
            and self.reaches(host, port)
            and (self.query is None or query_may_match(self.query, query))
            and path_may_match(self.path, path)
        )

    def _may_name_one(self, fields: Fields, query: str) -> bool:
        """Many servers look for a field in the query too."""
        given = {(name, value.strip().casefold()) for name, value in fields}
        return any(
            (name, value.casefold()) in given or query_may_match(urlencode([(name, value)]), query)
            for name, value in self.fields
        )


def parse_rule(typed: str) -> Rule:
    def refuse(problem: str) -> ConfigError:
        return ConfigError(f"The request rule {typed!r:.100} {problem}.")

    if re.match(r"[^/]*(//[^/]*)?@", typed):
        raise ConfigError("A request rule holds a user name or password; give the host alone.")
    if not (parts := _RULE.fullmatch(typed.strip())):
        raise refuse("is not METHOD HOST/PATH; write it like 'GET docs.example.com/guide/*'")
    effect = cast(Effect, (parts["effect"] or "permit").lower())
    methods = _methods(parts["methods"], effect, refuse)
    hosts = _hosts(parts, effect == "permit", refuse)
    path, mark, query = (target := parts["target"]).partition("?")
    if not path.startswith("/"):
        raise refuse("has no path; add / for the home page, or /* for every path")
    if _MORE_THAN_ONE.search(target):
        raise refuse("seems to hold more than one thing; give each rule alone, and a space as %20")
    if "#" in target:
        raise refuse("has a #fragment, which is never sent; leave it out")
    if len(target) > MAX_URL_LENGTH:
        raise refuse(f"is over {MAX_URL_LENGTH} characters; shorten it with a *")
    if re.search(r"\{\w+\}", PLACEHOLDER.sub("", target)):
        raise refuse("has an unknown {placeholder}; use {number}, {id}, {name} or *")
    if any(re.search(r"//|\\|(^|/)\.\.?([/;]|$)", unquote(s)) for s in unclear_segments(path)):
        raise refuse("has a path that servers read in more than one way, so nothing would match")
    text, fields = " ".join(typed.split()), _fields(parts["fields"] or "", refuse)
    given_query = query if mark else None
    return Rule(hosts.host, hosts.ports, text, effect, methods, path, given_query, fields)


def parse_hosts(text: str, refuse: Callable[[str], ConfigError]) -> Hosts:
    """HOST[:PORT] alone. With no port it is on any."""
    if not (parts := re.fullmatch(f"(?i){_HOST}/?", text)):
        raise refuse("has no valid host; use 'example.com' or '*.example.com'")
    return _hosts(parts, False, refuse)


def _fields(text: str, refuse: Callable[[str], ConfigError]) -> Fields:
    fields = frozenset((name.lower(), value) for name, value in parse_qsl(text))
    if text and (
        not re.fullmatch(r"[\w-]+=[^\s&=*{}]+(&[\w-]+=[^\s&=*{}]+)*", text)
        or any(len(part) > MAX_FIELD for field in fields for part in field)
    ):
        raise refuse("has fields that are not short and exact, as in 'with do=save&do=preview'")
    return fields


def _methods(text: str, effect: Effect, refuse: Callable[[str], ConfigError]) -> frozenset[str]:
    methods = set(re.split(r"\s*,\s*", text.upper()))
    if methods & {"DENY", "ASK"}:
        raise refuse("has no method; add one, or * for all, as in 'deny * example.com/admin*'")
    if not methods <= {*METHODS, "*"}:
        raise refuse(f"has an unknown method; use {', '.join(METHODS)}, with commas between them")
    if "*" in methods:
        methods |= set(METHODS) - {"WEBSOCKET"}
    if "GET" in methods:  # A server answers a HEAD as a GET, and an upgrade begins as one.
        methods |= {"HEAD"} if effect == "permit" else {"HEAD", "WEBSOCKET"}
    return frozenset(methods - {"*"})


def _hosts(parts: re.Match[str], narrowly: bool, refuse: Callable[[str], ConfigError]) -> Hosts:
    scheme, port = (parts["scheme"] or "").lower(), parts["port"]
    if scheme and scheme not in _PORTS:
        raise refuse("has a scheme other than http or https; leave it out")
    host = parse_host(parts["host"].replace("*", _STAR))
    if host is None or re.search(f"xn--[^.]*{_STAR}", host):
        raise refuse("has no valid host; use 'example.com' or '*.example.com'")
    if as_address(host) and host[0] != "[" and host != parts["host"].removesuffix("."):
        raise refuse(f"would mean the address {host}; if that is intended, use '{host}'")
    if port not in (None, "*") and not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise refuse("has no valid port; use one from 1 to 65535, or * for any")
    if port == "*" or (port is None and not narrowly):
        ports = None
    elif port or scheme:
        ports = frozenset([int(port or _PORTS[scheme])])
    else:
        ports = frozenset(DEFAULT_PORTS.values())
    return Hosts(host.replace(_STAR, "*"), ports)
