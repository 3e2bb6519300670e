import asyncio
import http.client
import json
import os
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from helpers import Hello, containers, engine_environment, eventually, harness, ref
from mcp import Client, StdioServerParameters

from harness import SandboxError
from harness.browser import Preview

APP = """require("http").createServer((q, r) => r.end(require("fs").readdirSync(".").join(" "))).listen(process.env.PORT);
console.log("listening")"""


def status(url, host):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(url).port)
    connection.request("GET", "/", headers={"Host": host})
    return connection.getresponse().status


def test_localhost_is_the_app_and_never_the_host(api, serve, tmp_path):
    (tmp_path / "app.js").write_text(APP)
    (tmp_path / ".env").write_text("KEY=1")
    port, other, before = serve(Hello), serve(Hello), containers(api)  # The host has both ports.
    app = Preview(tmp_path, setup="touch built", command="node app.js", port=port).start()
    with app.browser([f"127.0.0.1:{other}"]) as browser:
        assert browser.browse_page(f"http://127.0.0.1:{other}/")["code"] == "connection_failed"
    with app.task() as task:
        assert task.browser_open(app.browser_url)["snapshot"].endswith("app.js built")
        name = urlsplit(app.url).netloc
        assert (status(app.url, name), status(app.url, "127.0.0.1:80")) == (200, 421)
    assert containers(api) <= before and "listening" in app.log


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"setup": "echo broken; exit 3"}, "(?s)setup ended with status 3.*broken"),
        ({"command": "node missing.js"}, "(?s)command ended.*Cannot find module"),
        ({"ready_timeout_s": 2}, "not up in 2 s"),
    ],
)
def test_a_failed_start_shows_the_log(api, tmp_path, settings, words):
    before = containers(api)
    with pytest.raises(SandboxError, match=words):
        Preview(tmp_path, **{"command": "sleep 99", "port": 3000} | settings).start()
    assert containers(api) <= before


def test_setup_obeys_the_allowlist(lab, tmp_path):
    get = "python3 -c \"import urllib.request as u; print(u.urlopen('{}').read()[:22])\""
    urls = ("https://approved.test/", "http://approved.test/", "https://other.test/")
    inside = {"upstream": lab, "private_ranges": ["198.18.0.0/15"], "ca_cert": lab.ca_cert}
    app = Preview(
        tmp_path,
        setup=" && ".join(map(get.format, urls)),
        command="true",
        port=3000,
        allow=["approved.test"],
        **inside,
    )
    with pytest.raises(SandboxError, match=r"other\.test is not on the allowlist"):
        app.start()
    assert app.log.count("Approved site") == 2 and lab.witnessed() == []


def test_a_real_vite_app(api, tmp_path):
    """Installs Vite through the gateway, from whichever registry the image's npm uses."""
    from harness import Sandbox
    from harness.resources import NODE_IMAGE

    asked = Sandbox.container(image=NODE_IMAGE).execute(
        "import os; os.system('npm config get registry')"
    )
    registry = urlsplit(asked.stdout.strip()).hostname
    mirror = [
        answer[4][0] for answer in socket.getaddrinfo(registry, 443)
    ]  # It may be a private cache.
    (tmp_path / "package.json").write_text(
        json.dumps({"type": "module", "devDependencies": {"vite": "7.1.12"}})
    )
    (tmp_path / "index.html").write_text(
        '<button>0</button><script type="module" src="/main.ts"></script>'
    )
    (tmp_path / "main.ts").write_text(
        "let n: number = 0; document.onclick = (e) => { e.target.textContent = `Count ${++n}` }"
    )
    with (
        Preview(
            tmp_path, **Preview.suggest(tmp_path), allow=[registry], private_ranges=mirror
        ) as app,
        app.task() as task,
    ):
        page = task.browser_open(app.browser_url)
        assert "Count 1" in task.browser_click(ref(page, "button"))["snapshot"]


def test_the_screenshot_service_and_its_client(api, serve, tmp_path):
    reached = []

    class Unlisted(Hello):
        def do_GET(self):
            reached.append(self.path)

    class App(Hello):
        def do_GET(self):
            if self.path != "/away":
                return super().do_GET()
            self.send_response(302)
            self.send_header("Location", f"http://localhost:{unlisted}/")
            self.end_headers()

    unlisted, port = serve(Unlisted), serve(App)
    env = {"HARNESS_STATE_DIR": str(tmp_path), **engine_environment(api)}
    command = [sys.executable, "-m", "harness", "shots", "serve", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | env, cwd=tmp_path) as service:
        try:
            eventually((tmp_path / "shots.json").exists)
            tree, pixels, away = (
                harness("shots", "get", f"http://localhost:{port}{path}", *more, env=env)
                for path, *more in (["/"], ["/", "--pixels"], ["/away"])
            )
        finally:
            service.terminate()
    assert "paragraph" in tree.stdout and "Hello from loopback" in tree.stdout
    assert [str(file) for file in tmp_path.glob("screenshots/*.png")] == [pixels.stdout.strip()]
    assert (away.returncode, reached) == (1, []) and "redirect_blocked" in away.stderr
    assert harness("shots", "get", "localhost:1", env=env).returncode == 3


def test_a_policy_file_gives_an_mcp_client_a_preview(api, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app" / "app.js").write_text(APP)
    policy = 'version = 1\n[preview]\nfolder = "app"\ncommand = "node app.js"\nport = 3000'
    (tmp_path / "policy.toml").write_text(policy)
    arguments = [
        "-m",
        "harness",
        "mcp",
        "--tools",
        "all",
        "--policy",
        str(tmp_path / "policy.toml"),
    ]

    async def use():
        server = StdioServerParameters(
            command=sys.executable, args=arguments, env=engine_environment(api)
        )
        async with Client(server) as client:
            return await client.call_tool("browser_open", {"url": "http://localhost:3000/"})

    assert asyncio.run(use()).structured_content["snapshot"].endswith("app.js")
