"""The served chat, in a person's hands. Pictures go to out/."""

import contextlib
import http.client
import json
import os
import re
import subprocess
import sys
import threading

import psutil
import pytest
from helpers import ROOT, Hello, containers, eventually, free_port, listening
from install_tools import chromium
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.usefixtures("api")
expect.set_options(timeout=90_000)
CONNECT = "u => new Promise(r => { s = new WebSocket(u); s.onopen = () => r(true); s.onerror = () => r(false) })"


@pytest.fixture(scope="module")
def visitor():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


@pytest.fixture
def page(visitor):
    with visitor.new_context(viewport={"width": 1000, "height": 700}) as context:
        context.set_default_timeout(90_000)
        # Only our own servers: the tests contact no outside host.
        context.route(
            re.compile(r"https?://(?!127\.0\.0\.1|([\w-]+\.)?localhost)"), lambda r: r.abort()
        )
        yield context.new_page()


@contextlib.contextmanager
def served(folder, *arguments, **environment):
    port, log = free_port(), folder / "log"
    env = {k: v for k, v in os.environ.items() if not k.startswith("OPENAI")} | environment
    command = [sys.executable, "-m", "harness", "serve", *arguments, "--port", str(port)]
    with (
        log.open("w") as out,
        subprocess.Popen(command, env=env, cwd=folder, stdout=out, stderr=out) as server,
    ):
        try:
            eventually(lambda: listening(port) or server.poll() is not None, 120)
            assert server.poll() is None, log.read_text()
            yield psutil.Process(server.pid), port, re.search(r"http://\S+", log.read_text())[0]
        finally:
            server.terminate()


def status(port, path, method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status


def ask(page, question):
    expect(page.get_by_role("button", name="Send")).to_be_enabled()
    page.get_by_role("textbox").fill(question)
    page.get_by_role("textbox").press("Enter")


def look(page, name):
    page.screenshot(path=ROOT / "out" / f"chat-{name}.png")


@pytest.mark.parametrize("flags", [[], ["--no-token"]])
def test_the_served_chat_answers_and_no_other_site_can_use_it(page, tmp_path, serve, api, flags):
    local = f"localhost:{serve(Hello)}"
    rule = '@id("no-queries") forbid(principal, action, resource) when { context.query != "" };'
    (tmp_path / "rules").write_text(f"permit(principal, action, resource); {rule}")
    options = ["--allow", "example.com", "--allow", local, "--rules", "rules", "--mode", "audit"]
    with served(tmp_path, *options, *flags) as (server, port, url):
        assert ("token" in url) == (not flags)
        sockets = []
        page.on("websocket", lambda socket: sockets.append(socket.url))
        page.goto(f"http://{local}/")
        page.set_content(f'<a href="{url}">A link</a>')
        with page.expect_response(url) as answer:
            page.get_by_text("A link").click()
        expect(page.get_by_text("You came here from another site")).to_be_visible()
        assert answer.value.status == 403 and not server.children()
        look(page, "link")
        page.get_by_role("link", name="Open the chat").click()

        expect(page.get_by_text("not a real model")).to_be_visible()
        ask(page, f"Read https://example.com, read http://{local}/?q and visit https://b.test/<b>")
        expect(page.get_by_text("The result begins: Welcome")).to_be_visible()
        look(page, "outcomes")
        heading, posed, real, refused = page.get_by_role("row").all_inner_texts()
        assert "outcome" in heading and "Done" in posed
        assert "Done\tHi" in real and "no-queries forbids" in real
        assert "Refused by the allowlist" in refused and "allowed" not in refused

        channel = sockets[0].split("?")[0]
        assert page.evaluate(CONNECT, channel)  # The control: from its own page, it opens.
        other = page.context.new_page()
        other.goto(f"http://{local}/")
        assert not other.evaluate(CONNECT, channel)
        assert status(port, url.split(str(port), 1)[1], Host=f"rebound.test:{port}") == 403

        (kernel,) = server.children()
        assert containers(api, kernel.pid)
        page.reload()
        # Sooner than an abandoned kernel is ended, so it is the reload that does it.
        eventually(lambda: not kernel.is_running() and not containers(api, kernel.pid), 100)
        expect(page.get_by_text("not a real model")).to_be_visible()
        (kernel,) = server.children()
        page.close(run_before_unload=True)
        other.wait_for_timeout(1000)  # Playwright passes requests on only while it is called.
        eventually(lambda: not kernel.is_running(), 100)


def test_only_the_token_admits_and_no_other_port_is_sent_it(page, tmp_path, serve):
    received = []

    class Neighbour(Hello):
        def do_GET(self):
            received.append(dict(self.headers))
            super().do_GET()

    neighbour = f"http://127.0.0.1:{serve(Neighbour)}/"
    with served(tmp_path) as (server, port, url):
        token = re.fullmatch(rf"http://127.0.0.1:{port}/\?token=(\w{{48}})", url)[1]
        urls = []
        page.on("websocket", lambda socket: urls.append(socket.url))
        page.on("request", lambda request: urls.append(request.url))
        page.goto(url)
        expect(page.get_by_text("not a real model")).to_be_visible()
        page.evaluate("url => fetch(url, {mode: 'no-cors', credentials: 'include'})", neighbour)
        with page.expect_popup() as opened:
            page.evaluate("url => { open(url) }", neighbour)
        expect(opened.value.get_by_text("Hello from loopback")).to_be_visible()
        assert len(received) >= 2 and token not in str(received)
        assert not any("Referer" in headers or "Cookie" in headers for headers in received)

        kernel = re.search(r"/api/kernels/[\w-]+", str(urls))[0]
        for path in (f"{kernel}?token={token}", f"/{token}{kernel}"):
            assert status(port, path) == 200
        assert status(port, kernel, Authorization=f"token {token}") == 200
        used = {url.split(f":{port}/{token}")[1] for url in urls if f":{port}/{token}" in url}
        assert any("/channels" in path for path in used) and any(".js" in path for path in used)
        paths = {"/", "/?token=", "/?token=%ff", f"/{token[:-1]}/", "/voila/files/a.png", *used}
        requests = [("GET", path) for path in paths]
        requests += [("DELETE", kernel), ("POST", "/voila/api/shutdown/" + kernel.split("/")[-1])]
        forged = {"Origin": f"http://127.0.0.1:{port}", "Sec-Fetch-Site": "same-origin"}
        replayed = received[-1] | forged | {"Host": f"127.0.0.1:{port}"}
        for method, path in requests:
            assert status(port, path, method, **replayed) == 403, path
        assert len(server.children()) == 1
        assert status(port, f"/?token={token}") == 200


ANSWER = """## Tea

**Steep** it, as [the site](http://127.0.0.1:1/link) says. It costs $3 or $4.
![leak](http://127.0.0.1:1/picture) <img src="http://127.0.0.1:1/raw"> http://127.0.0.1:1/bare

| Kind | Minutes |
|---|--:|
| Green &amp; `&amp;` | 2 |
"""


def test_a_chat_with_a_token_and_an_endpoint_that_misbehaves(page, tmp_path, serve):
    heard, hung_up, requested = [], threading.Event(), []

    class Model(Hello):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            question = heard[-1]["messages"][-1]["content"]
            if question == "hang":
                self.rfile.read(1)
                return hung_up.set()
            text = {"tea": ANSWER, "long": "The start." + "\n\nline" * 60}.get(question, "")
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": text}}]}).encode())

    def questions():
        return [m["content"] for m in heard[-1]["messages"] if m["role"] == "user"]

    (tmp_path / "policy.toml").write_text(
        'version = 1\nallow = ["a.test"]\nwarm = 0\n[agent]\noptions = { max_tokens = 7 }'
    )
    options, base = ["--token", "--policy", "policy.toml"], f"http://127.0.0.1:{serve(Model)}/v1"
    with served(tmp_path, *options, OPENAI_BASE_URL=base) as (server, port, url):
        for path in ("/", "/?token=wrong", "/login", "/Agent.ipynb"):
            assert status(port, path) == 403, path
        assert not server.children()
        sockets = []
        page.on("websocket", lambda socket: sockets.append(socket.url))
        page.on("request", lambda request: requested.append(request.url))
        page.goto(url)
        log = page.get_by_role("log")

        ask(page, "tea")
        expect(log.get_by_role("heading", name="Tea")).to_be_visible()
        look(page, "markdown")
        expect(log.get_by_text("It costs $3 or $4.")).to_be_visible()
        assert not log.locator("a, img").count() and ":1/" not in str(requested)
        assert heard[0]["max_tokens"] == 7

        kernel = re.search(r"/api/kernels/[\w-]+", sockets[0])[0]
        assert [status(port, kernel), status(port, kernel + url[url.index("?") :])] == [403, 200]
        with page.context.browser.new_context() as stranger:  # Another user of the machine.
            (other := stranger.new_page()).goto(url.split("?")[0])
            expect(other.get_by_text("needs its token")).to_be_visible()
            assert not other.evaluate(CONNECT, f"ws://127.0.0.1:{port}{kernel}/channels")

        ask(page, "nothing")
        expect(log.get_by_text("empty answer")).to_be_visible()
        ask(page, "hang")
        eventually(lambda: "hang" in questions())
        page.get_by_role("button", name="Stop").click()
        expect(log.get_by_text("You stopped it")).to_be_visible()
        eventually(hung_up.is_set)
        look(page, "stopped")
        ask(page, "long")
        expect(log.get_by_text("The start.")).to_be_in_viewport()
        expect(page.get_by_role("textbox")).to_be_in_viewport()
        assert questions() == ["tea", "long"]
        look(page, "long")

        ask(page, "hang")
        eventually(lambda: "hang" in questions())
        page.get_by_role("button", name="New chat").click()
        expect(log).to_have_text("")
        ask(page, "tea")
        expect(log.get_by_role("heading", name="Tea")).to_be_visible()
        assert questions() == ["tea"]


def test_the_chat_on_a_phone_in_the_dark_with_a_stopped_call_and_an_ended_server(
    page, tmp_path, serve
):
    over, reached, requested = threading.Event(), threading.Event(), []

    class Site(Hello):
        def do_GET(self):
            if self.path == "/slow":
                reached.set()
                over.wait(300)
            super().do_GET()

    class Model(Hello):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            question, message = request["messages"][-1]["content"], {"content": ANSWER}
            if question == "hang":
                return over.wait(300)
            if question == "read":
                urls = [json.dumps({"url": f"http://{site}/{path}"}) for path in ("", "slow")]
                calls = [{"function": {"name": "browse_page", "arguments": url}} for url in urls]
                message = {"tool_calls": calls}
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    def outcomes():
        return log.locator("table").last.locator("td:nth-child(2)")

    site, base = f"localhost:{serve(Site)}", f"http://127.0.0.1:{serve(Model)}/v1"
    (tmp_path / "policy.toml").write_text(f'version = 1\nallow = ["{site}"]\ntimeout_seconds = 200')
    environment = {"OPENAI_BASE_URL": base, "ALL_PROXY": "socks5://127.0.0.1:1"}
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.on("request", lambda request: requested.append(request.url))
    log = page.get_by_role("log")
    with served(tmp_path, "--policy", "policy.toml", **environment) as (server, port, url):
        page.goto(url)
        ask(page, "tea")
        expect(log.get_by_role("cell", name="Green & &amp;")).to_have_css("text-align", "left")
        expect(log.get_by_role("cell", name="2")).to_have_css("text-align", "right")
        expect(page.locator("body")).to_have_css("background-color", "rgb(17, 17, 17)")
        look(page, "phone-dark")

        ask(page, "read")
        expect(outcomes()).to_have_text(["Done", "Running..."])
        eventually(reached.is_set, 90)
        cut = "(all) => all.filter((one) => one.scrollWidth > one.clientWidth).length"
        assert not page.locator("button, html").evaluate_all(cut)
        page.get_by_role("button", name="Stop").click()
        expect(outcomes()).to_have_text(["Done", "Stopped"])
        look(page, "phone-stopped")
        page.emulate_media(color_scheme="light")
        expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")

        server.children()[0].kill()
        expect(page.get_by_role("alert").first).to_contain_text("has ended")
        page.reload()
        ask(page, "hang")
        expect(page.get_by_role("button", name="Working...")).to_be_visible()
    expect(page.get_by_text("The chat's server has ended")).to_be_visible()
    expect(page.get_by_role("button", name="Working...")).to_be_hidden()
    look(page, "ended")
    over.set()
    own = rf"(blob:)?http://127\.0\.0\.1:{port}/|data:"
    assert [url for url in requested if not re.match(own, url)] == []


def test_the_chat_shows_where_a_previewed_app_is_and_reads_it(page, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "index.html").write_text("<p>My own app")
    (tmp_path / "policy.toml").write_text(
        'version = 1\n[preview]\nfolder = "app"\nport = 3000\ncommand = "python3 -m http.server 3000"'
    )
    with served(tmp_path, "--policy", "policy.toml", "--known-urls") as (_, _, url):
        page.goto(url)
        notice = page.get_by_text("The app is at").inner_text()
        yours, agents = re.findall(r"http://\S+", notice)
        ask(page, f"Read {agents}")
        expect(page.get_by_text("The result begins: My own app")).to_be_visible()
        look(page, "preview")
        (own := page.context.new_page()).goto(yours)
        expect(own.get_by_text("My own app")).to_be_visible()
