"""Chromium's network log, which says whether a body that we took from it had come whole.

DevTools hands over what came of a paused response, and keeps quiet about how it ended. Asking the
site a second time would repeat whatever the first request did.
"""

import asyncio
import json
import os
import re

from harness.guest import clock
from harness.guest.browser.devtools import DevTools

MAX_URLS = 2000
BATCH = 15  # Chromium writes its log only when this many events are waiting.
PATIENCE = 3
_START, _ALIVE = "URL_REQUEST_START_JOB", "REQUEST_ALIVE"
_ABORTED = -3
_END = 2  # The phase of an event that closes what another opened.


class NetLog(asyncio.Protocol):
    """The log is a line of constants, and then a line of JSON for each event."""

    def __init__(self) -> None:
        self._unread = b""
        self._wanted: dict[bytes, str] = {}  # The two kinds of event, by how their lines end.
        self._running: dict[int, str] = {}  # Each request's URL, by its id.
        self._errors: dict[str, int] = {}  # How the latest request for each URL ended. 0 is well.

    async def open(self, descriptor: int) -> None:
        pipe = os.fdopen(descriptor, "rb", 0)
        await asyncio.get_running_loop().connect_read_pipe(lambda: self, pipe)

    async def failed(self, browser: DevTools) -> set[str]:
        """The URLs whose latest request failed, unless it was called off."""
        await self._flush(browser)
        return {url for url, error in self._errors.items() if error not in (0, _ABORTED)}

    def forget(self, url: str) -> None:
        """Call this before a request leaves, so that an earlier one cannot answer for it."""
        self._errors.pop(url, None)

    async def came_whole(self, browser: DevTools, url: str) -> bool | None:
        """For a request whose body has ended. None if the log does not say."""
        ends = clock.now() + PATIENCE
        while clock.now() < ends:
            await self._flush(browser)
            if url in self._errors and url not in self._running.values():
                return not self._errors[url]
        return None

    def data_received(self, data: bytes) -> None:
        *lines, self._unread = (self._unread + data).split(b"\n")
        for line in lines:
            if not self._wanted:
                found = re.findall(f'"({_START}|{_ALIVE})":([0-9]+)'.encode(), line)
                self._wanted = {b"%s}," % number: name.decode() for name, number in found}
            elif kind := self._wanted.get(line.rpartition(b":")[2]):
                self._note(kind, line)

    def _note(self, kind: str, line: bytes) -> None:
        event = json.loads(line.removesuffix(b",").decode(errors="replace"))
        request, details = event["source"]["id"], event.get("params", {})
        if kind == _START and "url" in details:  # Each hop of a redirect has one.
            self._running[request] = url = details["url"].partition("#")[0]
            self.forget(url)
        elif kind == _ALIVE and event["phase"] == _END and request in self._running:
            self._errors[self._running.pop(request)] = details.get("net_error", 0)
            if len(self._errors) > MAX_URLS:
                del self._errors[next(iter(self._errors))]

    async def _flush(self, browser: DevTools) -> None:
        """Setting a cookie is an event, so a batch of them pushes out those that are waiting."""
        cookie = {"value": str(clock.now()), "domain": "log.invalid"}
        batch = [cookie | {"name": f"n{number}"} for number in range(BATCH)]
        await browser.send("Storage.setCookies", {"cookies": batch})
        await asyncio.sleep(0.003)
