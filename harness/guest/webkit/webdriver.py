"""Starting WebKitGTK, and speaking WebDriver to it."""

import asyncio
import contextlib
import http.client
import json
import os
import socket
import subprocess
from pathlib import Path
from typing import Any

from harness.tunnel.frames import Json

WIDTH, HEIGHT = 1280, 800
_ROOTS = Path("/tmp/.roots.pem")  # The image's own list of roots is a link to this.


class Failed(Exception):
    """Its arguments are WebDriver's name for the error, and its message."""


class Session:
    async def start(self, proxy_port: int, certificates: list[str]) -> str:
        """Returns WebKit's version."""
        _ROOTS.write_text("\n".join([Path("/opt/lab/roots.pem").read_text(), *certificates]))
        screen = ["-screen", "0", f"{WIDTH + 200}x{HEIGHT + 200}x24", "-nolisten", "local"]
        display = subprocess.Popen(["Xvfb", "-displayfd", "1", *screen], stdout=subprocess.PIPE)
        assert display.stdout
        os.environ |= {
            "DISPLAY": f":{int(display.stdout.readline())}",
            "NO_AT_BRIDGE": "1",  # There is no desktop, and so no bus and no settings.
            "GSETTINGS_BACKEND": "memory",
            "LP_NUM_THREADS": "0",  # Or each core of the machine would cost threads.
            "WEBKIT_SKIA_ENABLE_CPU_RENDERING": "1",
        }
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        subprocess.Popen(["WebKitWebDriver", "--host=127.0.0.1", f"--port={self._port}"])
        self._path = ""
        while True:
            with contextlib.suppress(ConnectionRefusedError):
                await self.send("/status")
                break
            await asyncio.sleep(0.02)
        # WebDriver's own `proxy` capability is ignored.
        switches = ["--automation", f"--proxy=socks5://127.0.0.1:{proxy_port}"]
        wanted = {
            "webkitgtk:browserOptions": {"binary": "/usr/local/bin/MiniBrowser", "args": switches},
            "unhandledPromptBehavior": "dismiss",
        }
        made = await self.send("/session", {"capabilities": {"alwaysMatch": wanted}})
        self._path = f"/session/{made['sessionId']}"
        await self._fit()
        return str(made["capabilities"]["browserVersion"])

    async def send(self, path: str, body: Json | None = None) -> Any:
        return await asyncio.to_thread(self._send, path, body)

    async def script(self, source: str, *arguments: object) -> Any:
        return await self.send("/execute/sync", {"script": source, "args": arguments})

    async def _fit(self) -> None:
        """Give the page the size that it has in Chromium, whatever the toolbar takes."""
        while (inner := await self.script("return [innerWidth, innerHeight]")) != [WIDTH, HEIGHT]:
            outer = await self.send("/window/rect")
            width, height = outer["width"] - inner[0] + WIDTH, outer["height"] - inner[1] + HEIGHT
            await self.send("/window/rect", {"width": width, "height": height})
            await asyncio.sleep(0.05)

    def _send(self, path: str, body: Json | None) -> Any:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port)) as driver:
            sent = None if body is None else json.dumps(body)
            driver.request("GET" if body is None else "POST", self._path + path, sent)
            response = driver.getresponse()
            value = json.load(response)["value"]
        if response.status != 200:
            raise Failed(value["error"], value.get("message", ""))
        return value
