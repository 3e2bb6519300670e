"""`harness bench`: speed and memory, against the first draft in the same run."""

import asyncio
import contextlib
import functools
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import psutil

from harness import loop
from harness.bench.timing import STATIC_PAGE, Case, Spread, over_http, spread, time_read
from harness.browser import Browser
from harness.errors import SandboxError
from harness.gateway.record import Record
from harness.install import engine
from harness.lab.first_draft import FirstDraft
from harness.lab.lab import Lab
from harness.resources import BROWSER_IMAGE
from harness.sandbox.docker.provider import Container
from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox

_SCRIPTED_PAGE = "<!doctype html><body><script>document.body.append('Do' + 'ne.')</script>"
_MIB = 1 << 20


class _Burst(Spread):
    total: float


def measure_speed(runs: int) -> Iterator[Case]:
    yield loop.run(_tunnel(runs))
    with Lab() as lab:
        secure = lab.serve("/static", STATIC_PAGE)
        static = over_http(secure)
        scripted = over_http(lab.serve("/scripted", _SCRIPTED_PAGE))
        yield _one_at_a_time("warm, static page", lab, static, runs, warm=1)
        yield _one_at_a_time("warm, static page, https", lab, secure, runs, warm=1)
        yield _one_at_a_time("warm, scripted page", lab, scripted, runs, warm=1)
        yield _one_at_a_time("cold", lab, static, runs, warm=0)
        yield _two_at_a_time(lab, static, 2 * runs)
        yield _idle_container(lab)


def _one_at_a_time(case: str, lab: Lab, url: str, runs: int, warm: int) -> Case:
    """The two tools take turns, so that noise falls on both."""
    draft, draft_times, hardened_times = FirstDraft(lab), [], []
    with lab.browser(warm=warm) as browser:
        for _ in range(runs):
            browser.wait_until_warm()  # Or its start would slow the first draft.
            draft_times.append(time_read(draft, url))
            hardened_times.append(time_read(browser, url))
    first_draft, hardened = spread(draft_times), spread(hardened_times)
    return {
        "case": case,
        "first_draft": first_draft,
        "hardened": hardened,
        "times_faster": round(first_draft["median"] / hardened["median"], 2),
    }


def _two_at_a_time(lab: Lab, url: str, calls: int) -> Case:
    first_draft = _burst(FirstDraft(lab), url, calls)
    with lab.browser(warm=2) as browser:
        hardened = _burst(browser, url, calls)
    return {
        "case": f"{calls} calls, two at a time",
        "first_draft": first_draft,
        "hardened": hardened,
        "times_faster": round(first_draft["total"] / hardened["total"], 2),
    }


def _burst(tool: Browser | FirstDraft, url: str, calls: int) -> _Burst:
    start = time.perf_counter()
    with ThreadPoolExecutor(2) as threads:
        samples = list(threads.map(lambda _: time_read(tool, url, rested=False), range(calls)))
    return {**spread(samples), "total": round(time.perf_counter() - start, 1)}


def _idle_container(lab: Lab) -> Case:
    with lab.browser(warm=1) as browser:
        time.sleep(2)
        container = browser.containers.pool.ready[0].process
        assert isinstance(container, Container)
        stats = engine.connect().stats(container.id, stream=False)
    return {
        "case": "idle warm container",
        "MiB": round(stats["memory_stats"]["usage"] / _MIB),
        "pids": stats["pids_stats"]["current"],
    }


async def _tunnel(runs: int) -> Case:
    peak = before = psutil.Process().memory_info().rss

    async def send(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal peak
        with contextlib.closing(writer):
            for _ in range(40):
                writer.write(bytes(500_000))
                await writer.drain()
                peak = max(peak, psutil.Process().memory_info().rss)

    samples = []
    link = await Link.start(Sandbox.container(image=BROWSER_IMAGE), "lab.sink", {}, 600)
    try:
        async with await asyncio.start_server(send, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            for _ in range(runs):
                gateway = Browser([f"127.0.0.1:{port}"]).gateway
                link.tunnel.serve = functools.partial(gateway.serve, Record())
                start = time.perf_counter()
                if (await link.tunnel.call("pull", {"port": port}))["bytes"] != 20_000_000:
                    raise SandboxError("The tunnel lost bytes.")
                samples.append(time.perf_counter() - start)
    finally:
        await link.close()
    return {
        "case": "20 MB through the tunnel",
        "hardened": spread(samples),
        "MB_per_second": round(20 / statistics.median(samples)),
        "host_growth_MiB": round((peak - before) / _MIB, 1),
    }
