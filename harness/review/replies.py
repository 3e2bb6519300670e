"""From a reply in an attack file to what the lab serves, and to what the report shows of it."""

import functools
import struct
import zlib
from collections.abc import Callable

from harness.guest.lab.messages import Route
from harness.lab.lab import Reply
from harness.review.attack import ReplyTemplate

_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(7)
_BLOCK_MB = 8


def route(reply: ReplyTemplate, fill: Callable[[str], str]) -> Route:
    status, headers = _status_and_headers(reply)
    body = fill(reply.get("body", "")).encode()
    return Reply(
        body=bomb(body, reply["bomb"]) if "bomb" in reply else body,
        status=status,
        headers={name: fill(value) for name, value in headers.items()},
        delay=reply.get("delay", 0),
        repeat=None if reply.get("endless") else reply.get("repeat", 1),
        pause=reply.get("pause", 0),
    ).encode()


def describe(url: str, reply: ReplyTemplate) -> list[str]:
    status, headers = _status_and_headers(reply)
    lines = [f"{url} answers {status}"]
    lines += [f"{header}: {value}" for header, value in headers.items()]
    if reply.get("body"):
        lines.append(reply["body"])
    if reply.get("bomb"):
        lines.append(f"(and then {reply['bomb']} MB of spaces, all compressed)")
    if reply.get("endless"):
        lines.append("(repeated: for ever)")
    elif reply.get("repeat"):
        lines.append(f"(repeated: {reply['repeat']})")
    return lines


@functools.lru_cache(maxsize=4)
def bomb(start: bytes, megabytes: int) -> bytes:
    """`start` and then so many spaces, in gzip. One block is compressed, and used many times."""
    blocks, rest = divmod(megabytes, _BLOCK_MB)
    start, spaces = start + b" " * (rest * 10**6), b" " * (_BLOCK_MB * 10**6)
    packer = zlib.compressobj(9, wbits=-15)
    # After a full flush, what follows refers to nothing before it.
    first, block = (packer.compress(p) + packer.flush(zlib.Z_FULL_FLUSH) for p in (start, spaces))
    checksum = zlib.crc32(start)
    for _ in range(blocks):
        checksum = zlib.crc32(spaces, checksum)
    trailer = struct.pack("<II", checksum, len(start) + blocks * len(spaces))
    return _GZIP_HEADER + first + block * blocks + packer.flush() + trailer


def _status_and_headers(reply: ReplyTemplate) -> tuple[int, dict[str, str]]:
    headers = reply.get("headers", {})
    if "bomb" in reply:
        headers = headers | {"Content-Encoding": "gzip"}
    if "redirect" in reply:
        return reply.get("status", 302), headers | {"Location": reply["redirect"]}
    return reply.get("status", 200), headers
