import http.server
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
CHAPTERS = sorted((ROOT / "notebooks").glob("[0-9]*.ipynb"))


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


def harness(*arguments, env=None, cwd=None):
    command = [sys.executable, "-m", "harness", *map(str, arguments)]
    environment = os.environ | (env or {})
    return subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd)
