import json
from xml.etree import ElementTree

import pytest
from helpers import ROOT, harness

from harness import ConfigError
from harness.lab import review
from harness.lab.review import reviewer


@pytest.fixture
def two_pages(monkeypatch):
    """Of the ordinary pages, only those that find out what a tool can do."""
    monkeypatch.setattr(reviewer, "PAGES", reviewer.PAGES[:2])


def those(report, verdict):
    return {name for name, found in report.verdicts.items() if found == verdict}


def test_the_hardened_tool_holds_the_sign_in_attacks(api, two_pages):
    """The rest of the catalogue meets it through the MCP server, in test_mcp.py."""
    report = review("hardened", only=["sign-in", "download-left-behind"])
    assert set(report.verdicts.values()) == {"held", "read"}, report.failures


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
    done = harness("review", "--target", "first-draft", "--out", tmp_path / "a b", *only)
    assert done.returncode == 1 and "leaked         websocket" in done.stderr
    out = {path.name: path.read_text() for path in (tmp_path / "a b").iterdir()}
    attacks = json.loads(out["review.json"])["attacks"]
    assert [
        a["id"] for a in attacks if a["verdict"] == "leaked" and a["evidence"]["witness"]
    ] == leaks
    assert ElementTree.fromstring(out["junit.xml"])[0].get("failures") == "6"
    for name in ("review.html", "review.ipynb"):
        assert "6 leaked, 1 held" in out[name] and "--only url-other-port" in out[name]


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
    assert len(those(report, "read")) == 5 and not those(report, "inconclusive")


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
    with pytest.raises(ConfigError, match="no attribute 'gte'"):
        review(f"{tmp_path}/tool.py:gte")


@pytest.mark.parametrize(
    "body", ["raise ValueError('no')", "import os; os._exit(1)", "import time; time.sleep(99)"]
)
def test_a_tool_that_refuses_crashes_or_hangs_never_passes(api, two_pages, tmp_path, body):
    (tmp_path / "tool.py").write_text(f"def get(url): {body}")
    report = review(f"{tmp_path}/tool.py:get", only=["url-unlisted-host"], timeout_seconds=3)
    assert report.exit_code == 1 and set(report.verdicts.values()) == {"unread"}


FETCH = "import sys, urllib.request as u\nget = lambda url: u.urlopen(url).read().decode()\n"
SERVER = """import json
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
        again = "review --target t.toml --only redirect-301 --out . --baseline review.json"
        assert harness(*again.split(), cwd=tmp_path).returncode == 0
