"""Two rules for the harness's own requests, to a model, a cluster or an engine.

This machine is reached directly, whatever proxy the environment names. No error holds a secret.
"""

import re
import urllib.request
from ipaddress import IPv6Address

from harness.policy.urls import UrlError, as_address, parse_url


def is_loopback(url: str) -> bool:
    """Whether an http(s) URL leads to this machine. Servers often give 0.0.0.0 as their address."""
    try:
        host = parse_url(url).host
    except UrlError:
        return False
    address = as_address(host)
    if address is None:
        return host.rpartition(".")[2] == "localhost"
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return address.is_loopback or address.is_unspecified


def proxy_for(url: str) -> str | None:
    """The one proxy that the environment names for this http(s) URL, if it names any."""
    scheme, _, place = parse_url(url).origin.partition("://")
    if is_loopback(url) or urllib.request.proxy_bypass(place):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def fits_in_header(secret: str) -> bool:
    """An HTTP client refuses any other value, with an error that quotes it."""
    return secret.isascii() and secret.isprintable()


def mask(text: str, secret: str, label: str) -> str:
    """Replace a secret, even where `repr` or JSON has put backslashes in it."""
    characters = [re.escape(character) for character in secret if character != "\\"]
    if not characters:
        return text
    return re.sub(r"\\*".join(characters), label, text)
