import asyncio
import json
import threading
import time
import uuid

import pytest
from helpers import containers, eventually

from harness import BROWSER_IMAGE, Sandbox, SandboxBudget, SandboxError, SandboxStatus
from harness.install import engine
from harness.sandbox.docker.provider import EXPIRES, DockerProvider

pytestmark = pytest.mark.usefixtures("api")
SLEEP = "import time; print('started'); time.sleep(600)"


def run(code, **declaration):
    return Sandbox.container(image=BROWSER_IMAGE, **declaration).execute(code)


@pytest.mark.parametrize(
    ("code", "declaration", "status", "exit_code", "stdout"),
    [
        ("print('é')", {}, "SUCCEEDED", 0, "é\n"),
        ("x = 1\n" * 100_000 + "print(x)", {}, "SUCCEEDED", 0, "1\n"),
        ("input()", {}, "FAILED", 1, ""),
        ("raise SystemExit(137)", {}, "FAILED", 137, ""),
        (SLEEP, {"timeout_seconds": 3}, "TIMED_OUT", None, "started\n"),
        ("while True: print('ééé')", {"max_output_bytes": 5}, "OUTPUT_LIMIT_EXCEEDED", None, "éé"),
        (
            "b'x' * (200 << 20)",
            {"budget": SandboxBudget(memory_bytes=64 << 20)},
            "OUT_OF_MEMORY",
            137,
            "",
        ),
    ],
    ids=lambda value: str(value)[:12],
)
def test_each_status(api, code, declaration, status, exit_code, stdout):
    before, result = containers(api), run(code, **declaration)
    assert (result.status, result.exit_code, result.stdout) == (
        SandboxStatus[status],
        exit_code,
        stdout,
    )
    assert containers(api) <= before


def test_cancel_and_what_the_engine_was_told(api):
    before, sandbox, results = containers(api), Sandbox.container(image=BROWSER_IMAGE), []
    thread = threading.Thread(target=lambda: results.append(sandbox.execute(SLEEP)))
    thread.start()
    (started,) = eventually(lambda: containers(api) - before)
    found = api.inspect_container(started)
    sandbox.cancel()
    thread.join()
    assert results[0].status is SandboxStatus.CANCELLED
    eventually(lambda: containers(api) <= before)
    host = found["HostConfig"]
    assert (found["Mounts"], host["LogConfig"]["Type"], host["Init"]) == ([], "none", True)
    assert (host["Memory"], host["MemorySwap"], host["NanoCpus"]) == (1 << 30, 1 << 30, 10**9)


def test_what_a_program_sees(monkeypatch, tmp_path):
    proxies = {"proxies": {"default": {"httpProxy": "http://user:hunter2@proxy.test"}}}
    (tmp_path / "config.json").write_text(json.dumps(proxies))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("HOST_SECRET", "hunter2")
    monkeypatch.setattr(engine, "_clients", {})
    result = run("""
import json, os, socket
status = dict(line.split(":\\t") for line in open("/proc/self/status").read().splitlines() if ":\\t" in line)
print(json.dumps({
    "uid": os.getuid(), "caps": int(status["CapBnd"], 16), "nnp": status["NoNewPrivs"],
    "seccomp": status["Seccomp"], "routes": open("/proc/net/route").read().count("\\n") - 1,
    "read_only": bool(os.statvfs("/").f_flag & os.ST_RDONLY), "shm": os.access("/dev/shm", os.W_OK),
    "secret": "hunter2" in str(os.environ), "socket": os.path.exists("/var/run/docker.sock"),
}))""")
    assert json.loads(result.stdout) == {
        "uid": 65534,
        "caps": 0,
        "nnp": "1",
        "seccomp": "2",
        "routes": 0,
        "read_only": True,
        "shm": False,
        "secret": False,
        "socket": False,
    }


@pytest.mark.parametrize(
    ("code", "budget", "error"),
    [
        (
            "import subprocess; [subprocess.Popen(['sleep', '9']) for _ in range(40)]",
            {"pids": 16},
            "BlockingIOError",
        ),
        ("open('/tmp/f', 'wb').write(bytes(9 << 20))", {"scratch_bytes": 8 << 20}, "No space left"),
    ],
)
def test_a_budget_is_what_stops_it(code, budget, error):
    assert error in run(code, budget=SandboxBudget(**budget)).stderr
    assert run(code).status is SandboxStatus.SUCCEEDED


def test_each_call_is_fresh_in_both_forms_inside_a_running_loop():
    sandbox, code = Sandbox.container(image=BROWSER_IMAGE), "open('/tmp/mark', 'x')"

    async def both():
        return [sandbox.execute(code).exit_code, (await sandbox.aexecute(code)).exit_code]

    assert asyncio.run(both()) == [0, 0]


def test_a_provider_is_made_once_and_late():
    made = []
    sandbox = Sandbox.provider(lambda: made.append(1) or DockerProvider(), name="mine")
    assert made == []
    assert [sandbox.execute("print(1)").stdout for _ in range(2)] == ["1\n"] * 2 and made == [1]


def test_docker_path_builds_at_first_use_and_a_volume_is_no_way_round_the_budget(api, tmp_path):
    sandbox, mark = Sandbox.container(docker_path=tmp_path), uuid.uuid4().hex
    with pytest.raises(SandboxError, match="no Dockerfile"):
        sandbox.execute("")
    lines = [f"FROM {BROWSER_IMAGE}", f"ENV MARK={mark}", "VOLUME /var/tmp", 'ENTRYPOINT ["false"]']
    (tmp_path / "Dockerfile").write_text("\n".join(lines))
    result = sandbox.execute("import os; print(os.environ['MARK']); open('/var/tmp/x', 'w')")
    api.remove_image(sandbox._provider._built)
    assert result.stdout.strip() == mark and "Read-only" in result.stderr


def test_a_missing_image_is_an_error_and_nothing_runs_on_the_host(tmp_path):
    with pytest.raises(SandboxError, match="no image no-such:1"):
        Sandbox.container(image="no-such:1").execute(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert not (tmp_path / "ran").exists()


def test_the_ordinary_network_is_given_or_refused_but_never_faked(api):
    code = "print(open('/proc/net/route').read().count('eth0') > 0)"
    if engine.has_bridge(api):
        assert run(code, network=True).stdout == "True\n"
    else:
        with pytest.raises(SandboxError, match="bridge"):
            run(code, network=True)


def test_each_start_removes_our_expired_containers_and_no_others(api):
    def make(labels):
        return api.create_container(BROWSER_IMAGE, "true", labels=labels)["Id"]

    expired, live, foreign = make({EXPIRES: "+0"}), make({EXPIRES: "+99"}), make({})
    time.sleep(1.1)  # The engine counts whole seconds.
    run("")
    left = {container["Id"] for container in api.containers(all=True)}
    api.remove_container(live)
    api.remove_container(foreign)
    assert expired not in left and {live, foreign} <= left
