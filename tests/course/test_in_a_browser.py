"""What a person sees: JupyterLab and the served chat, in real Chromium. Pictures go to out/."""

import contextlib
import http.client
import http.server
import os
import re
import subprocess
import sys

import pytest
from helpers import ROOT, eventually, free_port, listening
from install_tools import PYTHON_DOCS, chromium
from playwright.sync_api import expect, sync_playwright

from harness import Browser

pytestmark = pytest.mark.usefixtures("api")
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


def test_jupyterlab_opens_on_chapter_00_and_its_widget_works(page, tmp_path):
    with running(tmp_path, "lab", "my course") as (port, url):
        assert status(port, "/api/contents") == 403
        page.goto(url)
        expect(page.get_by_role("heading", name="00. Start here")).to_be_visible()
        run_all(page)
        box = page.get_by_label("url", exact=True)
        eventually(
            lambda: (
                page.locator(".jp-WindowedPanel-outer").evaluate("e => e.scrollBy(0, -300)")
                or box.is_visible()
            ),
            60,
        )
        box.fill("https://example.org:81/<b>")
        expect(page.get_by_text("example.org:81 is not on the allowlist")).to_be_visible()
        assert not page.get_by_text("Jupyter news").count()
        assert "without encryption" not in (tmp_path / "log").read_text()


def test_browse_page_reads_jupyterlab(tmp_path):
    with (
        running(tmp_path, "lab", "course") as (port, url),
        Browser([f"127.0.0.1:{port}"], timeout_seconds=90, wait_seconds=40) as browser,
    ):
        page = browser.browse_page(url)
    assert "Kernel" in page.get("text", page) and "JupyterLab" in page["title"]


def test_browse_page_reads_pythons_docs_and_their_search_page(serve):
    if not PYTHON_DOCS.exists() and not os.environ.get("CI"):
        pytest.skip("Debian's python3-doc is not installed.")

    class Docs(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=PYTHON_DOCS)

    host = f"localhost:{serve(Docs)}"
    with Browser([host], timeout_seconds=40, wait_seconds=15) as browser:
        page = browser.browse_page(f"http://{host}/library/json.html", links=True)
        assert "JSON encoder and decoder" in page["text"] and page["truncated"] and page["links"]
        assert (
            "urllib.parse.urlsplit"
            in browser.browse_page(f"http://{host}/search.html?q=urlsplit")["text"]
        )
