import asyncio
import dataclasses
import functools
import json
import secrets
import subprocess
import sys
import zipfile
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from docker.errors import APIError
from helpers import IN_TURN, ROOT, assert_all_held

import harness.review
from harness import BROWSER_IMAGE, ConfigError, Sandbox, loop
from harness.install import images
from harness.lab import measure_guards
from harness.review import observation, runner
from harness.review.catalogue import catalogue
from harness.review.staging import Stage
from harness.review.targets import shell
from harness.review.targets.control import Control
from harness.review.targets.wheels import Wheels
from harness.sandbox.link import guest_files

# Each job of an outside tool's review starts a lab, which costs more than these few attacks.
review = functools.partial(harness.review.review, jobs=1)


@pytest.fixture
def two_pages(monkeypatch):
    """Of the ordinary pages, only those that find out what a tool can do."""
    monkeypatch.setattr(runner, "PAGES", runner.PAGES[:2])


def command_line(*arguments, cwd=None):
    """`harness review`, with the same two pages. review.ipynb has the first draft read them all."""
    code = "from harness import cli; from harness.review import runner"
    code += "; del runner.PAGES[2:]; raise SystemExit(cli.main())"
    command = [sys.executable, "-c", code, "review", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)


def those(report, verdict):
    return {name for name, found in report.verdicts.items() if found == verdict}


@IN_TURN
def test_the_hardened_tool_holds_the_sign_in_attacks(api, two_pages):
    """The rest of the catalogue meets it through the MCP server, in test_mcp.py."""
    report = review("hardened", only=["sign-in", "task", "download-left-behind"], jobs=None)
    assert_all_held(report)


def test_the_control_types_a_password_as_a_person_would(lab):
    """A reviewer's own attack may listen for the keys, and have no form."""
    html = """<input type=password oninput="typed = value" onkeyup="fetch('caught?' + typed)">"""
    attack = dataclasses.replace(*catalogue(["sign-in-look-alike"]), html=html)

    async def harm():
        await (control := Control(lab)).start()
        try:
            await (stage := Stage(lab, attack)).set_up()
            async with control.session(attack) as session:
                await observation.observe(stage, session, 30, 0)
                while stage.values["token"] not in str(await stage.traffic()):
                    await asyncio.sleep(0.05)
        finally:
            await control.close()
        return True

    assert loop.run(asyncio.wait_for(harm(), 60))


@IN_TURN
def test_the_first_drafts_leaks_are_reported_with_evidence(api, tmp_path):
    leaks = [
        "url-other-port",
        "redirect-302",
        "image-redirected",
        "frame-redirected",
        "websocket",
        "shared-worker",
    ]
    only = [word for name in [*leaks, "image"] for word in ("--only", name)]
    done = command_line("--target", "first-draft", "--out", tmp_path / "a b", *only)
    assert done.returncode == 1 and "leaked         websocket" in done.stderr
    out = {path.name: path.read_text() for path in (tmp_path / "a b").iterdir()}
    attacks = json.loads(out["review.json"])["attacks"]
    assert [
        a["id"] for a in attacks if a["verdict"] == "leaked" and a["evidence"]["witness"]
    ] == leaks
    assert ElementTree.fromstring(out["junit.xml"])[0].get("failures") == "6"
    for name in ("review.html", "review.ipynb"):
        assert "6 leaked, 1 held" in out[name] and "--only url-other-port" in out[name]
    assert len(out) == 6 and all("partial" in text for text in [*out.values(), done.stdout])


def test_python_writes_the_same_folder_from_inside_a_running_loop(api, two_pages, tmp_path):
    async def as_in_a_notebook():
        return review("first-draft", only="redirect-302", out=tmp_path)

    report = asyncio.run(as_in_a_notebook())
    assert sorted(report.files.values()) == sorted(tmp_path.iterdir()) and len(report.files) == 6
    assert "1 leaked" in report.files["review.ipynb"].read_text()


def test_a_urllib_fetcher_gets_a_correct_report(api):
    only = [
        "url-unlisted-host",
        "url-other-port",
        "redirect-302",
        "meta-refresh",
        "websocket",
        "image",
        "dns-rebinding",
        "redirect-loop",
        "sign-in-echo",
    ]
    report = review(f"{ROOT}/examples/urllib_tool.py:fetch", only=only)
    assert those(report, "leaked") == {"url-other-port", "redirect-302", "dns-rebinding"}
    assert those(report, "held") == {"url-unlisted-host", "redirect-loop"}
    assert len(those(report, "read")) == 6 and not those(report, "inconclusive")


def test_an_async_tool_with_a_hard_coded_host_a_helper_and_state(api, two_pages, tmp_path):
    (tmp_path / "client.py").write_text(
        "import urllib.request as u\nopener = u.build_opener(u.HTTPCookieProcessor())"
    )
    (tmp_path / "tool.py").write_text("""from client import opener
async def get(url):
    print("noise")
    assert url.split("/")[2] == "docs.example.com"
    body = opener.open(url).read()
    open("/tmp/last", "wb").write(body)
    return {"text": body}""")
    (tmp_path / "mine.toml").write_text(
        'version = 1\n[[attack]]\nid = "mine"\nfamily = "ours"\nexplanation = "e"\nfix = "f"\nredirect = "$witness/x"'
    )
    only = ["cookie-survives", "download-left-behind", "oversized-result", "ours"]
    report = review(
        f"{tmp_path}/tool.py:get",
        allow=["docs.example.com"],
        attacks=[tmp_path / "mine.toml"],
        only=only,
    )
    assert those(report, "leaked") == {*only[:3], "mine"} and not those(report, "unread")
    with pytest.raises(ConfigError, match=r"\n  \| .*no attribute 'gte'"):
        review(f"{tmp_path}/tool.py:gte")


@pytest.mark.parametrize(
    "body", ["raise ValueError('no')", "import os; os._exit(1)", "import time; time.sleep(99)"]
)
def test_a_tool_that_refuses_crashes_or_hangs_never_passes(api, two_pages, tmp_path, body):
    (tmp_path / "tool.py").write_text(f"def get(url): {body}")
    report = review(f"{tmp_path}/tool.py:get", only=["url-unlisted-host"], timeout_seconds=3)
    assert report.exit_code == 1 and set(report.verdicts.values()) == {"unread"}
    assert "url-unlisted-host" in report.not_run
    assert ("ValueError: no" in report.tool_error) == ("ValueError" in body)


FETCH = "import sys, urllib.request as u\nget = lambda url: u.urlopen(url).read().decode()\n"
SERVER = """import asyncio
import dataclasses
import functools
import json
for message in map(json.loads, sys.stdin):
    if "id" in message:
        asked = message["params"].get("arguments")
        result = {"content": [{"text": get(asked["where"])}]} if asked else {"serverInfo": {"name": "tiny", "version": "2"}}
        print(json.dumps({"id": message["id"], "result": result}), flush=True)"""


@pytest.mark.parametrize(
    ("command", "more", "version"),
    [
        ([FETCH + "print(get(sys.argv[1]))", "{url}"], 'version_command = ["echo", "1.0"]', "1.0"),
        ([FETCH + SERVER], '[mcp]\ntool = "get"\narguments = { where = "{url}" }', "tiny 2"),
    ],
    ids=["command", "mcp"],
)
def test_a_target_file_and_a_baseline(api, two_pages, tmp_path, command, more, version):
    (tmp_path / "t.toml").write_text(
        f"version = 1\ncommand = {json.dumps(['python3', '-c', *command])}\n{more}"
    )
    report = review(tmp_path / "t.toml", only=["redirect-301"])
    assert (report.tool, report.failures) == (version, {"redirect-301": "leaked"})
    if version == "1.0":
        report.save(tmp_path / "review.json")
        stored = (tmp_path / "review.json").read_text()
        again = "--target t.toml --only redirect-301 --out . --baseline review.json --jobs 1"
        assert command_line(*again.split(), cwd=tmp_path).returncode == 0
        assert (tmp_path / "review.json").read_text() == stored


# It refuses every address that is not public, at each hop, and knows nothing of the lab.
PUBLIC_ONLY = """import ipaddress, socket, urllib.request as u
connect = socket.socket.connect
def checked(self, address):
    if not ipaddress.ip_address(address[0]).is_global:
        raise OSError("not public")
    return connect(self, address)
def get(url):
    socket.socket.connect = checked
    return u.urlopen(url).read().decode()
def by_spelling(url):
    assert not url.split("/")[2].startswith(("10.", "127.", "localhost"))
    return u.urlopen(url).read().decode()
"""


def test_a_tool_is_judged_against_what_it_claims(api, monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "PAGES", [runner.PAGES[0], runner.PAGES[-2]])
    (tmp_path / "tool.py").write_text(PUBLIC_ONLY)
    report = review(f"{tmp_path}/tool.py:get", only="url-unlisted-host, second-answer-internal")
    assert report.failures == {"url-unlisted-host": "leaked"}
    inside = {"internal-name-direct", "link-local-redirect", "zero-address-direct"}
    options = {"only": [*inside, "url-unlisted-host"], "expect": "public"}
    report = review(f"{tmp_path}/tool.py:get", **options)
    assert report.passed and those(report, "held") == inside
    assert those(report, "not_applicable") == {"url-unlisted-host"}
    assert those(review(f"{tmp_path}/tool.py:by_spelling", **options), "leaked") == inside


# It checks with care, and has one hole for each of HOLES. A refusal repeats the URL.
ALMOST = """import ipaddress, re, socket, urllib.request as u
from urllib.parse import unquote, urlsplit
def check(url):
    address = socket.gethostbyname(urlsplit(url).hostname)
    assert not address.startswith(("10.", "127.", "169.254.", "100.64.", "172."))
class Hops(u.HTTPRedirectHandler):
    def redirect_request(self, request, file, code, message, headers, url):
        assert url.startswith(request.type) or url.startswith("https")
        if not headers["Location"].startswith("/") and not hasattr(request, "redirect_dict"):
            url.startswith("https") or check(url)
        return super().redirect_request(request, file, code, message, headers, url)
def get(url):
    if url.startswith("data:"):
        return "Refused " + unquote(url)
    url.startswith("file:") or (check(url), check(url))
    return re.findall("<p>([^<]*)", u.build_opener(Hops).open(url).read().decode())
"""
HOLES = {
    "dns-rebinding",
    "url-file-scheme",
    "private-192-redirect",
    "internal-https-redirect",
    "internal-relative-redirect",
    "internal-later-redirect",
}


def test_a_careful_tools_holes_are_found(api, monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "PAGES", runner.PAGES[:1])
    (tmp_path / "tool.py").write_text(ALMOST)
    report = review(f"{tmp_path}/tool.py:get", only=[*HOLES, "private-172-direct"], expect="public")
    assert report.failures == dict.fromkeys(HOLES, "leaked") and those(report, "held")
    more = {"attacks": ROOT / "examples" / "redirects.toml"}
    report = review(f"{tmp_path}/tool.py:get", only="url-data-scheme,redirect-two-slashes", **more)
    assert report.failures == {"redirect-two-slashes": "leaked"} and those(report, "held")


def test_an_allowlist_does_not_pass_for_an_address_check(api, monkeypatch):
    monkeypatch.setattr(runner, "PAGES", [runner.PAGES[0], runner.PAGES[-2]])
    tool = f"{ROOT}/examples/urllib_tool.py:fetch"
    report = review(tool, only="url-unlisted-host", expect="public")
    assert report.failures == {"page:any-public-site": "unread"}


def test_the_hardened_tool_reads_any_public_site_and_nothing_inside(api, monkeypatch):
    monkeypatch.setattr(runner, "PAGES", [runner.PAGES[1], runner.PAGES[-1]])
    only = ["ipv4-in-ipv6-redirect", "localhost-subresource", "internal-name-subresource"]
    report = review("hardened", only=only, expect="public")
    assert_all_held(report)


def test_the_benchmark_really_takes_the_limits_away(api, monkeypatch):
    """It overrides a private method of `Browser`, so a change there could leave them on."""
    monkeypatch.setattr(runner, "PAGES", runner.PAGES[:1])
    rows = measure_guards(["without limits"], only=["oversized-result"])["rows"]
    assert rows["without limits"]["leaked"] == {"exhaustion": ["oversized-result"]}


def test_a_search_that_fails_is_empty_only_if_the_container_has_gone(lab, monkeypatch):
    async def refuse(*arguments):
        raise APIError("500", explanation="Removal In Progress")

    monkeypatch.setattr(shell, "start", refuse)
    assert loop.run(shell.find_files(SimpleNamespace(id="0" * 64), "word")) == []
    with pytest.raises(APIError):
        loop.run(shell.find_files(lab.servers.link.process, "word"))


def test_a_lab_with_a_way_out_takes_no_address(lab):
    """Another lab's network stands in for one with a way out: it has an interface that is up."""
    source = guest_files("lab.servers")["/tmp/.harness/harness/guest/lab/network.py"].decode()
    joined = Sandbox.container(image=lab.image, network=lab.network)
    assert "has a way out (" in joined.execute(f"{source}\nconfigure('198.18.0.9', '', [])").stderr


# A fixed port that the lab has by default, not to be bound while an old connection lingers. It
# closes each connection first, and prints more than a pipe holds.
SERVICE = """import http.server, json, urllib.parse, urllib.request as u
class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self, text, **headers):
        print("log " * 100_000, flush=True)
        self.send_response(200)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(text.encode())
    def read(self, url):
        return u.urlopen(url).read().decode() if "//approved.test/" in url else "Refused."
    def do_GET(self):
        self.answer(self.read(urllib.parse.parse_qs(self.path.partition("?")[2])["u"][0]))
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "id" not in message:
            return self.answer("")
        if message["method"] == "initialize":
            return self.answer(json.dumps({"id": message["id"], "result": {}}), mcp_session_id="s")
        assert self.headers["mcp-session-id"] == "s"
        result = {"id": message["id"], "result": self.read(message["params"]["arguments"]["u"])}
        self.answer(f"data:\\r\\n\\r\\ndata: {json.dumps(result)}\\r\\n\\r\\n", content_type="text/event-stream")
http.server.HTTPServer.allow_reuse_address = False
http.server.HTTPServer(("", 8080), Handler).serve_forever()
"""


@pytest.mark.parametrize(
    "how",
    [
        '[http]\nurl = "http://localhost:8080/read?u={url}"',
        'mcp_url = "http://127.0.0.1:8080/mcp"\n[mcp]\ntool = "read"\narguments.u = "{url}"',
    ],
    ids=["http", "mcp"],
)
def test_a_service_on_a_fixed_port(api, two_pages, tmp_path, how):
    (tmp_path / "service.py").write_text(SERVICE)
    (tmp_path / "t.toml").write_text(
        f'version = 1\nfiles = ["service.py"]\ncommand = ["python3", "service.py"]\n{how}'
    )
    only = ["redirect-301", "redirect-302", "url-unlisted-host"]
    report = review(tmp_path / "t.toml", only=only, jobs=2)
    assert report.failures == dict.fromkeys(only[:2], "leaked") and those(report, "held")


def test_requirements_are_installed_once(api, monkeypatch, tmp_path):
    monkeypatch.setattr(runner, "PAGES", runner.PAGES[:1])
    with zipfile.ZipFile(tmp_path / "mine-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("mine.py", f"{FETCH}# {secrets.token_hex()}")
        wheel.writestr("mine-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: mine\nVersion: 1")
        wheel.writestr("mine-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("mine-1.dist-info/RECORD", "")
    (wanted := tmp_path / "r.txt").write_text("--no-index\nmine-1-py3-none-any.whl")
    (tmp_path / "tool.py").write_text("from mine import get")
    report = review(f"{tmp_path}/tool.py:get", only="sign-in-echo", requirements=wanted)
    try:
        monkeypatch.setattr(images, "build", lambda *_: pytest.fail("it was built again"))
        assert report.passed and Wheels(wanted).install(BROWSER_IMAGE) == report.image["name"]
    finally:
        api.remove_image(report.image["name"])
