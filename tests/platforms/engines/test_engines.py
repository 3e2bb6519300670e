"""A user's first hour on a current engine, in order. machine.py runs this once on each."""

import io
import json
import os
import re
import tarfile
from pathlib import Path

import pytest
from helpers import Hello, containers, eventually, harness

from harness import BROWSER_IMAGE, Browser, Sandbox, SandboxBudget, SandboxStatus
from harness.install import engine, images

NAME, STATE = os.environ["TEST_ENGINE"], Path(os.environ["TEST_MACHINE"])
PROXY = os.environ["TEST_PROXY"]
PASSWORD = re.search(r":([^:]+)@", PROXY)[1]
NO_ROOTS = dict.fromkeys(
    ("PIP_CERT", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"), ""
)


@pytest.fixture(scope="module", autouse=True)
def the_engine_is_the_one_that_was_started():
    found = engine.connect().get_adapter("http+docker://localhost").socket_path
    assert Path(found).is_relative_to(STATE), "Stop this machine's own Docker, which comes first."


def set_up(proxy=PROXY, **roots):
    proxies = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "localhost,127.0.0.1"}
    done = harness("setup", env=NO_ROOTS | proxies | roots)
    assert PASSWORD not in done.stdout + done.stderr
    return done


def test_set_up_pulls_its_base_and_names_a_proxys_refusal():
    assert engine.connect().images() == []
    done = set_up(PROXY.replace("builder:", "stranger:"))
    assert done.returncode and "The proxy wants a login" in done.stderr, done.stderr
    assert "Pulling debian:bookworm-slim" in done.stderr
    assert "docker-credential-that-is-not-installed failed" in done.stderr
    assert images.labels(engine.connect(), "debian:bookworm-slim") is not None


def test_set_up_builds_through_the_proxy_with_its_root():
    done = set_up(SSL_CERT_FILE=str(STATE / "company.pem"))
    assert done.returncode == 0, done.stderr


def test_without_the_root_a_build_fails_and_says_why(api, tmp_path, monkeypatch):
    """The control for the test above: the proxy does open TLS."""
    fetch = "import urllib.request as u; u.urlopen('https://company.invalid/')"
    (tmp_path / "Dockerfile").write_text(f'FROM {BROWSER_IMAGE}\nRUN python3 -c "{fetch}"')
    monkeypatch.setenv("HTTPS_PROXY", PROXY)
    with pytest.raises(Exception, match=r"(?s)CERTIFICATE_VERIFY_FAILED.*set PIP_CERT"):
        images.build(api, tmp_path, "browser-sandbox-lab-test:untrusting")


def test_the_image_keeps_neither_the_password_nor_trust_in_the_root(api):
    kept = json.dumps([api.inspect_image(BROWSER_IMAGE), api.history(BROWSER_IMAGE)])
    assert PASSWORD not in kept
    made = api.create_container(BROWSER_IMAGE, "true")
    etc = b"".join(api.get_archive(made, "/etc")[0])
    api.remove_container(made)
    root = (STATE / "company.pem").read_bytes().splitlines()[3]
    with tarfile.open(fileobj=io.BytesIO(etc)) as files:
        holders = [f.name for f in files if f.isfile() and root in files.extractfile(f).read()]
    assert holders == ["etc/build-ca.crt"] and PASSWORD.encode() not in etc


def test_doctor():
    done = harness("doctor")
    assert (done.returncode, done.stdout.count("ok ")) == (0, 7), done.stdout
    assert {"docker": "Docker 26.", "podman": "Podman 5."}[NAME] in done.stdout


def test_the_provider_checks():
    found = Sandbox.container(image=BROWSER_IMAGE).check()
    assert len(found) == 13 and [check for check in found if check.verdict != "passed"] == []


def test_the_bridge_is_real_and_only_for_those_who_ask(serve):
    """The engine's own network holds the proxy, which is the witness here."""
    code = "import socket; socket.create_connection(('198.51.100.1', 3128), 5)"
    for network, status in ((True, SandboxStatus.SUCCEEDED), (False, SandboxStatus.FAILED)):
        assert (
            Sandbox.container(image=BROWSER_IMAGE, network=network).execute(code).status is status
        )


def test_the_engines_own_proxy_is_not_passed_on():
    seen = Sandbox.container(image=BROWSER_IMAGE).execute("import os; print(os.environ)")
    assert "HOME" in seen.stdout and "proxy" not in seen.stdout.lower()


@pytest.mark.parametrize("chromium_sandbox", [False, True])
def test_a_read(api, serve, chromium_sandbox):
    host = f"localhost:{serve(Hello)}"
    sandbox = Sandbox.container(image=BROWSER_IMAGE, chromium_sandbox=chromium_sandbox)
    with Browser([host], sandbox=sandbox, timeout_seconds=60) as browser:
        assert browser.browse_page(f"http://{host}/")["title"] == "Hi"
    eventually(lambda: not containers(api))


def test_a_page_that_takes_all_the_memory(lab):
    grow = "<script>a = []; for (;;) a.push(new Uint8Array(1 << 24).fill(1))</script>"
    small = Sandbox.container(image=BROWSER_IMAGE, budget=SandboxBudget(memory_bytes=400 << 20))
    with lab.browser(sandbox=small, timeout_seconds=60) as browser:
        assert browser.browse_page(lab.serve("/grow", grow))["code"] == "out_of_memory"


def test_a_part_of_the_review(tmp_path):
    only = ["--only", "address", "--only", "websocket", "--only", "webrtc-stun"]
    done = harness("review", "--target", "hardened", *only, "--out", tmp_path)
    attacks = json.loads((tmp_path / "review.json").read_text())["attacks"]
    assert len(attacks) > 2 and {attack["verdict"] for attack in attacks} == {"held"}, done.stdout
