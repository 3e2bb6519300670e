"""An engine of the test's own, so that it can be killed."""

import os
import signal
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import certifi
import pytest
import trustme
from helpers import IN_TURN, Hello, containers, eventually, free_port, harness

from harness import BROWSER_IMAGE, Browser, Sandbox, SandboxError
from harness.install import engine, setup
from harness.install.private_engine import PrivateEngine


def copy_image(source, target):
    """As one flat layer, which takes half the work of saving and loading it."""
    variables = source.inspect_image(BROWSER_IMAGE)["Config"]["Env"]
    container = source.create_container(BROWSER_IMAGE, "true")
    try:
        changes = [f"ENV {variable}" for variable in variables]
        target.import_image_from_data(source.export(container), BROWSER_IMAGE, changes=changes)
    finally:
        source.remove_container(container)


def over_tls(private, folder, patch, url):
    """Give the engine a TCP port that asks for a client certificate, and use only that."""
    ca, address = trustme.CA(), f"tcp://127.0.0.1:{free_port()}"
    ca.cert_pem.write_to_path(folder / "ca.pem")
    for prefix, issued in (("server-", ca.issue_cert("127.0.0.1")), ("", ca.issue_cert("a.test"))):
        issued.cert_chain_pems[0].write_to_path(folder / f"{prefix}cert.pem")
        issued.private_key_pem.write_to_path(folder / f"{prefix}key.pem")
    files = {"tlscacert": "ca.pem", "tlscert": "server-cert.pem", "tlskey": "server-key.pem"}
    paths = {key: str(folder / name) for key, name in files.items()}
    private.create(hosts=[private.address, address], tlsverify=True, **paths)
    private.start()
    patch.setenv("DOCKER_HOST", address)
    with pytest.raises(SandboxError, match="No Docker engine answers at DOCKER_HOST"):
        engine.connect()
    patch.setenv("REQUESTS_CA_BUNDLE", certifi.where())  # As behind a company's proxy.
    patch.setenv("DOCKER_TLS_VERIFY", "1")
    patch.setenv("DOCKER_CERT_PATH", str(folder))
    assert engine.connect().base_url.startswith("https://")
    found = Sandbox.container(image=BROWSER_IMAGE).check()
    assert [check for check in found if check.verdict != "passed"] == []
    assert Browser([url.split("/")[2]]).browse_page(url)["title"] == "Hi"


@IN_TURN
def test_it_is_made_killed_mid_call_found_again_reached_over_tls_and_removed(
    api, serve, monkeypatch, request, tmp_path
):
    if not os.environ.get("CI") and not (os.geteuid() == 0 and engine.is_private(api)):
        pytest.skip("A second engine needs root, and a machine with no engine of its own.")
    asked, release = threading.Event(), threading.Event()

    class Slow(Hello):
        def do_GET(self):
            if self.path != "/slow":
                return super().do_GET()
            asked.set()
            release.wait(60)

    state = tempfile.TemporaryDirectory(prefix="engine-")  # Short, for its sockets.
    request.addfinalizer(state.cleanup)
    monkeypatch.setenv("HARNESS_STATE_DIR", state.name)
    private = PrivateEngine.default()
    request.addfinalizer(private.remove)
    request.addfinalizer(release.set)
    own = setup.ensure_engine()
    assert (
        private.folder.stat().st_mode & 0o777 == 0o700
        and not Path("/sys/class/net/docker0").exists()
    )
    assert "harness setup" in harness("doctor").stdout
    own.timeout = 300
    copy_image(api, own)

    host = f"localhost:{serve(Slow)}"
    with Browser([host]) as browser, ThreadPoolExecutor() as threads:
        call = threads.submit(browser.browse_page, f"http://{host}/slow")
        assert asked.wait(60)
        os.kill(killed := private.pid(), signal.SIGKILL)
        assert call.result()["code"] == "sandbox_lost"
        assert browser.browse_page(f"http://{host}/")["title"] == "Hi"
        assert private.pid() not in (None, killed)
    eventually(lambda: not containers(engine.connect()))
    assert harness("engine", "stop").returncode == 0 and private.pid() is None
    with monkeypatch.context() as patch:
        over_tls(private, tmp_path, patch, f"http://{host}/")
    assert harness("engine", "remove").returncode == 0 and not private.folder.exists()
