"""Which addresses and hosts belong to the public internet.

An address is public only if it is global unicast, and so is any IPv4 address wrapped inside it.
"""

from ipaddress import IPv4Address, IPv6Address, ip_network

from harness.policy.urls import Address, as_address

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


def is_this_machine(address: Address) -> bool:
    if isinstance(address, IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return address.is_loopback or address.is_unspecified


def is_local(host: str) -> bool:
    """Whether its spelling alone shows that the host is this machine, or on no public network."""
    literal = as_address(host)
    return f".{host}".endswith(".localhost") if literal is None else not is_public(literal)
