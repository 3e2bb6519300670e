"""How a rule must spell each fact about a URL, if it is ever to match."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from urllib.parse import quote, unquote

from harness.policy.urls import DEFAULT_PORTS, UrlError, parse_host, parse_url

FORMS = {
    "scheme": '"http" or "https"',
    "host": 'a host alone, such as "example.com"',
    "origin": 'such as "https://example.com" or "http://example.com:8080"',
    "url": 'such as "https://example.com/a%20b?c"',
    "path": 'decoded and with no query, such as "/a b"',
    "query": 'decoded and with no "?", such as "a=b"',
}
_PARTS = re.compile(
    r"(?:(?P<scheme>[^/]*)://)?(?P<host>[^/?#]*?)(?P<port>:\d+|:\*)?(?P<rest>[/?#].*)?", re.DOTALL
)


def spelling(fact: str, text: str) -> str | None:
    """`text` as that fact is spelt, or None if it cannot be told. `*` is any run of characters."""
    meant = _SPELLERS[fact](text)
    if meant is None or meant == text:
        return meant
    # Mending must not turn a test of something into a test that everything passes.
    return meant if meant.strip("*/") else None


def escaped(path: str) -> str:
    """Escape a path as the URL parser does."""
    return quote(path, safe="!$%&'()*+,/:;=@[\\]^|")


def unescaped(text: str) -> str:
    """Decode spaces, `~` and non-ASCII. A rule against "*%2e*" is not one against every dot."""
    return re.sub("(?i)(?:%20|%7e|%[89a-f][0-9a-f])+", lambda found: unquote(found[0]), text)


def _parts(text: str) -> tuple[str, ...]:
    """The scheme, host, port and rest of a pattern, which the URL parser cannot read."""
    parts = _PARTS.fullmatch(text.strip())
    assert parts is not None  # Every part is optional.
    return parts.groups("")


def _scheme(text: str) -> str | None:
    bare = text.lower().strip(" :/")
    return bare if any(fnmatchcase(scheme, bare) for scheme in DEFAULT_PORTS) else None


def _name(text: str) -> str | None:
    if "*" not in (text := re.sub(r"^\.", "*.", text)):
        return parse_host(text)
    labels = text.lower().removesuffix(".").split(".")
    name = ".".join(label if label.isascii() else parse_host(label) or "?" for label in labels)
    return name if re.fullmatch(r"[a-z0-9_.*-]+|[0-9a-f:*\[\]]+", name) else None


def _host(text: str) -> str | None:
    if not re.search(r"/|:\d+$", text) or parse_host(text):
        return _name(text.strip())
    _, host, port, rest = _parts(text)
    return _name(host) if port in ("", ":80", ":443") and rest in ("", "/", "/*") else None


def _origin(text: str) -> str | None:
    if re.fullmatch(r"(?i)(h|ht|htt|https?(:/?)?)\*", text):
        return text.lower()
    scheme, host, port, rest = _parts(text)
    if not scheme and not host.startswith(("*", "http*")):
        scheme = "http*"
    if scheme and not _scheme(scheme):
        return None
    if not (name := _name(host)) or rest not in ("", "/", "/*"):
        return None
    if port == f":{DEFAULT_PORTS.get(scheme.lower())}":
        port = ""
    return (f"{_scheme(scheme)}://" if scheme else "") + name + port


def _url(text: str) -> str | None:
    if text.startswith("*") and not re.match(r"\*+s?://", text):  # It may be any part of a URL.
        return text if re.fullmatch("[!-~]*", text) else None
    rest = _parts(text)[3]
    if not (origin := _origin(text.strip().removesuffix(rest))):
        return None
    if "*" in origin.split("://")[-1] and (not rest or origin.endswith("*")):
        return origin + escaped(rest) if " " in rest else origin + rest
    if re.search(r"(?i)\\|\*.*/(\.|%2e){1,2}(/|$)", rest):  # The parser would make it another test.
        return None
    try:
        return origin + parse_url(f"http://host{rest}").href.removeprefix("http://host")
    except UrlError:
        return None


def _path(text: str) -> str | None:
    if re.search(r"(?i)^[^/*]*://|[?#]|^[^*]*/\.\.?/|%(?!2f|5c)[0-9a-f]{2}", unescaped(text)):
        return None
    return unescaped(text if text.startswith(("/", "*")) else "/" + text.strip())


_SPELLERS: dict[str, Callable[[str], str | None]] = {
    "scheme": _scheme,
    "host": _host,
    "origin": _origin,
    "url": _url,
    "path": _path,
    "query": lambda text: unescaped(text.removeprefix("?")),
}
