"""The screenshot service: a look at a local app, for a coding agent that has no browser."""

import hmac
import json
import secrets
import threading
from collections.abc import Iterable
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Literal, Self

from harness import loop
from harness.browser.browser import Browser
from harness.browser.preview.webkit import WebKit
from harness.browser.task.task import Task
from harness.config import FilePath
from harness.errors import ConfigError, require_number
from harness.results import Failure, Result
from harness.tunnel.frames import ProtocolError, parse_json

MAX_REQUEST = 16_384
MAX_FILES = 300


class Shots:
    """Serves POST /shot, with {"url": ..., "pixels": false}, to whoever has `token`."""

    def __init__(
        self,
        ports: Iterable[int],
        *,
        folder: FilePath = "screenshots",
        listen: int = 0,
        browser: Literal["chromium", "webkit"] = "chromium",
        **settings: Any,
    ) -> None:
        ports = list(ports)
        for port in ports:
            require_number("port", port, 1, 65_535, whole=True)
        if not ports or listen in ports:
            raise ConfigError("List the app's ports, such as 3000, and not the service's own.")
        allow = [f"{host}:{port}" for port in ports for host in ("localhost", "127.0.0.1", "[::1]")]
        if browser not in ("chromium", "webkit"):
            raise ConfigError('browser must be "chromium" or "webkit".')
        kind = WebKit if browser == "webkit" else Browser
        self._browser: Browser | WebKit = kind(allow, concurrency=2, queue=8, **settings)
        self._folder, self._saved = Path(folder).absolute(), 0
        self.token = secrets.token_urlsafe(32)
        try:
            self._server = ThreadingHTTPServer(("127.0.0.1", listen), _Handler)
        except (OSError, OverflowError):
            raise ConfigError(f"Port {listen} cannot be listened on. Choose another.") from None
        self._server.service = self  # type: ignore[attr-defined]
        self.address = f"127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._browser.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await loop.blocking(self.close)

    def objection(self, headers: Message) -> str:
        """Why a request is refused, or "". Any page in the user's browser can send one here."""
        if headers.get_all("Host") != [self.address]:
            return f"Send Host: {self.address}."
        if "Origin" in headers or "Sec-Fetch-Site" in headers:
            return "Requests from web pages are refused."
        if not hmac.compare_digest(
            headers.get("Authorization", "").encode(), f"Bearer {self.token}".encode()
        ):
            return "Send the service's token as Authorization: Bearer TOKEN."
        return ""

    def look(self, url: str, pixels: bool) -> Result:
        if pixels and self._saved >= MAX_FILES:
            return _error("too_many_screenshots", "Restart the service to take more pictures.")
        if isinstance(self._browser, WebKit):
            seen = self._browser.look(url, self._folder if pixels else None)
            if "file" in seen:
                self._saved += 1
            return seen
        with Task(self._browser, screenshots=self._folder) as task:
            page = task.browser_open(url)
            if not pixels or "error" in page:
                return page
            self._saved += 1
            shot = task.browser_screenshot()
        shot["blocked"] = page["blocked"] + shot["blocked"]
        if "error" not in shot:
            shot["status"], shot["title"] = page["status"], page["title"]
            if "incomplete" in page:
                shot["incomplete"] = page["incomplete"]
        return shot


def _error(code: str, sentence: str) -> Failure:
    return {"error": sentence, "code": code, "blocked": []}


class _Handler(BaseHTTPRequestHandler):
    timeout = 10

    def do_POST(self) -> None:
        service: Shots = self.server.service  # type: ignore[attr-defined]
        length = self.headers.get("Content-Length", "")
        body = (
            self.rfile.read(int(length))
            if length.isdecimal() and len(length) < 9 and int(length) <= MAX_REQUEST
            else b""
        )
        if reason := service.objection(self.headers):
            return self._reply(403, _error("forbidden", reason))
        try:
            request = {"pixels": False} | parse_json(body)
        except ProtocolError:
            request = {}
        match request:
            case {"url": str(url), "pixels": bool(pixels), **rest} if not rest and (
                self.command,
                self.path,
            ) == ("POST", "/shot"):
                result = service.look(url, pixels)
                self._reply(422 if "error" in result else 200, result)
            case _:
                usage = 'POST /shot with {"url": ..., "pixels": false}, and nothing else.'
                self._reply(400, _error("invalid_argument", usage))

    do_GET = do_OPTIONS = do_POST

    def _reply(self, status: int, result: Result) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(result, default=str).encode())

    def log_message(self, format: str, *args: object) -> None:
        """A request line is a stranger's text."""
