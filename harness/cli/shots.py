"""`harness shots serve` and `harness shots get`."""

import argparse
import http.client
import json
import signal

from harness.browser import Shots
from harness.errors import ConfigError, SandboxError
from harness.files import write_whole
from harness.install.system import say, state_folder
from harness.text import printable


def run(arguments: argparse.Namespace) -> int:
    card = state_folder() / "shots.json"  # How the client finds the service.
    if arguments.action == "serve":
        if arguments.url:
            raise ConfigError("serve takes no URL. Give the app's port with --port.")
        settings = {"listen": arguments.listen, "browser": arguments.browser}
        with Shots(arguments.port, folder=arguments.folder or "screenshots", **settings) as service:
            details = {"version": 1, "address": service.address, "token": service.token}
            write_whole(card, json.dumps(details, indent=1), private=True, parents=True)
            say(f"Serving on {service.address}; the token is in {card}. Ctrl+C stops it.")
            try:
                signal.pause()
            finally:
                card.unlink(missing_ok=True)
        return 0
    serves = arguments.port or arguments.folder or arguments.listen
    if not arguments.url or serves or arguments.browser != "chromium":
        raise ConfigError(
            "get takes a URL and --pixels. Ports, folder and browser are set by serve."
        )
    try:
        found = json.loads(card.read_text())
        connection = http.client.HTTPConnection(found["address"], timeout=120)
        body = json.dumps({"url": arguments.url, "pixels": arguments.pixels})
        connection.request("POST", "/shot", body, {"Authorization": f"Bearer {found['token']}"})
        result = json.load(connection.getresponse())
    except (OSError, ValueError, http.client.HTTPException):
        raise SandboxError(
            "No service answers. Start one: harness shots serve --port PORT"
        ) from None
    for blocked in result["blocked"]:
        say(printable(f"blocked: {blocked['reason']}"))
    if "error" in result:
        say(printable(f"{result['code']}: {result['error']}"))
        return 3 if result["code"] == "no_sandbox" else 1
    if result.get("status", 200) >= 400:
        say(f"The app answered with status {result['status']}.")
    if "incomplete" in result:
        say(printable(f"incomplete: {result['incomplete']}"))
    print(printable(result.get("file") or result["snapshot"] + "\n(cut)" * result["truncated"]))
    return 0
