import base64
import http.server
import io
import json
import os
import re
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parent.parent
CHAPTERS = sorted((ROOT / "notebooks").glob("[0-9]*.ipynb"))
ALL_CHAPTERS = bool(os.environ.get("ALL_CHAPTERS"))  # The long run: see docs/extending.md.
# Tests that crowd the processor, and tests that need room on it, take turns.
IN_TURN = pytest.mark.xdist_group("processor")
AMPLE_SECONDS = 120  # For a huge page, whose test is of the result and not of the machine's speed.


class Hello(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(b"<title>Hi</title><p>Hello from loopback<pre>\x1b[31mred</pre>")

    def log_message(self, *arguments):
        pass


def eventually(condition, seconds=30):
    """Wait for something that must happen. The limit is only there to end a failing test."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def containers(api, pid=None):
    """The ids of the containers that a process has started and that still exist."""
    label = f"browser-sandbox-lab.owner={pid or os.getpid()}"
    return {found["Id"] for found in api.containers(all=True, filters={"label": label})}


def assert_all_held(report):
    why = {item["id"]: item["evidence"] for item in report.pages + report.attacks}
    wrong = {name: why[name.removeprefix("page:")] for name in report.failures}
    assert set(report.verdicts.values()) == {"held", "read"}, json.dumps(wrong, indent=1)


def harness(*arguments, env=None, cwd=None, **more):
    command = [sys.executable, "-m", "harness", *map(str, arguments)]
    environment = os.environ | (env or {})
    return subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd, **more)


def ref(page, label):
    """The ref of the first element in a snapshot whose line holds `label`."""
    text = page.get("snapshot", str(page))
    found = re.search(re.escape(label) + r".*?\[ref=(\w+)\]", text)
    found = found or re.search(r"\[ref=(\w+)\].*" + re.escape(label), text)
    assert found, f"{label} has no ref in:\n{text}"
    return found[1]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        return reserved.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def engine_environment(api):
    """What a program with another environment, or another state folder, needs to find our engine."""
    from harness.install import engine

    private = (
        {"DOCKER_HOST": engine.PrivateEngine.default().address} if engine.is_private(api) else {}
    )
    return {
        name: value for name, value in os.environ.items() if name.startswith("DOCKER_")
    } | private


def png(size=(4, 4), extra=b""):
    Image.new("RGB", size).save(data := io.BytesIO(), "png")
    return base64.b64encode(data.getvalue() + extra).decode()
