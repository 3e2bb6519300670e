"""An engine of the test's own, so that it can be killed."""

import os
import signal
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import Hello, containers, eventually, harness

from harness import BROWSER_IMAGE, Browser
from harness.sandbox import engine, setup
from harness.sandbox.private_engine import PrivateEngine


def test_it_is_made_killed_mid_call_found_again_and_removed(api, serve, monkeypatch, request):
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
    list(own.load_image(api.get_image(BROWSER_IMAGE)))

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
    assert harness("engine", "remove").returncode == 0 and not private.folder.exists()
