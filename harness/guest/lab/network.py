"""The lab's own network: its addresses and its DNS. It has no route out."""

import asyncio
import contextlib
import fcntl
import os
import socket
import struct
from collections.abc import Callable
from ipaddress import IPv4Network
from typing import Any

_UP, _LOOPBACK = 1, 8
_SIOCGIFFLAGS, _SIOCSIFADDR, _SIOCSIFNETMASK = 0x8913, 0x8916, 0x891C
_RTM_NEWLINK, _REQUEST_AND_ACK, _CREATE_EXCLUSIVELY = 16, 0x5, 0x600
_IFLA_IFNAME, _IFLA_LINKINFO, _IFLA_INFO_KIND = 3, 18, 1
_DNS_ANSWER, _DNS_NO_SUCH_NAME = 0x8580, 0x8583


def configure(site: str, ranges: list[str]) -> None:
    """Answer for every address in `ranges`, add a second interface, and then give up root."""
    if ways := ways_out():  # The addresses may be somebody's, and attacks are about to name them.
        raise SystemExit(
            f"The lab's network has a way out ({', '.join(ways)}), so no address was assigned. "
            "The engine must honour --network none."
        )
    for number, block in enumerate(map(IPv4Network, ranges)):
        _assign(f"lo:{number}", str(block[1]), str(block.netmask))
    # WebRTC ignores loopback, and gathers nothing on a machine that has only that.
    for kind in (b"dummy", b"veth"):
        with contextlib.suppress(OSError):
            _add_interface(b"lab0", kind)
            _assign("lab0", site, "255.255.255.255")
            break
    os.setgroups([])
    os.setgid(65534)
    os.setuid(65534)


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

    def attribute(number: int, value: bytes) -> bytes:
        return struct.pack("HH", 4 + len(value), number) + value + bytes(-len(value) % 4)

    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW) as kernel:

        def new_link(flags: int, body: bytes) -> None:
            up = struct.pack("BxHiII", 0, 0, 0, 1, 1) + body
            kernel.send(struct.pack("IHHII", 16 + len(up), _RTM_NEWLINK, flags, 0, 0) + up)
            if error := -struct.unpack_from("i", kernel.recv(4096), 16)[0]:
                raise OSError(error, os.strerror(error))

        link_info = attribute(_IFLA_LINKINFO, attribute(_IFLA_INFO_KIND, kind))
        named = attribute(_IFLA_IFNAME, name + b"\0")
        new_link(_REQUEST_AND_ACK | _CREATE_EXCLUSIVELY, named + link_info)
        if kind == b"veth":  # It has no carrier until its peer is up too.
            new_link(_REQUEST_AND_ACK, attribute(_IFLA_IFNAME, b"veth0\0"))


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
    """Answer A queries, with no time to live. `look_up` gives None for a name that is unknown."""
    labels, at = [], 12
    while size := query[at]:
        labels.append(query[at + 1 : at + 1 + size].decode("latin-1").lower())
        at += 1 + size
    wants_address = query[at + 1 : at + 3] == b"\0\1"
    found = look_up(".".join(labels), wants_address)
    addresses = found if found and wants_address else []
    flags = _DNS_NO_SUCH_NAME if found is None else _DNS_ANSWER
    header = struct.pack("!HHHHH", flags, 1, len(addresses), 0, 0)
    record = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4)
    records = b"".join(record + socket.inet_aton(address) for address in addresses)
    return query[:2] + header + query[12 : at + 5] + records
