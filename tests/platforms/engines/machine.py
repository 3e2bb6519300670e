"""A machine as people have them: a current engine with no images, behind a company's proxy.

    python tests/platforms/engines/machine.py [PYTEST-OPTION...]          the tests on each engine, and WebKit's
    python tests/platforms/engines/machine.py docker|podman COMMAND...    anything else, on one engine

The command runs in the engine's network, which has no route out. It needs root, Debian and cgroup v1.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from docker import APIClient

sys.path.insert(0, str(Path(__file__).parents[1]))
from confined import ADDRESS, ROOT, Confined, conclude, require, tally
from engines import company

from harness.install.system import find_program, install, say, state_folder

CACHE = state_folder() / "test-engines"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
PACKAGES = "docker.io,docker-registry,podman,runc,catatonit,netavark,iptables,nftables,iproute2,mount,ca-certificates"
SOCKETS = {"docker": "engine.sock", "podman": "podman/podman.sock"}
MEMORY_GIB, DISK_GIB = 6, 6
WEBKIT = [
    "tests/platforms/engines/test_webkit.py",
    "tests/platforms/engines/test_webkit_attacks.py",
]
TESTS = ["tests/platforms/engines/test_engines.py", "tests/docker/test_sandbox.py"]


def bootstrapped(name, suite, *options):
    if not (CACHE / name).exists():
        if not find_program("mmdebstrap") or not Path(KEYRING).exists():
            install("mmdebstrap", "debian-archive-keyring")
        say(f"Making {CACHE / name} from Debian's packages.")
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            command = ["mmdebstrap", "--quiet", "--variant=apt", f"--keyring={KEYRING}", *options]
            subprocess.run([*command, suite, f"{folder}/{name}"], check=True)
            Path(folder, name).rename(CACHE / name)
    return CACHE / name


def publish(address, archive):
    """Put a plain Debian in the registry, and leave the engine with no image."""
    name = "127.0.0.1:5000/library/debian"
    with APIClient(address, timeout=300) as api:
        api.import_image_from_file(str(archive), name, "bookworm-slim")
        said = api.push(name, "bookworm-slim", auth_config={})
        assert '"error"' not in said, said
        api.remove_image(f"{name}:bookworm-slim")


def start(stack, name):
    """Returns the machine, and the environment of a user on it."""
    require(MEMORY_GIB, DISK_GIB)
    if not find_program("ip"):
        install("iproute2")
    system = bootstrapped("trixie", "trixie", f"--include={PACKAGES}")
    base = bootstrapped("bookworm.tar", "bookworm")
    say(f"Starting {name}.")
    machine = Confined(stack.enter_context(tempfile.TemporaryDirectory(prefix=f"{name}-")))
    state, script = machine.state, Path(__file__).with_name("inside.sh")
    machine.start(stack, script, name, system, ROOT, memory_gib=MEMORY_GIB)
    address = f"unix://{state / SOCKETS[name]}"
    machine.wait_for(lambda: APIClient(address, version="1.41").ping(), "the engine")
    publish(address, base)
    company.serve(stack, machine.network, state / "company.pem")
    (state / "config.json").write_text(json.dumps({"credsStore": "that-is-not-installed"}))
    # One proxy is on the network, and one on the user's loopback, which no bridge leads to.
    proxy = f"http://{company.LOGIN}@{ADDRESS if name == 'docker' else '127.0.0.1'}:{company.PORT}"
    return machine, {
        "TEST_PROXY": proxy,
        "DOCKER_CONFIG": str(state),
        "DOCKER_CONTEXT": "",
        "DOCKER_HOST": address if name == "docker" else "",  # Podman's socket has to be found.
        "XDG_RUNTIME_DIR": str(state),
        "HARNESS_STATE_DIR": str(state / "harness"),
        "TEST_ENGINE": name,
        "TEST_MACHINE": str(state),
    }


def on(name, command):
    def work(stack):
        machine, environment = start(stack, name)
        stack.callback(say, f"Taking {name} down.")
        return machine.call(command, environment)

    return conclude(f"on {name}", work)


def main(arguments):
    if arguments[:1] in (["docker"], ["podman"]):
        status, line = on(arguments[0], arguments[1:])
        say(line)
        return status
    os.chdir(ROOT)
    worst, lines = 0, []
    with tempfile.TemporaryDirectory() as reports:
        for name in (*SOCKETS, "webkit"):
            pytest = [sys.executable, "-m", "pytest", f"--junitxml={reports}/{name}", *arguments]
            if name == "webkit":
                command = [*pytest, *WEBKIT]
                status, line = conclude("WebKit", lambda _, run=command: subprocess.call(run))
            else:
                status, line = on(name, pytest + TESTS)
            worst = max(worst, abs(status))
            lines.append(line + tally(Path(reports, name)))
    say(" | ".join(lines))
    return worst


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
