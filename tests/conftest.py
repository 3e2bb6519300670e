import contextlib
import gc
import http.server
import threading

import pytest
from hypothesis import settings

from harness import BROWSER_IMAGE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported stays to the end, and the collector would walk it again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(scope="session")
def api():
    """The real engine. Without one, a test that needs it fails; it never skips."""
    from harness.install import engine, images

    client = engine.connect()
    assert images.labels(client, BROWSER_IMAGE) is not None, "Run `harness setup` first."
    return client


@pytest.fixture(scope="session")
def running_lab(api):
    from harness.lab import Lab

    with Lab(["approved.test", "second.test", "cdn.test"]) as lab:
        yield lab


@pytest.fixture
def lab(running_lab):
    running_lab.witnessed(wait=0)
    return running_lab


@pytest.fixture
def browser(lab):
    with lab.browser(["approved.test", "second.test"], subresources=["cdn.test"]) as made:
        yield made


@pytest.fixture
def serve():
    """Start a handler class on loopback, and return its port."""
    with contextlib.ExitStack() as stack:

        def start(handler, tls=None):
            server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
            if tls:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
            return server.server_port

        yield start
