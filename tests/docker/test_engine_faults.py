"""An engine that falls short, a clock that is wrong, and a server that is told to stop."""

import json
import signal
import subprocess
import sys
import time

import psutil
import pytest
from docker.errors import APIError
from helpers import containers, eventually

from harness import BROWSER_IMAGE, Exit, Sandbox, SandboxBudget, SandboxStatus, loop
from harness.install import engine
from harness.sandbox.docker import provider

SANDBOX = Sandbox.container(image=BROWSER_IMAGE)


@pytest.fixture
def make(api):
    made = []

    def container(expires, *, running):
        labels = {provider.EXPIRES: expires}
        found = api.create_container(BROWSER_IMAGE, entrypoint=["sleep", "99"], labels=labels)
        made.append(found["Id"])
        if running:
            api.start(found)
        return found["Id"]

    yield container
    for identity in made:
        provider.remove(api, identity)


def present(api):
    return {found["Id"] for found in api.containers(all=True)}


@pytest.mark.parametrize("error", [-86_400, 86_400])
def test_a_wrong_clock_removes_no_live_container(api, monkeypatch, error):
    now = time.time
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now() + error)
        first = loop.run(SANDBOX.start("import time; time.sleep(99)", seconds=99))
    monkeypatch.setattr(time, "time", lambda: now() - error)
    SANDBOX.execute("")
    left = present(api)
    loop.run(first.kill())
    assert first.id in left


def test_expiry_goes_by_the_engines_clock(api, make):
    # Each is still to expire as it starts, or another test's sandbox could remove it before that.
    expired, later = make("+2", running=True), make("+3", running=False)
    lasting = make("+600", running=True)
    eventually(lambda: SANDBOX.execute("") and not {expired, later} & present(api))
    assert lasting in present(api)


@pytest.mark.parametrize("refuses", [True, False])
def test_a_container_that_is_not_removed_is_reported_once(api, monkeypatch, caplog, refuses):
    def fail(*arguments, **options):
        if refuses:
            raise APIError("500", explanation="device or resource busy")

    sleeper = loop.run(SANDBOX.provided().start(SANDBOX.declaration, ["sleep", "99"]))
    with monkeypatch.context() as patch:
        patch.setattr(engine.connect(), "remove_container", fail)
        patch.setattr(provider, "GRACE_SECONDS", 0.2)
        loop.run(sleeper.kill())
    provider.remove(api, sleeper.id)
    (said,) = [line for line in caplog.messages if f"docker rm -f {sleeper.id[:12]}" in line]
    assert ("resource busy" if refuses else "still there") in said


def test_an_ordinary_end_reports_nothing_and_keeps_no_socket(api, caplog):
    kept, counts = [], []
    for _ in range(14):  # The first few fill docker-py's cache of connections.
        kept.append(loop.run(SANDBOX.start("", seconds=99)))
        loop.run(kept[-1].kill())
        counts.append(psutil.Process().num_fds())
    assert not caplog.records and counts[-1] < counts[-7] + 4


def test_an_engine_that_cannot_limit_swap_is_warned_of_once(api, monkeypatch, caplog):
    client = engine.connect()
    info, create = client.info(), client.create_container
    monkeypatch.setattr(engine, "_warned", set())
    monkeypatch.setattr(client, "info", lambda: info | {"SwapLimit": False})
    warned = {"Warnings": ["Memory limited without swap."]}
    monkeypatch.setattr(client, "create_container", lambda *a, **k: create(*a, **k) | warned)
    assert [SANDBOX.execute("print(1)").stdout for _ in range(2)] == ["1\n"] * 2
    assert caplog.messages == [engine.NO_SWAP_LIMIT]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("busy", [False, True])
def test_the_mcp_server_stops_at_a_signal_with_its_input_open(api, tmp_path, number, busy):
    (policy := tmp_path / "p.toml").write_text(f"version = 1\nwarm = {int(not busy)}")
    command = [sys.executable, "-m", "harness", "mcp", "--policy", policy, "--tools", "run_python"]
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    call = {"name": "run_python", "arguments": {"code": "import time; time.sleep(99)"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        *[{"id": 2, "method": "tools/call", "params": call}] * busy,
    ]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    def heed():  # A shell starts a background job with SIGINT ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, text=True, preexec_fn=heed, **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0"} | message), file=server.stdin, flush=True)
        assert "serverInfo" in server.stdout.readline()
        eventually(lambda: len(containers(api, server.pid)) == 1)
        server.send_signal(number)
        assert server.wait(30) == 130
        assert not containers(api, server.pid) and server.stderr.read() == ""


def test_a_kill_for_memory_is_known_though_the_engine_never_tells(api, monkeypatch):
    """Under cgroup v2 the `oom` event can come after the container has gone."""
    monkeypatch.setattr(provider, "Exit", lambda code, cause: Exit(code, "exited"))
    small = SANDBOX.changed(budget=SandboxBudget(memory_bytes=64 << 20))
    result = small.execute("b'x' * (200 << 20)")
    assert (result.status, result.stderr) == (SandboxStatus.OUT_OF_MEMORY, "")
    assert small.execute("import os; os.kill(os.getpid(), 9)").status is SandboxStatus.FAILED
