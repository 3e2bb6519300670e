"""Reading URLs and host names as the browser reads them.

Invariants:
- The WHATWG parser (ada) finds the host. Nothing here splits a URL to find it.
- `Url.href` is the only spelling that is passed on, and it holds no user name or password.
- A host is lower-case ASCII with no trailing dot. An IPv6 address keeps its brackets.
- No message repeats what was typed, which may hold a secret.
"""

import ipaddress
import re
from dataclasses import dataclass

import ada_url

MAX_URL_LENGTH = 8192
DEFAULT_PORTS = {"http": 80, "https": 443}

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

# "localhost:3000/x" starts like a scheme, but people mean a host and a port.
_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE | re.ASCII)
# The standard lets quotes, braces and more into a host. DNS does not, and hosts reach a model.
_HOST = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*|\[[0-9a-f:]+\]")
_IGNORED_AT_ENDS = "".join(map(chr, range(0x21))) + "\u00a0\u2007\u202f\u3000\ufeff"


class UrlError(ValueError):
    def __init__(self, code: str, reason: str) -> None:
        super().__init__(reason)
        self.code = code


@dataclass(frozen=True)
class Url:
    href: str
    scheme: str
    host: str
    port: int
    path: str
    query: str
    had_credentials: bool

    @property
    def origin(self) -> str:
        port = "" if self.port == DEFAULT_PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{self.host}{port}"

    @property
    def target(self) -> str:
        """What a request for it names. Unlike `query`, this keeps a bare question mark."""
        return self.href.removeprefix(self.origin).partition("#")[0]


def parse_url(typed: object, max_length: int = MAX_URL_LENGTH) -> Url:
    """Parse an http(s) URL as typed. A missing scheme means https."""
    invalid = UrlError("invalid_url", "That is not a valid URL; use the form https://host/path.")
    too_long = UrlError("invalid_url", f"The URL is over {max_length} characters; shorten it.")
    if not isinstance(typed, str):
        raise invalid
    if len(typed) > max_length:
        raise too_long
    text = re.sub("[\t\n\r]", "", typed.strip(_IGNORED_AT_ENDS))
    if not _HAS_SCHEME.match(text):
        if re.match(r"[/\\](?![/\\])", text):  # A path, whose first part is no host.
            raise invalid
        text = "https://" + text
    try:
        url = ada_url.URL(text)
        scheme = url.protocol.removesuffix(":")
        if scheme in DEFAULT_PORTS and url.hostname.endswith(".") and ".." not in url.hostname:
            url.hostname = url.hostname[:-1]
    except ValueError:
        raise invalid from None
    if scheme not in DEFAULT_PORTS:
        raise UrlError("scheme_not_allowed", "Only http and https URLs can be read.")
    if len(url.hostname) > 253 or not _HOST.fullmatch(url.hostname):
        raise invalid
    had_credentials = bool(url.username or url.password)
    url.username = url.password = ""
    if len(url.href) > max_length:
        raise too_long
    port = int(url.port) if url.port else DEFAULT_PORTS[scheme]
    return Url(url.href, scheme, url.hostname, port, url.pathname, url.search, had_credentials)


def parse_host(typed: object) -> str | None:
    """The canonical spelling of a bare host, or None if the text is anything more or less."""
    if not isinstance(typed, str) or re.search(r"[/\\?#@\s\x00-\x1f]", typed):
        return None
    if ":" in typed:
        typed = f"[{typed.removeprefix('[').removesuffix(']')}]"
    try:
        return parse_url(f"http://{typed}:80/").host
    except UrlError:
        return None


def as_address(host: str) -> Address | None:
    try:
        return ipaddress.ip_address(host.removeprefix("[").removesuffix("]"))
    except ValueError:
        return None
