"""What a person sees: JupyterLab and the served chat, in real Chromium. Pictures go to out/."""

import contextlib
import http.client
import http.server
import os
import re
import subprocess
import sys

import nbformat
import pytest
from helpers import ROOT, Hello, eventually, free_port, listening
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


def test_a_person_takes_control_in_the_live_view(page, tmp_path):
    cell = """from harness.browser import Task
from harness.display import live_view
from harness.lab import Lab
lab = Lab().start()
task = Task(lab.browser())
task.browser_open(lab.serve("/code", "<form><input name=code style='width:600px;height:200px'></form>"))
live_view(task)"""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)], metadata=kernel),
        tmp_path / "live.ipynb",
    )
    with running(tmp_path, "lab", ".") as (_, url):
        page.goto(url.replace("00_start_here", "live"))
        run_all(page)
        screen = page.get_by_alt_text("The agent's browser")
        expect(screen).to_have_js_property("naturalWidth", 1280)
        page.get_by_role("button", name="Take control").click()
        expect(page.get_by_text("You have control")).to_be_visible()
        screen.click(position={"x": 100, "y": 60})
        page.keyboard.type("dd47x")
        page.keyboard.press("Backspace")
        page.keyboard.press("Enter")
        expect(page.get_by_text(re.compile(r"/code\?code=dd47$"))).to_be_visible()
        page.get_by_role("button", name="Hand back").click()
        expect(page.get_by_role("button", name="Take control")).to_be_visible()


def test_the_served_chat_answers_and_no_other_site_can_use_it(page, tmp_path, serve):
    with running(tmp_path, "serve") as (port, url):
        sockets = []
        page.on("websocket", lambda socket: sockets.append(socket.url))
        page.goto(url)
        expect(page.get_by_text("not a real model")).to_be_visible()
        page.get_by_role("textbox").fill(
            "Read https://example.com and visit https://other.test/<b>"
        )
        page.get_by_role("textbox").press("Enter")
        expect(page.get_by_text("The result begins: Welcome")).to_be_visible()
        expect(page.get_by_role("cell", name="other.test:443")).to_be_visible()
        connect = "u => new Promise(r => { s = new WebSocket(u); s.onopen = () => r(true); s.onerror = () => r(false) })"
        channel = sockets[0].split("?")[0]
        assert page.evaluate(connect, channel)  # The control: from its own page, it opens.
        other = page.context.browser.new_page()
        other.goto(f"http://localhost:{serve(Hello)}/")
        assert not other.evaluate(connect, channel)
        with other.expect_response(url) as answer:
            other.evaluate("u => { location = u }", url)
        assert answer.value.status == 403
        assert status(port, Host=f"rebound.test:{port}") == 403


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
