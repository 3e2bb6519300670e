"""`harness bench --requests`: what request rules cost, and how much still gets past them.

docs/networks.md has the method.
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

from harness import loop
from harness.bench.speed import STATIC, spread, timed
from harness.browser import Browser
from harness.gateway.inspection.headers import ACCEPT
from harness.gateway.record import MAX_REQUESTS
from harness.lab.lab import Lab, Reply
from harness.tunnel.frames import Json
from harness.tunnel.pipes import SocketPipe

PAUSE = 0.008  # It stands for a 1, and no pause for a 0.
_RUN = 6135  # As base64, with its rule's path, this many bytes nearly fill the longest URL.
Heard = list[tuple[bytes, float]]


def measure(runs: int) -> Iterator[Json]:
    yield from _speed(runs)
    yield from loop.run(channels())


def _speed(runs: int) -> Iterator[Json]:
    with Lab() as lab:
        lab.serve("/part.css", Reply("p {}", headers={"Content-Type": "text/css"}))
        parts = "".join(f"<link rel=stylesheet href=/part.css?{n}>" for n in range(20))
        pages = {"static page": STATIC, "page with 20 parts": STATIC + parts}
        rules = [f"GET {lab.hosts[0]}/*?*"]
        with lab.browser(warm=1) as plain, lab.browser(warm=1, requests=rules) as ruled:
            for case, page in pages.items():
                url, samples = lab.serve("/page", page), dict[Browser, list[float]]()
                for browser in (plain, ruled) * runs:
                    plain.wait_until_warm()  # Or one's start would slow the other.
                    ruled.wait_until_warm()
                    samples.setdefault(browser, []).append(timed(browser, url))
                before, after = spread(samples[plain]), spread(samples[ruled])
                yield {
                    "case": f"warm, https, {case}",
                    "ordinary": before,
                    "inspected": after,
                    "times_as_slow": round(after["median"] / before["median"], 2),
                }


async def channels(requests: int = MAX_REQUESTS + 1) -> list[Json]:
    """Random bits are sent in each way that rules leave open, and counted where they arrive."""
    draw = random.Random(0)

    paths = [b"/a/" + base64.urlsafe_b64encode(draw.randbytes(_RUN)) for _ in range(requests)]
    heard = await _send(["/a/*"], ((b"GET", path, b"", 0) for path in paths))
    star = 8 * _RUN * _right(paths, [head.split()[1] for head, _ in heard])

    links = [f"/{number}" for number in range(16)]
    paths = [draw.choice(links).encode() for _ in range(requests)]
    heard = await _send(links, ((b"GET", path, b"", 0) for path in paths))
    choice = math.log2(len(links)) * _right(paths, [head.split()[1] for head, _ in heard])

    origins = [b"", b"Origin: null\r\n", b"Origin: http://HOST\r\n"]
    forms = [
        (method, b"/", b"Accept: %s\r\n%s" % (accept, origin), 0.0)
        for method, accept, origin in itertools.product(
            (b"GET", b"HEAD"), (*ACCEPT, b"*/*"), origins
        )
    ]
    sent = forms + draw.choices(forms, k=requests)  # First each once, for the site to learn them.
    heads = [head for head, _ in await _send(["/"], sent[:requests])]
    meaning = dict(zip(heads, forms, strict=False))
    form = math.log2(len(meaning)) * _right(sent, [meaning.get(head) for head in heads])

    bits = draw.choices((False, True), k=requests)
    heard = await _send(["/"], ((b"GET", b"/", b"", PAUSE * bit) for bit in bits))
    gaps = [after - before > PAUSE for (_, before), (_, after) in itertools.pairwise(heard)]
    timing = len(gaps) * (1 - _entropy(_right(bits[1:], gaps) / len(gaps)))

    found = {
        "a * in a rule": star,
        "the choice among 16 exact rules": choice,
        "one exact rule: GET or HEAD, Accept and Origin": form,
        "one exact rule: timing": timing,
    }
    return [{"case": case, "bits_a_call": round(count)} for case, count in found.items()]


def _right(sent: Iterable[object], read: Iterable[object]) -> int:
    return sum(one == other for one, other in zip(sent, read, strict=False))


def _entropy(share: float) -> float:
    return -sum(p * math.log2(p) for p in (share, 1 - share) if p)


async def _send(paths: list[str], requests: Iterable[tuple[bytes, bytes, bytes, float]]) -> Heard:
    """Play a browser that has been taken over, for as long as one call's limits let it."""
    heard: Heard = []

    async def site(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            while True:
                heard.append((await reader.readuntil(b"\r\n\r\n"), time.perf_counter()))
                writer.write(b"HTTP/1.1 204 \r\n\r\n")

    async with await asyncio.start_server(site, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        host = f"127.0.0.1:{port}"
        browser = Browser([host], requests=[f"GET {host}{path}" for path in paths])
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours)
        end = SocketPipe(*await asyncio.open_connection(sock=theirs))
        asked = {"op": "connect", "host": "127.0.0.1", "port": port}
        visit = browser.new_visit()
        serving = asyncio.create_task(visit.gateway.serve(visit.record, asked, end))
        serving.add_done_callback(lambda done: end.close())
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            async with asyncio.timeout(browser.timing["timeout"]):
                for method, path, headers, pause in requests:
                    await asyncio.sleep(pause)
                    rest = (b"Host: HOST\r\n" + headers).replace(b"HOST", host.encode())
                    writer.write(b"%s %s HTTP/1.1\r\n%s\r\n" % (method, path, rest))
                    await reader.readuntil(b"\r\n\r\n")
        await serving
    return heard
