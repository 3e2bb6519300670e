"""`harness bench --requests`: what request rules cost, and how much still gets past them.

docs/lockdown.md has the method.
"""

import asyncio
import base64
import contextlib
import itertools
import math
import random
import socket
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness import loop
from harness.bench.timing import STATIC_PAGE, Case, spread, time_read
from harness.browser import Browser
from harness.gateway.inspection.headers import ACCEPT
from harness.gateway.record import MAX_REQUESTS
from harness.lab.lab import Lab, Reply
from harness.review.request_rules import without_advice
from harness.tunnel.pipes import SocketPipe

_PAUSE_SECONDS = 0.008  # A pause stands for a 1, and none for a 0.
_BYTES_IN_A_URL = 6135  # As base64, with its rule's path, they nearly fill the longest URL.


class _Request(NamedTuple):
    path: bytes
    method: bytes = b"GET"
    headers: bytes = b""
    pause: float = 0  # Before it is sent.


class _Arrival(NamedTuple):
    head: bytes
    time: float

    @property
    def path(self) -> bytes:
        return self.head.split()[1]


def measure_request_rules(runs: int) -> Iterator[Case]:
    with without_advice():
        yield from _speed(runs)
        yield from loop.run(channels())


async def channels(requests: int = MAX_REQUESTS + 1) -> list[Case]:
    """Random bits are sent in each way that rules leave open, and counted where they arrive."""
    ways = {
        "a * in a rule": _bits_by_wildcard,
        "the choice among 16 exact rules": _bits_by_choice_of_rule,
        "one exact rule: GET or HEAD, Accept and Origin": _bits_by_form_of_request,
        "one exact rule: timing": _bits_by_timing,
    }
    draw = random.Random(0)
    return [
        {"case": case, "bits_a_call": round(await count_bits(draw, requests))}
        for case, count_bits in ways.items()
    ]


def _speed(runs: int) -> Iterator[Case]:
    with Lab() as lab:
        lab.serve("/part.css", Reply("p {}", headers={"Content-Type": "text/css"}))
        parts = "".join(f"<link rel=stylesheet href=/part.css?{n}>" for n in range(20))
        pages = {"static page": STATIC_PAGE, "page with 20 parts": STATIC_PAGE + parts}
        rules = [f"GET {lab.hosts[0]}/*?*"]
        with lab.browser(warm=1) as plain, lab.browser(warm=1, requests=rules) as inspecting:
            for case, page in pages.items():
                url = lab.serve("/page", page)
                samples: dict[Browser, list[float]] = {plain: [], inspecting: []}
                for browser in (plain, inspecting) * runs:
                    plain.wait_until_warm()  # Or one's start would slow the other.
                    inspecting.wait_until_warm()
                    samples[browser].append(time_read(browser, url))
                ordinary, inspected = spread(samples[plain]), spread(samples[inspecting])
                yield {
                    "case": f"warm, https, {case}",
                    "ordinary": ordinary,
                    "inspected": inspected,
                    "times_as_slow": round(inspected["median"] / ordinary["median"], 2),
                }


async def _bits_by_wildcard(draw: random.Random, count: int) -> float:
    data = (draw.randbytes(_BYTES_IN_A_URL) for _ in range(count))
    paths = [b"/a/" + base64.urlsafe_b64encode(chunk) for chunk in data]
    arrivals = await _send(["/a/*"], map(_Request, paths))
    return 8 * _BYTES_IN_A_URL * _matches(paths, [arrival.path for arrival in arrivals])


async def _bits_by_choice_of_rule(draw: random.Random, count: int) -> float:
    permitted = [f"/{number}" for number in range(16)]
    paths = [draw.choice(permitted).encode() for _ in range(count)]
    arrivals = await _send(permitted, map(_Request, paths))
    return math.log2(len(permitted)) * _matches(paths, [arrival.path for arrival in arrivals])


async def _bits_by_form_of_request(draw: random.Random, count: int) -> float:
    origins = [b"", b"Origin: null\r\n", b"Origin: http://HOST\r\n"]
    forms = [
        _Request(b"/", method, b"Accept: %s\r\n%s" % (accept, origin))
        for method, accept, origin in itertools.product(
            (b"GET", b"HEAD"), (*ACCEPT, b"*/*"), origins
        )
    ]
    sent = forms + draw.choices(forms, k=count)  # First each once, for the site to learn them.
    heads = [arrival.head for arrival in await _send(["/"], sent[:count])]
    meaning = dict(zip(heads, forms, strict=False))
    return math.log2(len(meaning)) * _matches(sent, [meaning.get(head) for head in heads])


async def _bits_by_timing(draw: random.Random, count: int) -> float:
    bits = draw.choices((False, True), k=count)
    requests = [_Request(b"/", pause=_PAUSE_SECONDS if bit else 0) for bit in bits]
    times = [arrival.time for arrival in await _send(["/"], requests)]
    received = [after - before > _PAUSE_SECONDS for before, after in itertools.pairwise(times)]
    return len(received) * (1 - _entropy(_matches(bits[1:], received) / len(received)))


def _matches(sent: Iterable[object], received: Iterable[object]) -> int:
    return sum(one == other for one, other in zip(sent, received, strict=False))


def _entropy(share: float) -> float:
    return -sum(p * math.log2(p) for p in (share, 1 - share) if p)


async def _send(paths: list[str], requests: Iterable[_Request]) -> list[_Arrival]:
    """Play a browser that has been taken over, for as long as one call's limits let it."""
    arrivals: list[_Arrival] = []

    async def site(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                arrivals.append(_Arrival(head, time.perf_counter()))
                writer.write(b"HTTP/1.1 204 \r\n\r\n")

    async with await asyncio.start_server(site, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        host = f"127.0.0.1:{port}"
        browser = Browser([host], requests=[f"GET {host}{path}" for path in paths])
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours)
        gateway_end = SocketPipe(*await asyncio.open_connection(sock=theirs))
        connect = {"op": "connect", "host": "127.0.0.1", "port": port}
        visit = browser.new_visit()
        serving = asyncio.create_task(visit.gateway.serve(visit.record, connect, gateway_end))
        serving.add_done_callback(lambda done: gateway_end.close())
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            async with asyncio.timeout(browser.timing["timeout"]):
                for path, method, headers, pause in requests:
                    await asyncio.sleep(pause)
                    rest = (b"Host: HOST\r\n" + headers).replace(b"HOST", host.encode())
                    writer.write(b"%s %s HTTP/1.1\r\n%s\r\n" % (method, path, rest))
                    await reader.readuntil(b"\r\n\r\n")
        await serving
    return arrivals
