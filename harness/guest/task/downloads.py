"""The files that a task's pages download. They stay here, in scratch space, until it ends."""

import asyncio
import base64
import contextlib
import email.message
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from harness.guest import clock
from harness.guest.browser.devtools import DevTools, Failed
from harness.guest.browser.files import MAX_FILE_BYTES
from harness.guest.runtime import spawn
from harness.tunnel.frames import Json

MAX_FILES = 100
MAX_BYTES = 128 << 20  # Of all files together.
MAX_RESPONSES = 200
FOLDER = Path("/tmp/downloads")


@dataclass
class Download:
    id: str
    name: str  # The site's choice. It is never used as a path.
    url: str
    frame: str
    page_url: str
    kind: str  # Its Content-Type, if it had one.
    began: float
    size: int = 0  # What it has come to, or has been said to be.
    is_whole: bool = False

    @property
    def path(self) -> Path:
        return FOLDER / self.id


class Downloads:
    def __init__(
        self,
        browser: DevTools,
        context: str,
        notice: Callable[..., None],
        page_url: Callable[[], str],
        on_end: Callable[[Download], Awaitable[None]],
    ) -> None:
        self._browser, self._context, self._notice = browser, context, notice
        self._page_url, self._on_end = page_url, on_end
        self.kept: dict[str, Download] = {}
        self._coming: dict[str, Download] = {}
        self._kinds: dict[str, str] = {}  # The type of each of the latest responses, by its URL.
        self._asked: dict[str, float] = {}  # When each link with `download` was followed.
        self._last_began = -1.0

    async def start(self) -> None:
        self._browser.on("Fetch.requestPaused", self._on_request)
        self._browser.on("Browser.downloadWillBegin", self._on_begin)
        self._browser.on("Browser.downloadProgress", self._on_progress)
        where = {"browserContextId": self._context, "downloadPath": str(FOLDER)}
        how = {"behavior": "allowAndName", "eventsEnabled": True}
        await self._browser.send("Browser.setDownloadBehavior", where | how)

    def listed(self) -> list[list[object]]:
        """Every file, in each answer: the host may have given up on the last one."""
        return [[file.id, file.name, file.size] for file in self.kept.values()]

    def part(self, identity: str, start: int, size: int) -> str:
        with self.kept[identity].path.open("rb") as file:
            file.seek(start)
            return base64.b64encode(file.read(size)).decode()

    def add(self, paused: Json, body: bytes) -> None:
        """Keep an attachment that was shown, and so was never a download of Chromium's."""
        headers, url = email.message.Message(), paused["request"]["url"]
        for header in paused["responseHeaders"]:
            headers[header["name"]] = header["value"]
        name = headers.get_filename() or urlsplit(url).path.rpartition("/")[2]
        began = {"guid": os.urandom(16).hex(), "url": url, "frameId": paused["frameId"]}
        self._on_begin(began | {"suggestedFilename": unquote(name)})
        if file := self._coming.get(began["guid"]):
            file.size = len(body)
            if self._check(file):
                FOLDER.mkdir(exist_ok=True)
                file.path.write_bytes(body)
                self.kept[file.id] = self._coming.pop(file.id)

    def give_up(self, url: str) -> None:
        self._asked.pop(url, None)

    async def wait(self, since: float, seconds: float, *, is_expected: bool) -> None:
        """For those that began since then. `is_expected` if one is about to, or has."""
        began = clock.now()
        while (waited := clock.now() - began) < seconds:
            times = [*self._asked.values(), *(file.began for file in self._coming.values())]
            is_late = is_expected and self._last_began < since and waited < 1
            if not is_late and max(times, default=-1) < since:
                break
            await asyncio.sleep(0.01)
        for name in [*self._asked, *(file.name for file in self._coming.values())]:
            self._notice("download_coming", name)

    def _on_request(self, paused: Json) -> None:
        url, status = paused["request"]["url"], paused.get("responseStatusCode", 0)
        if status:
            headers = {one["name"].lower(): one["value"] for one in paused["responseHeaders"]}
            self._kinds[url] = headers.get("content-type", "")[:200]
            if len(self._kinds) > MAX_RESPONSES:
                del self._kinds[next(iter(self._kinds))]
        if status == 200:  # If it is a download, it is about to begin.
            asyncio.get_running_loop().call_later(1, self.give_up, url)
        elif status or "responseErrorReason" in paused:
            if self._asked.pop(url, None) and status // 100 not in (2, 3):
                self._notice("download_cut", url)
        elif "networkId" not in paused and len(self._asked) < MAX_FILES:  # No tab hears of it.
            self._asked[url] = clock.now()

    def _on_begin(self, event: Json) -> None:
        url, self._last_began = event["url"].partition("#")[0], clock.now()
        self._asked.pop(url, None)
        self._coming[event["guid"]] = file = Download(
            id=event["guid"],
            name=event["suggestedFilename"][:2000],
            url=url if url.startswith("http") else "",
            frame=event["frameId"],
            page_url=self._page_url(),
            kind=self._kinds.get(url, ""),
            began=clock.now(),
        )
        self._check(file)

    def _on_progress(self, event: Json) -> None:
        if (file := self._coming.get(event["guid"])) is None or file.is_whole:
            return
        file.size = int(max(file.size, event["totalBytes"], event["receivedBytes"]))
        is_over = event["state"] != "inProgress"
        # Chromium holds an answer to its stated length in HTTP/1.1 alone.
        was_cut = is_over and (event["state"] == "canceled" or event["receivedBytes"] < file.size)
        if self._check(file, was_cut=was_cut) and is_over:
            file.is_whole = True
            spawn(self._keep(file))

    def _check(self, file: Download, *, was_cut: bool = False) -> bool:
        """Whether it may go on."""
        files = [*self.kept.values(), *self._coming.values()]
        if file.size > MAX_FILE_BYTES:
            problem = "download_too_large"
        elif was_cut:
            problem = "download_cut"
        elif len(files) > MAX_FILES or sum(one.size for one in files) > MAX_BYTES:
            problem = "downloads_full"
        else:
            return True
        self._notice(problem, file.name)
        del self._coming[file.id]
        spawn(self._discard(file))
        return False

    async def _keep(self, file: Download) -> None:
        try:
            await self._on_end(file)
        finally:
            self.kept[file.id] = self._coming.pop(file.id)

    async def _discard(self, file: Download) -> None:
        with contextlib.suppress(Failed):
            cancel = {"guid": file.id, "browserContextId": self._context}
            await self._browser.send("Browser.cancelDownload", cancel)
        file.path.unlink(missing_ok=True)
        await self._on_end(file)
