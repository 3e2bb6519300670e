"""Each fault ends in a coded error, a next call that works, and no container left."""

import asyncio
import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import Hello, containers, eventually
from jupyter_client.manager import start_new_kernel

from harness import BROWSER_IMAGE, Browser, Sandbox, SandboxBudget, loop
from harness.gateway.record import Record
from harness.lab import Reply
from harness.sandbox import link, pool

HOME = "https://approved.test/"


@pytest.fixture(autouse=True)
def nothing_left(api, lab):
    before = containers(api)
    yield before
    assert containers(api) <= before


@pytest.fixture
def started(api, nothing_left):
    return lambda: containers(api) - nothing_left


def budget(**limits):
    return {"sandbox": Sandbox.container(image=BROWSER_IMAGE, budget=SandboxBudget(**limits))}


@pytest.mark.parametrize(
    ("reply", "settings", "codes"),
    [
        (Reply(delay=600), {"timeout_seconds": 4}, {"timeout"}),
        (Reply("<p>drip", repeat=None, pause=0.3), {"timeout_seconds": 4}, {"timeout"}),
        (Reply("word " * 9999, repeat=None), {"timeout_seconds": 6}, {"too_large", "timeout"}),
        (Reply(status=0), {}, {"connection_failed"}),
        (
            Reply("9\r\n<p>half", headers={"Transfer-Encoding": "chunked"}),
            {},
            {"connection_failed"},
        ),
        (
            "<script>for (a = [];;) a.push(new Uint8Array(1e7).fill(1))</script>",
            budget(memory_bytes=320 << 20),
            {"out_of_memory"},
        ),
    ],
    ids=["silent", "trickles", "endless", "hangs up", "stops halfway", "memory"],
)
def test_a_bad_page(lab, reply, settings, codes):
    with lab.browser(**settings) as browser:
        assert browser.browse_page(lab.serve("/fault", reply)).get("code") in codes
        assert browser.browse_page(HOME)["status"] == 200


def test_the_byte_limit(lab, browser, monkeypatch):
    monkeypatch.setattr("harness.browser.visit.Record", lambda: Record(max_bytes=100_000))
    assert (
        browser.browse_page(lab.serve("/fault", Reply("x" * 999, repeat=200)))["code"]
        == "too_large"
    )


def test_a_port_where_nothing_listens():
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        host = f"127.0.0.1:{reserved.getsockname()[1]}"
    with Browser([host]) as browser:
        assert browser.browse_page(f"http://{host}/")["code"] == "connection_failed"


KILL = """for p in /proc/[0-9]*; do
    if [ $p != /proc/$$ ] && grep -qa -- "$0" $p/cmdline; then kill -9 ${p#/proc/}; fi; done"""


@pytest.mark.parametrize(
    ("command", "page", "codes"),
    [
        (
            ["sh", "-c", KILL, "--type=rendere[r]"],
            "<script>for (;;);</script>",
            {"browser_crashed"},
        ),
        (["sh", "-c", KILL, "remote-debugging-pip[e]"], Reply(delay=600), {"browser_crashed"}),
    ],
    ids=["renderer", "browser"],
)
def test_trouble_in_the_container(api, lab, started, command, page, codes):
    connected = threading.Event()
    with (
        lab.browser(timeout_seconds=8, audit=lambda event: connected.set()) as browser,
        ThreadPoolExecutor() as threads,
    ):
        call = threads.submit(browser.browse_page, lab.serve("/fault", page))
        assert connected.wait(60)
        api.exec_start(api.exec_create(started().pop(), command), detach=True)
        assert call.result().get("code") in codes
        assert browser.browse_page(HOME)["status"] == 200


FORK = """import os, time
while True:
    try: os.fork() or time.sleep(99)
    except OSError: time.sleep(.01)"""
WORKERS = """<body><script src=/gate></script><script>
Promise.all(Array.from({ length: 30 }, () => new Promise((done) => (new Worker("data:,postMessage(1)").onmessage = done))))
  .then(() => document.body.append("fine"))</script>"""
FETCH = """<body><script src=/gate></script><script>
fetch("/").then((r) => r.text()).then(() => document.body.append("fine"))</script>"""


def out_of_pids(stats, run):
    return stats()["pids_stats"]["current"] >= SandboxBudget().pids - 1


def out_of_scratch(stats, run):
    blocks, size, free = map(int, run("stat", "-fc%b %S %a", "/tmp").split())
    return (blocks * size, free) == (SandboxBudget().scratch_bytes, 0)


@pytest.mark.parametrize(
    ("command", "page", "reached", "outcomes"),
    [
        (["python3", "-c", FORK], WORKERS, out_of_pids, {"browser_crashed"}),
        # A read needs scratch space only in a Chromium that keeps its shared memory there.
        (
            ["sh", "-c", "cat /dev/zero >/tmp/fill"],
            FETCH,
            out_of_scratch,
            {"fine", "browser_crashed"},
        ),
    ],
    ids=["pids", "scratch"],
)
def test_a_limit_is_reached_during_a_call(api, serve, started, command, page, reached, outcomes):
    """The page waits at a gate until the engine shows the limit to be reached. The control is the same page."""

    class Gated(Hello):
        def do_GET(self):
            if self.path == "/gate":
                arrived.set()
                go.wait(60)
            self.send_response(200)
            self.send_header(
                "Content-Type",
                "text/javascript" if self.path == "/gate" else "text/html; charset=utf-8",
            )
            self.end_headers()
            self.wfile.write(page.encode() if self.path == "/page" else b"0")

    def run(*words):
        return api.exec_start(api.exec_create(container, words))

    arrived, go, host = threading.Event(), threading.Event(), f"localhost:{serve(Gated)}"
    with (
        Browser([host], timeout_seconds=40, wait_seconds=10) as browser,
        ThreadPoolExecutor() as threads,
    ):
        call = threads.submit(browser.browse_page, f"http://{host}/page")
        assert arrived.wait(60)
        api.exec_start(api.exec_create(container := started().pop(), command), detach=True)
        eventually(lambda: reached(lambda: api.stats(container, stream=False, one_shot=True), run))
        go.set()
        assert call.result().get("code", call.result().get("text")) in outcomes
        assert browser.browse_page(f"http://{host}/page")["text"] == "fine"


def test_a_budget_too_small_to_start_says_so(lab, caplog):
    with lab.browser(**budget(memory_bytes=32 << 20)) as browser:
        assert browser.browse_page(HOME)["code"] == "no_sandbox"
    assert "memory_bytes" in caplog.text


def test_a_warm_container_that_dies_is_replaced(api, lab, started):
    with lab.browser(warm=1) as browser:
        api.kill(dead := started().pop())
        assert browser.browse_page(HOME)["status"] == 200
        eventually(lambda: dead not in started())


def test_a_warm_container_that_grows_old_is_replaced(lab, started, monkeypatch):
    monkeypatch.setattr(pool, "IDLE_SECONDS", 1)
    with lab.browser(warm=1) as browser:
        old = started()
        eventually(lambda: started() and not started() & old)
        assert browser.browse_page(HOME)["status"] == 200


@pytest.mark.parametrize("seconds", [0.05, 0.6, 4])
def test_a_cancelled_call(lab, browser, started, seconds):
    with pytest.raises(TimeoutError):
        asyncio.run(
            asyncio.wait_for(browser.abrowse_page(lab.serve("/fault", Reply(delay=600))), seconds)
        )
    eventually(lambda: not browser.containers._calls and not started())
    assert browser.browse_page(HOME)["status"] == 200
    browser.close()


OWNER = """
from harness import *
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
browser = Browser([], warm=1).__enter__()
sandbox = Sandbox.container(image=BROWSER_IMAGE, timeout_seconds=600)
print("ready", flush=True)
sandbox.execute("while True: pass")
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_containers_end_with_their_owner(api, how):
    with subprocess.Popen([sys.executable, "-c", OWNER], stdout=-1, stderr=-3) as owner:
        owner.stdout.readline()
        eventually(lambda: len(running(api, owner.pid)) == 2)
        owner.send_signal(how)
    eventually(lambda: not containers(api, owner.pid), 10)


def test_containers_end_with_a_killed_kernel(api):
    kernel, client = start_new_kernel()
    pid = kernel.provisioner.pid
    client.execute(OWNER)
    eventually(lambda: len(running(api, pid)) == 2, 60)
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not containers(api, pid), 10)
    client.stop_channels()
    kernel.shutdown_kernel(now=True)


def running(api, pid):
    return api.containers(filters={"label": f"browser-sandbox-lab.owner={pid}"})


def test_a_container_ends_at_its_deadline_with_no_help():
    async def abandon():
        process = await Sandbox.container(image=BROWSER_IMAGE).start(
            "while True: pass", seconds=0.1
        )
        ended = await asyncio.wait_for(process.wait(), 60)
        await process.kill()
        return ended.code

    assert loop.run(abandon()) == 124


HOSTILE = """
import json, os, struct, time
def frame(kind, number, data=b""): return struct.pack("!BII", kind, number, len(data)) + data
def opened(n, **request): return frame(1, n, json.dumps({"op": "connect", **request}).encode())
def main(settings):
    os.read(0, 9999)
    os.write(1, frame(2, 1, b'{"playwright": "VERSION"}') + frame(5, 1))
    while b'"read"' not in os.read(0, 9999): pass
    out = open(1, "wb", 0)
    ATTACK
    time.sleep(600)
"""


@pytest.mark.parametrize(
    ("attack", "codes"),
    [
        ("out.write(b'garbage' * 9)", {"protocol_error"}),
        ("out.write(struct.pack('!BII', 2, 3, 2**32 - 1))", {"protocol_error"}),
        ("[out.write(frame(2, 3, bytes(65536))) for _ in range(9999)]", {"protocol_error"}),
        (
            "[out.write(opened(2 * n, host=f'h{n}.test', port=80)) for n in range(1, 9999)]",
            {"too_large"},
        ),
        (
            "[out.write(opened(2 * n, host='localhost', port=PORT) + frame(2, 2 * n, b'GET / HTTP/1.0\\r\\n\\r\\n')) for n in range(1, 200)]",
            {"timeout"},
        ),
        ("[os.write(2, bytes(65536)) for _ in iter(int, 1)]", {"timeout"}),
    ],
    ids=[
        "garbage",
        "huge frame",
        "huge answer",
        "thousands of streams",
        "never reads",
        "log flood",
    ],
)
def test_a_hostile_program_in_the_container(serve, monkeypatch, attack, codes):
    from harness.resources import PLAYWRIGHT_VERSION

    class Fountain(Hello):
        def do_GET(self):
            if self.path == "/next":
                return super().do_GET()
            with contextlib.suppress(OSError):
                for _ in range(999):
                    self.wfile.write(block)

    block = bytes(1 << 20)
    port, files = serve(Fountain), dict(link.guest_files("browser.launch"))
    program = HOSTILE.replace("VERSION", PLAYWRIGHT_VERSION).replace(
        "ATTACK", attack.replace("PORT", str(port))
    )
    name = next(path for path in files if path.endswith("/launch.py"))
    with Browser([f"localhost:{port}"], timeout_seconds=4) as browser:
        with monkeypatch.context() as patch:
            patch.setattr(link, "guest_files", lambda module: files | {name: program.encode()})
            tracemalloc.start()
            page = browser.browse_page(f"http://localhost:{port}/")
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert page["code"] in codes and len(page["blocked"]) <= 50
        assert peak < 100 << 20  # It is offered gigabytes. The tunnel's limits add up to less.
        assert browser.browse_page(f"http://localhost:{port}/next")["title"] == "Hi"
