"""`harness shots serve` and `harness shots get`."""

import argparse
import http.client
import json
import signal
from pathlib import Path
from typing import TypedDict

from harness.browser import Shots
from harness.cli import exit_status
from harness.errors import ConfigError, SandboxError
from harness.files import write_whole
from harness.install.system import say, state_folder
from harness.text import printable


class _ServiceFile(TypedDict):
    """What `serve` writes, so that `get` can find the service."""

    version: int
    address: str
    token: str


def run(arguments: argparse.Namespace) -> int:
    file = state_folder() / "shots.json"
    return _serve(arguments, file) if arguments.action == "serve" else _get(arguments, file)


def _serve(arguments: argparse.Namespace, file: Path) -> int:
    if arguments.url:
        raise ConfigError("serve takes no URL. Give the app's port with --port.")
    folder = arguments.folder or "screenshots"
    with Shots(
        arguments.port, folder=folder, listen=arguments.listen, browser=arguments.browser
    ) as service:
        details = _ServiceFile(version=1, address=service.address, token=service.token)
        write_whole(file, json.dumps(details, indent=1), private=True, parents=True)
        say(f"Serving on {service.address}; the token is in {file}. Ctrl+C stops it.")
        try:
            signal.pause()
        finally:
            file.unlink(missing_ok=True)
    return exit_status.OK


def _get(arguments: argparse.Namespace, file: Path) -> int:
    has_serve_option = arguments.port or arguments.folder or arguments.listen
    if not arguments.url or has_serve_option or arguments.browser != "chromium":
        raise ConfigError(
            "get takes a URL and --pixels. Ports, folder and browser are set by serve."
        )
    try:
        service: _ServiceFile = json.loads(file.read_text())
        connection = http.client.HTTPConnection(service["address"], timeout=120)
        body = json.dumps({"url": arguments.url, "pixels": arguments.pixels})
        connection.request("POST", "/shot", body, {"Authorization": f"Bearer {service['token']}"})
        result = json.load(connection.getresponse())
    except (OSError, ValueError, http.client.HTTPException):
        raise SandboxError(
            "No service answers. Start one: harness shots serve --port PORT"
        ) from None
    for blocked in result["blocked"]:
        say(printable(f"blocked: {blocked['reason']}"))
    if "error" in result:
        say(printable(f"{result['code']}: {result['error']}"))
        return exit_status.of_result(result)
    if result.get("status", 200) >= 400:
        say(f"The app answered with status {result['status']}.")
    if "incomplete" in result:
        say(printable(f"incomplete: {result['incomplete']}"))
    print(printable(result.get("file") or result["snapshot"]))
    if result.get("truncated"):
        print("(cut)")
    return exit_status.OK
