"""What the operator is told of a network that is in the way. A model can do nothing about it."""

import logging
import os
from ipaddress import ip_network

from harness.policy.urls import Address

_VPN = ip_network("198.18.0.0/15")
_VARIABLES = ("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy")


class Hints:
    """Each is given once."""

    def __init__(self) -> None:
        self._given: set[str] = set()

    def not_public(self, addresses: list[Address], *, listed: bool) -> None:
        if any(address in _VPN for address in addresses):
            remedy = (
                f"If yours does, add --private-range {_VPN} (the setting private_ranges)."
                if listed
                else "any_public cannot work behind such a VPN; list the hosts, or turn it off."
            )
            self._give(f"DNS answered from {_VPN}, as some VPNs do for every name. {remedy}")

    def unreachable(self, code: str, *, proxied: bool) -> None:
        if proxied and code == "dns_failed":
            self._give(
                "A name was not found. If only the proxy can look up outside names, "
                "add --proxy-resolves (the setting proxy_resolves)."
            )
        elif not proxied and (name := next(filter(os.environ.get, _VARIABLES), None)):
            self._give(  # Never its value, which may hold a password.
                f"A connection failed, and {name} is set. The gateway uses a proxy only when "
                f'asked to: add --proxy "${name}" (the setting proxy).'
            )

    def _give(self, hint: str) -> None:
        if hint not in self._given:
            self._given.add(hint)
            logging.getLogger("harness").warning("%s", hint)
