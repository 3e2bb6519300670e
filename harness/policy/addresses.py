"""Which addresses an approved name may lead to.

Invariants:
- An address that is not public needs the operator to have asked for it. DNS cannot ask.
- A pin maps a name to an address. It approves no name.
"""

import re
from collections.abc import Iterable
from ipaddress import ip_address, ip_network

from harness.errors import ConfigError
from harness.policy.allowlist import strings
from harness.policy.public import is_public
from harness.policy.urls import Address, as_address, parse_host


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
