"""Speaking WebDriver to a WebKit that is running already."""

import asyncio
import contextlib
import http.client
import json
import socket
import subprocess
from typing import Any

from harness.tunnel.frames import Json


class WebDriverError(Exception):
    """Its arguments are WebDriver's name for the error, and its message."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


class Session:
    async def start(self, inspector: str) -> str:
        """Returns WebKit's version."""
        self._port, self._path = free_port(), ""
        options = ["--host=127.0.0.1", f"--port={self._port}", f"--target={inspector}"]
        subprocess.Popen(["WebKitWebDriver", *options])
        while True:
            with contextlib.suppress(ConnectionRefusedError):
                await self.send("/status")
                break
            await asyncio.sleep(0.02)
        capabilities = {"pageLoadStrategy": "none", "unhandledPromptBehavior": "dismiss"}
        session = await self.send("/session", {"capabilities": {"alwaysMatch": capabilities}})
        self._path = f"/session/{session['sessionId']}"
        return str(session["capabilities"]["browserVersion"])

    async def send(self, path: str, body: Json | None = None) -> Any:
        return await asyncio.to_thread(self._send, path, body)

    async def script(self, source: str, *arguments: object) -> Any:
        return await self.send("/execute/sync", {"script": source, "args": arguments})

    def _send(self, path: str, body: Json | None) -> Any:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port)) as driver:
            data = None if body is None else json.dumps(body)
            driver.request("GET" if body is None else "POST", self._path + path, data)
            response = driver.getresponse()
            value = json.load(response)["value"]
        if response.status != 200:
            raise WebDriverError(value["error"], value.get("message", ""))
        return value
