"""JupyterLab in real Chromium. A test imports the `page` fixture; its picture goes to out/."""

import contextlib
import http.client
import os
import re
import subprocess
import sys

import pytest
from helpers import ROOT, eventually, free_port, listening
from install_tools import chromium
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=90_000)


@pytest.fixture
def page(request):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium())
        page = browser.new_page(viewport={"width": 1300, "height": 1000})
        page.set_default_timeout(90_000)
        # Only our own servers: the tests contact no outside host.
        page.context.route(
            re.compile(r"https?://(?!127\.0\.0\.1|localhost)"), lambda route: route.abort()
        )
        yield page
        page.screenshot(path=ROOT / "out" / f"{request.node.name}.png")


@contextlib.contextmanager
def running(folder, *arguments):
    port, log = free_port(), folder / "log"
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENAI") and "DISPLAY" not in k}
    env |= {"JUPYTER_CONFIG_DIR": str(folder / "config"), "JUPYTERLAB_WORKSPACES_DIR": str(folder)}
    command = [sys.executable, "-m", "harness", *arguments, "--port", str(port)]
    with (
        log.open("w") as out,
        subprocess.Popen(command, env=env, cwd=folder, stdout=out, stderr=out) as server,
    ):
        try:
            eventually(lambda: listening(port) and "http://127.0.0.1" in log.read_text(), 90)
            yield port, re.search(r"http://127\.0\.0\.1:\d+/\S*", log.read_text())[0]
        finally:
            server.terminate()


def status(port, path="/", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


def run_all(page):
    """JupyterLab drops the command, without a word, until its kernel has connected."""

    def attempt():
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()
        page.wait_for_timeout(3000)
        return not page.locator(".jp-InputPrompt", has_text="[ ]").count()

    expect(page.get_by_text("| Idle")).to_be_visible()
    eventually(attempt, 90)
    expect(page.locator(".jp-InputPrompt", has_text="[*]")).to_have_count(0, timeout=400_000)
