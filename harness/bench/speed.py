"""Speed and memory, against the first draft in the same run. docs/performance.md has the method."""

import asyncio
import contextlib
import functools
import gc
import math
import statistics
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

import psutil

from harness import loop
from harness.browser import Browser
from harness.errors import SandboxError
from harness.gateway.record import Record
from harness.install import engine
from harness.lab.first_draft import FirstDraft
from harness.lab.lab import Lab, Reply
from harness.resources import BROWSER_IMAGE
from harness.sandbox.docker.provider import Container
from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import Json

STATIC = (
    "<!doctype html><title>Bench</title><h1>Bench</h1>" + "<p>Some text to read." * 40 + " Done."
)
SCRIPTED = "<!doctype html><body><script>document.body.append('Do' + 'ne.')</script>"
MIB = 1 << 20


def timed(tool: Browser | FirstDraft, url: str, *, rested: bool = True) -> float:
    if rested:
        if isinstance(tool, Browser):
            tool.wait_until_warm()
        time.sleep(0.3)  # For the last container to go.
    start = time.perf_counter()
    page = tool.browse_page(url)
    seconds = time.perf_counter() - start
    if "Done." not in page.get("text", ""):
        raise SandboxError(f"The benchmark's page was not read: {page.get('error')}")
    return seconds


def spread(samples: list[float]) -> Json:
    p95 = sorted(samples)[math.ceil(0.95 * len(samples)) - 1]
    return {"median": round(statistics.median(samples), 4), "p95": round(p95, 4)}


def speed(runs: int) -> Iterator[Json]:
    """One result for each case. The two tools take turns, so that noise falls on both."""
    yield loop.run(_tunnel(runs))
    with Lab() as lab:
        draft, secure = FirstDraft(lab), lab.serve("/static", STATIC)
        static, scripted = (
            url.replace("https", "http") for url in (secure, lab.serve("/scripted", SCRIPTED))
        )
        for case, url, warm in (
            ("warm, static page", static, 1),
            ("warm, static page, https", secure, 1),
            ("warm, scripted page", scripted, 1),
            ("cold", static, 0),
        ):
            with lab.browser(warm=warm) as browser:
                pairs = []
                for _ in range(runs):
                    browser.wait_until_warm()  # Or its start would slow the first draft.
                    pairs.append((timed(draft, url), timed(browser, url)))
            theirs, ours = (spread(list(samples)) for samples in zip(*pairs, strict=True))
            ratio = round(theirs["median"] / ours["median"], 2)
            yield {"case": case, "first_draft": theirs, "hardened": ours, "times_faster": ratio}
        theirs = _burst(draft, static, 2 * runs)
        with lab.browser(warm=2) as browser:
            ours = _burst(browser, static, 2 * runs)
        ratio = round(theirs["total"] / ours["total"], 2)
        case = f"{2 * runs} calls, two at a time"
        yield {"case": case, "first_draft": theirs, "hardened": ours, "times_faster": ratio}
        with lab.browser(warm=1) as browser:
            yield {"case": "idle warm container", **_idle(browser)}


def isolation(sandboxes: Mapping[str, Sandbox], runs: int) -> Iterator[Json]:
    """What each sandbox costs. Core-seconds are this machine's, less what it uses when idle."""
    with Lab() as lab:
        url = lab.serve("/static", STATIC).replace("https", "http")
        for case, sandbox in sandboxes.items():
            with lab.browser(sandbox=sandbox, warm=1) as browser:
                warm = [timed(browser, url) for _ in range(runs)]
            before = _core_seconds()
            time.sleep(5)
            idle, before, start = (_core_seconds() - before) / 5, _core_seconds(), time.monotonic()
            with lab.browser(sandbox=sandbox) as browser:
                cold = [timed(browser, url) for _ in range(runs)]
            cost = round((_core_seconds() - before - idle * (time.monotonic() - start)) / runs, 2)
            yield {"case": case, "cold": spread(cold), "warm": spread(warm), "core_seconds": cost}


def _core_seconds() -> float:
    spent = psutil.cpu_times()
    return float(spent.user + spent.nice + spent.system)


def _burst(tool: Browser | FirstDraft, url: str, calls: int) -> Json:
    start = time.perf_counter()
    with ThreadPoolExecutor(2) as threads:
        samples = list(threads.map(lambda _: timed(tool, url, rested=False), range(calls)))
    return spread(samples) | {"total": round(time.perf_counter() - start, 1)}


def _idle(browser: Browser) -> Json:
    time.sleep(2)
    container = browser.containers.pool.ready[0].process
    assert isinstance(container, Container)
    stats = engine.connect().stats(container.id, stream=False)
    return {
        "MiB": round(stats["memory_stats"]["usage"] / MIB),
        "pids": stats["pids_stats"]["current"],
    }


async def _tunnel(runs: int) -> Json:
    peak = before = psutil.Process().memory_info().rss

    async def send(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal peak
        with contextlib.closing(writer):
            for _ in range(40):
                writer.write(bytes(500_000))
                await writer.drain()
                peak = max(peak, psutil.Process().memory_info().rss)

    link, samples = (
        await Link.start(Sandbox.container(image=BROWSER_IMAGE), "lab.sink", {}, 600),
        [],
    )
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
        "host_growth_MiB": round((peak - before) / MIB, 1),
    }


def soak(calls: int = 300, step: int = 50) -> Iterator[Json]:
    """Every call leaves a cookie and a stored value, and reports any that it finds."""
    script = """<body><script>document.body.append(document.cookie || localStorage.seen || "clean");
        document.cookie = "seen=1; max-age=999"; localStorage.seen = "stored"</script>"""
    host, crossed = psutil.Process(), 0
    with Lab() as lab, lab.browser(warm=2) as browser, ThreadPoolExecutor(2) as threads:
        url = lab.serve("/soak", Reply(script))
        for done in range(step, calls + 1, step):
            crossed += sum(
                page.get("text") != "clean"
                for page in threads.map(browser.browse_page, [url] * step)
            )
            browser.wait_until_warm()
            time.sleep(1)
            gc.collect()
            yield {
                "case": f"after {done} calls",
                "threads": threading.active_count(),
                "descriptors": host.num_fds(),
                "host_MiB": round(host.memory_info().rss / MIB, 1),
                "failed_or_saw_state": crossed,
            }
