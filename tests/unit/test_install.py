"""Finding an engine, and what a build is given. tests/platforms/engines has both on real engines."""

import base64
import errno
import http.server
import json
import socket
import socketserver
import tempfile
import threading
from pathlib import Path

import pytest
import trustme
from docker import APIClient

from harness import SandboxError
from harness.guest import boot
from harness.install import build_environment, engine

VARIABLES = "DOCKER_HOST DOCKER_CONTEXT CONTAINER_HOST PIP_CERT SSL_CERT_FILE NODE_EXTRA_CA_CERTS"


@pytest.fixture(autouse=True)
def clean(monkeypatch, tmp_path):
    for name in [*VARIABLES.split(), "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"]:
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("HARNESS_STATE_DIR", str(tmp_path))
    monkeypatch.setattr(engine, "_clients", {})


class Podman(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        about = {"ApiVersion": "1.41", "Components": [{"Name": "Podman Engine"}]}
        about |= {"Name": self.server.machine}
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(about).encode())


@pytest.fixture
def podman(monkeypatch):
    """Docker's usual socket is dead, and there is a Podman in the user's runtime folder."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        real, dead = engine._client, f"unix://{folder}/docker.sock"
        monkeypatch.setattr(engine, "_client", lambda address="": real(address or dead))
        Path(folder, "podman").mkdir()
        with socketserver.UnixStreamServer(f"{folder}/podman/podman.sock", Podman) as server:
            server.machine = socket.gethostname()
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            yield server
            server.shutdown()


def test_a_users_podman_is_found(podman):
    assert engine.is_podman(engine.connect())


@pytest.mark.parametrize("name", ["DOCKER_HOST", "CONTAINER_HOST"])
def test_an_engine_that_was_named_is_never_swapped_for_podman(podman, monkeypatch, tmp_path, name):
    monkeypatch.setenv(name, f"unix://{tmp_path}/none")
    with pytest.raises(SandboxError, match=name):
        engine.connect()


def test_an_engine_that_this_user_may_not_use_is_not_taken_for_none(podman, monkeypatch):
    def refuse(self, address):
        raise PermissionError(errno.EACCES, "Keine Berechtigung")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    with pytest.raises(SandboxError, match="Join the docker group"):
        engine.connect()


def test_container_host_names_a_podman(podman, monkeypatch, tmp_path):
    monkeypatch.setenv("CONTAINER_HOST", f"unix://{podman.server_address}")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    assert engine.is_podman(engine.connect())


@pytest.mark.parametrize(
    ("typed", "machine", "given", "host_network"),
    [
        ("http://u:p@proxy.test:3128", None, "http://u:p@proxy.test:3128", False),
        (" proxy.test:3128\r", None, "http://proxy.test:3128", False),
        ("http://127.0.0.1:3128/", None, "http://127.0.0.1:3128/", True),
        ("u:p@LocalHost:3128", None, "http://u:p@LocalHost:3128", True),
        ("http://localhost.test:3128", None, "http://localhost.test:3128", False),
        ("http://127.0.0.1:3128", "a-virtual-machine", None, False),
    ],
)
def test_the_proxy_that_a_build_gets(podman, monkeypatch, typed, machine, given, host_network):
    podman.machine = machine or podman.machine
    monkeypatch.setenv("HTTPS_PROXY", typed)
    wanted = {"https_proxy": given, "HTTPS_PROXY": given} if given else {}
    assert build_environment.proxies(engine.connect()) == (wanted, host_network)


@pytest.mark.parametrize("password", ["s3cret", "s3%40cret", "s3@cret", "s3/cret", "s3#cret["])
def test_a_builds_output_loses_the_password(password):
    proxy = f"http://ada:{password}@proxy.test:3128"
    said = build_environment.without_passwords(
        f"E: cannot use {proxy}/ today", {"http_proxy": proxy}
    )
    assert said == "E: cannot use http://ada:****@proxy.test:3128/ today"


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["PIP_CERT", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_a_root_is_added_to_the_public_ones_without_its_key(monkeypatch, tmp_path, name, encoding):
    ca, public = trustme.CA(), build_environment.roots()
    text = (ca.private_key_pem.bytes() + ca.cert_pem.bytes()).decode().replace("\n", "\r\n")
    (tmp_path / "root.pem").write_bytes(text.encode(encoding))
    monkeypatch.setenv(name, str(tmp_path / "root.pem"))
    roots = build_environment.roots()
    assert ca.cert_pem.bytes() in roots and b"PRIVATE" not in roots
    assert roots.count(b"BEGIN") == public.count(b"BEGIN") + 1 > 50


def test_a_root_that_cannot_be_read_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PIP_CERT", str(tmp_path / "typo.pem"))
    with pytest.raises(SandboxError, match=r"PIP_CERT names .*typo\.pem"):
        build_environment.roots()


@pytest.mark.parametrize("broken", [None, "exit 1", "echo not json", "echo '[1]'"])
def test_a_broken_credential_helper_is_left_out_and_other_logins_stay(
    monkeypatch, tmp_path, caplog, broken
):
    good = """echo '{"Username": "helped", "Secret": "s", "ServerURL": "good.test"}'"""
    for name, script in {"good": good, tmp_path.name: broken}.items():
        if script:
            (helper := tmp_path / f"docker-credential-{name}").write_text(f"#!/bin/sh\n{script}")
            helper.chmod(0o755)
    config = {
        "auths": {"plain.test": {"auth": base64.b64encode(b"ada:secret").decode()}},
        "credsStore": tmp_path.name,
        "credHelpers": {"good.test": "good", "bad.test": tmp_path.name},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setenv("PATH", str(tmp_path))
    api, headers = APIClient(f"unix://{tmp_path}/none", version="1.41"), {}
    build_environment.load_logins(api)
    api._set_auth_headers(headers)  # As a build does.
    sent = json.loads(base64.urlsafe_b64decode(headers["X-Registry-Config"]))
    assert sent["plain.test"]["username"] == "ada" and sent["good.test"]["Username"] == "helped"
    assert f"docker-credential-{tmp_path.name} failed" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "kills"),
    [
        ("memory.events", "low 0\nhigh 0\nmax 35\noom 1\noom_kill 2\noom_group_kill 0\n", 2),
        ("memory/memory.oom_control", "oom_kill_disable 0\nunder_oom 0\noom_kill 3\n", 3),
        ("memory/memory.oom_control", "oom_kill_disable 1\nunder_oom 0\n", 0),
    ],
)
def test_kills_for_memory_are_counted_under_either_cgroup(monkeypatch, tmp_path, name, text, kills):
    (tmp_path / "memory").mkdir()
    (tmp_path / name).write_text(text)

    def moved(path, mode):
        return open(path.replace("/sys/fs/cgroup", str(tmp_path)), mode)

    monkeypatch.setattr(boot, "open", moved, raising=False)
    assert boot.memory_kills() == kills
