"""Each provider check passes on Docker, and fails on a provider with that one hole."""

import json
import os

import pytest
from helpers import IN_TURN, containers, harness

from harness import BROWSER_IMAGE, ConfigError, Sandbox
from harness.sandbox.checks import lifetime
from harness.sandbox.checks.run import CHECKS
from harness.sandbox.docker.provider import DockerProvider, remove
from harness.sandbox.provider import STDOUT

pytestmark = pytest.mark.usefixtures("api")


def changed(folder, **changes):
    class Weakened(DockerProvider):
        def options(self, declaration):
            options = super().options(declaration)
            for key, value in changes.items():
                table = options if key in ("user", "environment") else options["host_config"]
                table[key] = value(folder) if callable(value) else value
            return options

    return Weakened


class NeverKills(DockerProvider):
    async def start(self, declaration, command):
        async def only_hang_up():
            process.close()

        process = await super().start(declaration, command)
        process.kill = only_hang_up
        return process


class Buffers(DockerProvider):
    async def start(self, declaration, command):
        async def read_all():
            chunks = []
            while data := (await read())[1]:
                chunks.append(data)
            return STDOUT, b"".join(chunks)

        process = await super().start(declaration, command)
        read, process.read = process.read, read_all
        return process


HOLES = [
    ("identity", {"user": "0:0"}, "as root"),
    ("capabilities", {"cap_drop": []}, "CapBnd"),
    ("capabilities", {"security_opt": []}, "set-user-id"),
    ("read_only_root", {"read_only": False}, "writable"),
    ("cpu", {"nano_cpus": None}, "it took"),
    ("memory", {"mem_limit": None, "memswap_limit": None}, "filled 256"),
    ("pids", {"pids_limit": None}, "started 136"),
    ("scratch", {"tmpfs": {"/tmp": "size=64m,mode=1777"}}, "wrote 16"),
    ("scratch", {"ipc_mode": "private"}, "/dev/shm"),
    ("time_limit", NeverKills, "still running"),
    ("output_limit", Buffers, "did not arrive"),
    ("no_network", {"network_mode": "host"}, "reached a witness"),
    (
        "no_host_secrets",
        {"environment": lambda _: {"A": os.environ["HARNESS_CANARY"]}},
        "variable A",
    ),
    ("no_host_secrets", {"binds": lambda folder: [f"{folder}:/mnt:ro"]}, "a mount at /mnt"),
    ("no_state", {"tmpfs": {}, "binds": lambda folder: [f"{folder}:/tmp"]}, "found the file"),
    ("killed_owner", {"auto_remove": False}, "still there"),
]


@pytest.mark.parametrize(("name", "hole", "words"), HOLES, ids=[f"{n}-{w}" for n, _, w in HOLES])
def test_a_check_finds_its_hole(api, tmp_path, request, name, hole, words):
    tmp_path.chmod(0o777)
    (tmp_path / "key").touch()
    provider, started = (
        hole if isinstance(hole, type) else changed(tmp_path, **hole),
        tmp_path / "ids",
    )

    class Noted(provider):
        clean_up_seconds = 3

        async def start(self, declaration, command):
            process = await super().start(declaration, command)
            with started.open("a") as ids:  # A file, since one check starts it in another process.
                print(process.id, file=ids)
            return process

    request.addfinalizer(lambda: [remove(api, left) for left in started.read_text().split()])
    (found,) = Sandbox.provider(Noted, name="weak").check([name])
    assert found.verdict == "failed" and words in found.detail, found


def test_every_check_has_a_hole_to_find():
    assert {name for name, _, _ in HOLES} == set(CHECKS)


@IN_TURN
def test_docker_passes_them_all_from_the_command_line():
    done = harness("check", "--json")
    verdicts = {(f := json.loads(line))["name"]: f["verdict"] for line in done.stdout.splitlines()}
    assert (done.returncode, verdicts) == (0, dict.fromkeys(CHECKS, "passed")), done.stdout


@pytest.mark.parametrize(
    ("admits", "verdict", "status"),
    [("{'pids': 'Ours has no such limit.'}", "unenforced", 0), ("{}", "failed", 1)],
)
def test_a_hole_that_the_provider_admits_is_never_a_pass(tmp_path, admits, verdict, status):
    (tmp_path / "mine.py").write_text(f"""
from harness.sandbox.docker.provider import DockerProvider
class Mine(DockerProvider):
    cannot_enforce = {admits}
    def options(self, declaration):
        options = super().options(declaration)
        del options["host_config"]["pids_limit"]
        return options""")
    done = harness("check", "mine.py:Mine", "--only", "pids", cwd=tmp_path)
    assert (done.stdout.split()[:2], done.returncode) == ([verdict, "pids"], status)


def test_a_probe_that_never_ran_is_no_pass(api):
    class RunsNothing(DockerProvider):
        async def start(self, declaration, command):
            return await super().start(declaration, ["true"])

    before, sandbox = containers(api), Sandbox.provider(RunsNothing, name="idle")
    assert [found for found in sandbox.check() if found.verdict != "inconclusive"] == []
    assert containers(api) <= before
    with pytest.raises(ConfigError, match="no check 'pid'"):
        sandbox.check(["pid"])


def test_the_owner_is_started_afresh_where_a_fork_is_unsafe(monkeypatch, tmp_path):
    monkeypatch.setattr(lifetime, "_MAY_FORK", False)
    monkeypatch.setattr(os, "fork", None)
    (found,) = Sandbox.container(image=BROWSER_IMAGE).check(["killed_owner"])
    assert found.verdict == "passed", found
    (found,) = Sandbox.provider(changed(tmp_path), name="local").check(["killed_owner"])
    assert found.verdict == "inconclusive" and "importable module" in found.detail


def test_a_probe_that_starts_slowly_is_given_a_longer_limit(monkeypatch):
    program = lifetime.program
    monkeypatch.setattr(
        lifetime, "program", lambda call: f"import time; time.sleep(3.5)\n{program(call)}"
    )
    (found,) = Sandbox.container(image=BROWSER_IMAGE).check(["time_limit"])
    assert found.verdict == "passed", found
