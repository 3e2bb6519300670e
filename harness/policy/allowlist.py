"""Which hosts and ports are approved.

Invariants:
- What no entry matches is refused, so an empty list allows nothing.
- An entry that cannot mean what it seems to mean is refused when it is loaded.
- `any_public` speaks only where no entry does, so it never lends an entry's address to more use.
- Entries and URLs go through the same parser, so that spelling never changes a verdict.
"""

import functools
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import ada_url
from publicsuffixlist import PSLFILE, PublicSuffixList

from harness.errors import ConfigError
from harness.policy.public import is_local
from harness.policy.urls import DEFAULT_PORTS, Url, UrlError, as_address, parse_host, parse_url

AnyPublic = Literal["pages", "subresources"]

_ENTRY = re.compile(
    r"(?:(?P<scheme>[^:/]*)://)?(?P<wildcard>\*\.)?(?P<host>\[[^\]]*\]|[^:/?#]*)"
    r"(?::(?P<port>[^/?#]*))?(?P<rest>.*)",
    re.DOTALL,
)
_public_suffixes = functools.cache(PublicSuffixList)
log = logging.getLogger("harness")


@dataclass(frozen=True)
class Decision:
    """A verdict with its reason. `url` is as the browser will see it, or "" if there is none."""

    allowed: bool
    reason: str
    url: str = ""
    code: str = "allowed"

    def __bool__(self) -> bool:
        return self.allowed  # `if allowlist.check(url):` must not pass a refusal.


@dataclass(frozen=True)
class Entry:
    text: str
    host: str
    wildcard: bool
    ports: frozenset[int]
    scheme: str | None

    def matches(self, host: str, port: int, scheme: str | None) -> bool:
        named = host.endswith("." + self.host) if self.wildcard else host == self.host
        return named and port in self.ports and (scheme is None or self.scheme in (None, scheme))


def strings(name: str, values: Iterable[str]) -> list[str]:
    """A list of text. A lone string would otherwise be read one letter at a time."""
    if isinstance(values, Iterable) and not isinstance(values, str | bytes | dict):
        items = list(values)
        if all(isinstance(item, str) for item in items):
            return items
    raise ConfigError(f'{name} must be a list of strings, written as ["first", "second"].')


def is_public_suffix(domain: str) -> bool:
    """Whether anyone can register a site directly under it, as under "com"."""
    return bool(_public_suffixes().is_public(domain))


def parse_entry(typed: str) -> Entry:
    def refuse(problem: str) -> ConfigError:
        return ConfigError(f"The allowlist entry {typed!r:.100} {problem}.")

    text = typed.strip()
    if "@" in text:
        raise ConfigError("An allowlist entry holds a user name or password; give the host alone.")
    if re.search(r"[,;\s]", text):
        raise refuse("holds a space or a separator; give each host as an entry of its own")
    if ":" in text and "[" not in text and as_address(text):
        raise refuse(f"is an IPv6 address; write '[{text}]'")
    parts = _ENTRY.fullmatch(text)
    assert parts is not None  # Every part is optional.
    scheme = None if parts["scheme"] is None else parts["scheme"].lower()
    host, port, wildcard = parse_host(parts["host"]), parts["port"], bool(parts["wildcard"])
    if scheme is not None and scheme not in DEFAULT_PORTS:
        raise refuse("has a scheme other than http or https; use 'host' or 'host:port'")
    if "*" in parts["host"]:
        raise refuse("has a * that is not a leading '*.'; use 'example.com' or '*.example.com'")
    if parts["host"].startswith(".") and (bare := parse_host(parts["host"][1:])):
        raise refuse(f"starts with a dot; use '*.{bare}' for subdomains, '{bare}' for the host")
    if host is None:
        raise refuse("is not a host; use 'example.com', '*.example.com' or 'example.com:8443'")
    if port is not None and not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise refuse(f"has no valid port; use '{host}' or '{host}:PORT', from 1 to 65535")
    if parts["rest"] not in ("", "/"):
        form = text.removesuffix(parts["rest"])
        raise refuse(f"has a path, but a host is approved whole or not at all; use {form!r}")
    if (address := as_address(host)) is not None:
        if wildcard or (address.version == 4 and host != parts["host"].removesuffix(".")):
            raise refuse(f"would mean the address {host}; if that is intended, use '{host}'")
    elif wildcard and is_public_suffix(host):
        raise refuse(f"would approve sites that anyone can register; use '*.yoursite.{host}'")
    ports = [int(port)] if port else [DEFAULT_PORTS[scheme]] if scheme else DEFAULT_PORTS.values()
    return Entry(text, host, wildcard, frozenset(ports), scheme)


@functools.cache
def _suffix_rules() -> list[str]:
    """The library can say whether a name is a public suffix, but not whether one lies below it."""
    return re.findall(r"(?m)^[^/!\s]\S*", Path(PSLFILE).read_text(encoding="utf-8"))


def _warn_of_suffixes(host: str) -> None:
    ending = "." + ada_url.idna_to_unicode(host)
    if below := [rule for rule in _suffix_rules() if rule.endswith(ending)]:
        log.warning(
            "The allowlist entry '*.%s' covers %s, under which anyone can register a site. "
            "List the hosts that you need instead.",
            host,
            min(below, key=len),
        )


class Allowlist:
    """Approved hosts. Those in `subresources` may serve parts of a page, but never a page."""

    def __init__(
        self,
        entries: Iterable[str] = (),
        *,
        subresources: Iterable[str] = (),
        any_public: AnyPublic | None = None,
    ) -> None:
        if any_public not in (None, "pages", "subresources"):
            raise ConfigError('any_public must be "pages" or "subresources", or be left out.')
        self.any_public = any_public
        self._pages = [parse_entry(text) for text in strings("allow", entries)]
        self._parts = [parse_entry(text) for text in strings("subresources", subresources)]
        for host in dict.fromkeys(e.host for e in self._pages + self._parts if e.wildcard):
            _warn_of_suffixes(host)

    def __repr__(self) -> str:
        parts = f", subresources={[entry.text for entry in self._parts]}" if self._parts else ""
        public = f", any_public={self.any_public!r}" if self.any_public else ""
        return f"Allowlist({self.entries}{parts}{public})"

    @property
    def entries(self) -> list[str]:
        return [entry.text for entry in self._pages]

    @property
    def parsed(self) -> list[Entry]:
        """Every entry, those for subresources too."""
        return self._pages + self._parts

    def check(self, url: str) -> Decision:
        """May the browser open this URL as a page?"""
        try:
            return self.check_parsed(parse_url(url))
        except UrlError as error:
            return Decision(False, str(error), code=error.code)

    def check_connection(self, host: str, port: int, scheme: str | None = None) -> Decision:
        """May a connection go there? The gateway knows the scheme only on an inspected host."""
        for entry in self.parsed:
            if entry.matches(host, port, scheme):
                return Decision(True, f"{host} is approved by the entry {entry.text}.")
        if self.is_open(host, port):
            return Decision(True, f"{host} is approved by any_public.")
        return Decision(False, _not_listed(host, port), code="host_not_allowed")

    def is_open(self, host: str, port: int) -> bool:
        """Is it approved by `any_public` alone? Then each of its addresses must be public."""
        return (
            self.any_public is not None
            and port in DEFAULT_PORTS.values()
            and not is_local(host)
            and ("." in host or ":" in host)  # A resolver would add the company's own domain.
            and not any(entry.matches(host, port, None) for entry in self.parsed)
        )

    def names(self, host: str) -> bool:
        """May it serve pages, on some port?"""
        listed = any(entry.matches(host, min(entry.ports), None) for entry in self._pages)
        return listed or (self.any_public == "pages" and self.is_open(host, 443))

    def check_parsed(self, url: Url) -> Decision:
        if url.had_credentials:
            reason = "URLs with a user name or password are refused; send it without them."
            return Decision(False, reason, url.href, "credentials_in_url")
        for entry in self._pages:
            if entry.matches(url.host, url.port, url.scheme):
                return Decision(
                    True, f"{url.host} is approved by the entry {entry.text}.", url.href
                )
        is_open = self.is_open(url.host, url.port)
        if is_open and self.any_public == "pages":
            return Decision(True, f"{url.host} is approved by any_public.", url.href)
        if is_open or any(entry.matches(url.host, url.port, url.scheme) for entry in self._parts):
            reason = f"{url.host} is approved for subresources only, so its pages cannot be opened."
            return Decision(False, reason, url.href, "subresource_only")
        reason = _not_listed(url.host, url.port)
        if any(entry.host == url.host and entry.scheme == "https" for entry in self._pages):
            reason = f"{url.origin} is not approved; use https on the approved port."
        return Decision(False, reason, url.href, "host_not_allowed")


def _not_listed(host: str, port: int) -> str:
    entry = host if port in DEFAULT_PORTS.values() else f"{host}:{port}"
    return f"{entry} is not on the allowlist; only the operator can add it."
