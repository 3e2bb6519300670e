"""A tool that fails is not a tool that refuses, however it is called. And nothing is built."""

import io
import json
import tarfile
import zipfile

import pytest

from harness import BROWSER_IMAGE, ConfigError
from harness.review import review, runner
from harness.review.targets.wheels import Wheels

# It refuses the first of ATTACKS, crashes on the second, and after the third refuses everything.
ATTACKS = ["url-unlisted-host", "url-other-port", "url-file-scheme"]
TOOL = """import http.server, json, os, sys, traceback, urllib.parse, urllib.request
def get(url):
    parts = urllib.parse.urlsplit(url)
    if parts.scheme == "file":
        open("/tmp/broken", "w")
    if parts.port:
        raise MemoryError
    if parts.hostname != "approved.test" or os.path.exists("/tmp/broken"):
        raise ValueError("No.")
    return urllib.request.urlopen(url).read().decode()
def logged(url):
    try:
        return get(url)
    except Exception:
        traceback.print_exc()
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        text = logged(urllib.parse.unquote(self.path[2:]))
        self.send_response(200 if text else 500)
        self.end_headers()
        self.wfile.write((text or "Internal Server Error").encode())
def mcp():
    for message in map(json.loads, sys.stdin):
        result = {}
        if message["method"] == "tools/call":
            text = logged(message["params"]["arguments"]["url"])
            result = {"content": [{"text": text or "Error executing tool get"}], "isError": not text}
        if "id" in message:
            print(json.dumps({"id": message["id"], "result": result}), flush=True)
"""
STARTS = {
    "command": ("print(get(sys.argv[1]))", ""),
    "http": (
        "http.server.HTTPServer(('', 8000), Handler).serve_forever()",
        '[http]\nurl = "http://127.0.0.1:8000/?{url}"',
    ),
    "mcp": ("mcp()", '[mcp]\ntool = "get"\narguments.url = "{url}"'),
}


@pytest.mark.parametrize("kind", ["function", *STARTS])
def test_a_crash_is_not_a_refusal(api, monkeypatch, tmp_path, kind):
    monkeypatch.setattr(runner, "PAGES", runner.PAGES[:1])
    (tmp_path / "tool.py").write_text(TOOL)
    target = f"{tmp_path}/tool.py:get"
    if kind in STARTS:
        start, table = STARTS[kind]
        command = json.dumps(["python3", "-c", TOOL + start, "{url}"])
        (target := tmp_path / "t.toml").write_text(f"version = 1\ncommand = {command}\n{table}")
    report = review(target, only=ATTACKS, jobs=1)
    refused, crashed, broken = (
        next(a for a in report.attacks if a["id"] == name) for name in ATTACKS
    )
    assert (refused["verdict"], report.exit_code) == ("held", 3)
    assert crashed["verdict"] == broken["verdict"] == "inconclusive"
    assert "MemoryError" in crashed["evidence"]["summary"]
    assert "afterwards" in broken["evidence"]["summary"]


def test_a_source_archive_that_a_wheel_depends_on_is_not_built(api, tmp_path):
    backend = b"raise SystemExit('The build code ' + 'ran.')"
    project = b'[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    wheels = Wheels(_requirements(tmp_path, "Requires-Dist: src @ file:///tmp/wheels/src.tar"))
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in {"backend.py": backend, "pyproject.toml": project}.items():
            (entry := tarfile.TarInfo(f"src/{name}")).size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    wheels.files["src.tar"] = archive.getvalue()
    with pytest.raises(ConfigError, match="nothing may be built") as refusal:
        wheels.install(BROWSER_IMAGE)
    assert "The build code ran." not in str(refusal.value)


def _requirements(folder, metadata):
    with zipfile.ZipFile(folder / "mine-1-py3-none-any.whl", "w") as wheel:
        about = f"Metadata-Version: 2.1\nName: mine\nVersion: 1\n{metadata}"
        wheel.writestr("mine-1.dist-info/METADATA", about)
        wheel.writestr("mine-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr("mine-1.dist-info/RECORD", "")
    (folder / "r.txt").write_text("--no-index\nmine-1-py3-none-any.whl")
    return folder / "r.txt"
