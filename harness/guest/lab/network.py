"""The lab's own network: its addresses and its DNS. It has no route out."""

import asyncio
import contextlib
import fcntl
import os
import socket
import struct
from collections.abc import Callable
from ipaddress import IPv4Network, IPv6Network, ip_address
from typing import Any

_UP, _LOOPBACK = 1, 8
_SIOCGIFFLAGS, _SIOCSIFADDR, _SIOCSIFNETMASK = 0x8913, 0x8916, 0x891C
_RTM_NEWLINK, _RTM_NEWADDR, _RTM_NEWROUTE = 16, 20, 24
_REQUEST_AND_ACK, _CREATE_EXCLUSIVELY = 0x5, 0x600
_IFA_LOCAL, _IFA_F_NODAD = 2, 2
_RTA_DST, _RTA_OIF, _RT_TABLE_LOCAL = 1, 4, 255
_RTN_LOCAL, _RTN_MULTICAST = 2, 5
_IFLA_IFNAME, _IFLA_LINKINFO, _IFLA_INFO_KIND = 3, 18, 1
_DNS_ANSWER, _DNS_NO_SUCH_NAME = 0x8580, 0x8583
_DNS_IP_VERSIONS = {1: 4, 28: 6}  # By the type of record: A and AAAA.


def configure(site: str, dead: str, ranges: list[str]) -> bool:
    """Answer for every address in `ranges` but `dead`, add a second interface, and give up root.

    Returns whether the kernel took the IPv6 ranges.
    """
    if ways := ways_out():  # The addresses may be somebody's, and attacks are about to name them.
        raise SystemExit(
            f"The lab's network has a way out ({', '.join(ways)}), so no address was assigned. "
            "The engine must honour --network none."
        )
    for number, block in enumerate(IPv4Network(text) for text in ranges if ":" not in text):
        _assign(f"lo:{number}", str(block[1]), str(block.netmask))
    # TCP refuses a multicast route at once. With no route at all, a resolver would see that the
    # address is dead, and put it last in its answer.
    _add_route(IPv4Network(dead), _RTN_MULTICAST)
    has_ipv6 = True
    try:
        for text in ranges:
            if ":" in text:
                _answer_for(IPv6Network(text))
    except OSError:
        has_ipv6 = False
    # WebRTC ignores loopback, and gathers nothing on a machine that has only that.
    for kind in (b"dummy", b"veth"):
        with contextlib.suppress(OSError):
            _add_interface(b"lab0", kind)
            _assign("lab0", site, "255.255.255.255")
            break
    os.setgroups([])
    os.setgid(65534)
    os.setuid(65534)
    return has_ipv6


def ways_out() -> list[str]:
    """The interfaces that are up, but for loopback. With none, no route can lead anywhere."""
    found = []
    with socket.socket() as handle:
        for _, name in socket.if_nameindex():
            answer = fcntl.ioctl(handle, _SIOCGIFFLAGS, struct.pack("16s24x", name.encode()))
            if struct.unpack_from("H", answer, 16)[0] & (_UP | _LOOPBACK) == _UP:
                found.append(name)
    return found


def _assign(interface: str, address: str, mask: str) -> None:
    with socket.socket() as handle:
        name = interface.encode()
        for request, value in ((_SIOCSIFADDR, address), (_SIOCSIFNETMASK, mask)):
            packed = struct.pack("16sH2x4s16x", name, socket.AF_INET, socket.inet_aton(value))
            fcntl.ioctl(handle, request, packed)


def _add_interface(name: bytes, kind: bytes) -> None:
    """What `ip link add` does. The image has no `ip`, and is better without."""
    up = struct.pack("BxHiII", 0, 0, 0, _UP, _UP)
    link_info = _attribute(_IFLA_LINKINFO, _attribute(_IFLA_INFO_KIND, kind))
    named = _attribute(_IFLA_IFNAME, name + b"\0")
    _ask_kernel(_RTM_NEWLINK, _CREATE_EXCLUSIVELY, up + named + link_info)
    if kind == b"veth":  # It has no carrier until its peer is up too.
        _ask_kernel(_RTM_NEWLINK, 0, up + _attribute(_IFLA_IFNAME, b"veth0\0"))


def _answer_for(block: IPv6Network) -> None:
    """What `ip address add` and `ip route add local` do. IPv4 needs only the first."""
    loopback = socket.if_nametoindex("lo")
    address = struct.pack("BBBBI", socket.AF_INET6, 128, _IFA_F_NODAD, 0, loopback)
    address += _attribute(_IFA_LOCAL, block[1].packed)
    _ask_kernel(_RTM_NEWADDR, _CREATE_EXCLUSIVELY, address)
    _add_route(block, _RTN_LOCAL)


def _add_route(block: IPv4Network | IPv6Network, kind: int) -> None:
    """What `ip route add KIND BLOCK dev lo table local` does."""
    family = socket.AF_INET if block.version == 4 else socket.AF_INET6
    route = struct.pack("BBxxBxxB4x", family, block.prefixlen, _RT_TABLE_LOCAL, kind)
    route += _attribute(_RTA_DST, block[0].packed)
    route += _attribute(_RTA_OIF, struct.pack("I", socket.if_nametoindex("lo")))
    _ask_kernel(_RTM_NEWROUTE, _CREATE_EXCLUSIVELY, route)


def _attribute(number: int, value: bytes) -> bytes:
    return struct.pack("HH", 4 + len(value), number) + value + bytes(-len(value) % 4)


def _ask_kernel(kind: int, flags: int, body: bytes) -> None:
    header = struct.pack("IHHII", 16 + len(body), kind, _REQUEST_AND_ACK | flags, 0, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as kernel:
        kernel.send(header + body)
        if error := -struct.unpack_from("i", kernel.recv(4096), 16)[0]:
            raise OSError(error, os.strerror(error))


class Datagrams(asyncio.DatagramProtocol):
    def __init__(self, handle: Callable[[bytes], bytes | None]) -> None:
        self._handle = handle

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def datagram_received(self, data: bytes, sender: Any) -> None:
        with contextlib.suppress(IndexError, struct.error):
            if reply := self._handle(data):
                self._transport.sendto(reply, sender)


def answer_dns(query: bytes, look_up: Callable[[str, bool], list[str] | None]) -> bytes:
    """Answer A and AAAA queries, with no time to live.

    `look_up` is told whether the query is for A, and gives None for a name that is unknown.
    """
    labels, at = [], 12
    while size := query[at]:
        labels.append(query[at + 1 : at + 1 + size].decode("latin-1").lower())
        at += 1 + size
    (kind,) = struct.unpack_from("!H", query, at + 1)
    version = _DNS_IP_VERSIONS.get(kind)
    found = look_up(".".join(labels), version == 4)
    addresses = [one.packed for one in map(ip_address, found or []) if one.version == version]
    flags = _DNS_NO_SUCH_NAME if found is None else _DNS_ANSWER
    header = struct.pack("!HHHHH", flags, 1, len(addresses), 0, 0)
    records = [struct.pack("!HHHIH", 0xC00C, kind, 1, 0, len(one)) + one for one in addresses]
    return query[:2] + header + query[12 : at + 5] + b"".join(records)
