"""Which addresses an approved name may lead to.

Invariants:
- An address is public only if it is global unicast, and so is any IPv4 address wrapped inside it.
- Any other address needs the operator to have asked for it. DNS cannot ask.
- A pin maps a name to an address. It approves no name.
"""

import re
from collections.abc import Iterable
from ipaddress import IPv4Address, ip_address, ip_network

from harness.errors import ConfigError
from harness.policy.allowlist import strings
from harness.policy.urls import Address, as_address, parse_host

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# `is_global` accepts some of these, depending on the Python release.
_SPECIAL = [
    ip_network("192.0.0.0/24"),  # protocol assignments, and one cloud's metadata service
    ip_network("192.88.99.0/24"),  # 6to4 relays
    ip_network("168.63.129.16/32"),  # Azure's platform endpoint
    ip_network("2001::/23"),  # protocol assignments, Teredo among them
    ip_network("2002::/16"),  # 6to4
    ip_network("3fff::/20"),  # documentation
]


def is_public(address: Address) -> bool:
    if address in _NAT64:  # On an IPv6-only network, every IPv4 site is reached this way.
        return is_public(IPv4Address(int(address) & 0xFFFFFFFF))
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    special = address.is_multicast or any(address in network for network in _SPECIAL)
    return address.is_global and not special


class AddressRules:
    def __init__(self, resolve: Iterable[str] = (), private_ranges: Iterable[str] = ()) -> None:
        self._pins: dict[tuple[str, int], list[Address]] = {}
        for pin in strings("resolve", resolve):
            parts = re.fullmatch(r"([^:]+):([0-9]{1,5}):(.+)", pin.strip())
            host, address = (parse_host(parts[1]), as_address(parts[3])) if parts else (None, None)
            if not parts or not host or address is None or not 0 < int(parts[2]) < 65536:
                raise ConfigError(
                    f"The resolve entry {pin!r:.100} is not HOST:PORT:ADDRESS; "
                    "write it like 'docs.test:8443:127.0.0.1'."
                )
            self._pins.setdefault((host, int(parts[2])), []).append(address)
        ranges = strings("private_ranges", private_ranges)
        try:
            self._ranges = [ip_network(text.strip()) for text in ranges]
        except ValueError as error:
            raise ConfigError(f"private_ranges: {error}; write it like '10.1.0.0/16'.") from None

    def asked_for(self, host: str, port: int) -> list[Address]:
        """The addresses that the operator gave for this host. With none, ask DNS."""
        if pinned := self._pins.get((host, port)):
            return pinned
        if host == "localhost":
            return [ip_address("127.0.0.1"), ip_address("::1")]
        literal = as_address(host)
        return [] if literal is None else [literal]

    def permits(self, answer: Address) -> bool:
        """May a connection go to this DNS answer?"""
        return is_public(answer) or any(answer in network for network in self._ranges)
