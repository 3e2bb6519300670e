"""Loading a page, waiting until it has settled, and reading it with its frames."""

import asyncio
import contextlib
import json
import re
import time
from pathlib import Path

from playwright.async_api import Error, Frame, Page, Request, Response

from harness.tunnel.frames import Json

READ = (Path(__file__).parent / "read.js").read_text()
MAX_FRAMES = 50
MAX_LINKS = 200
# Requests whose answers can change the text. Images and fonts cannot.
CONTENT = {"document", "script", "stylesheet", "xhr", "fetch"}
CUT_SHORT = re.compile("CONNECTION|LENGTH_MISMATCH|CHUNKED|DECODING|PROTOCOL")
NO_BODY = ("ERR_HTTP_RESPONSE_CODE_FAILURE", "ERR_INVALID_AUTH_CREDENTIALS")


class Tab:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.frozen = False
        self.crashed = asyncio.Event()
        self._loading: set[Request] = set()
        self._activity = 0.0
        self._latest: Response | None = None  # For the main frame, shown or not.
        self._shown: Response | None = None
        self._failure: Json = {}
        self._navigations = self._changes = self.documents = 0
        page.on("request", self._on_request)
        page.on("requestfinished", self._on_finished)
        page.on("requestfailed", self._on_failed)
        page.on("response", self._on_response)
        page.on("framenavigated", self._on_navigated)
        page.on("crash", lambda page: self.crashed.set())

    async def visit(self, url: str | None, timeout: float, wait: float, window: Json) -> Json:
        """Go to `url`, or stay if it is None, and read. A failure is {"failure": its name}."""
        reading = asyncio.create_task(self._visit(url, wait, window))
        crash = asyncio.create_task(self.crashed.wait())
        await asyncio.wait([reading, crash], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        try:
            if self.crashed.is_set():
                return {"failure": "crashed"}
            return reading.result() if reading.done() else {"failure": "timeout"}
        finally:
            self.frozen = False
            reading.cancel()
            crash.cancel()

    async def _visit(self, url: str | None, wait: float, window: Json) -> Json:
        self._navigations = 0
        if url is not None:
            self._latest = None
            try:
                await self.page.goto(url, wait_until="commit", timeout=0)
            except Error as error:
                return self._explain(error.message)
        parsed: float | None = None
        while True:
            if parsed is None:
                with contextlib.suppress(Error):
                    await self.page.wait_for_load_state("domcontentloaded", timeout=250)
            waited = 0.0 if parsed is None else time.monotonic() - parsed
            self.frozen = waited > wait or self._navigations > 20
            patience = 0.0 if self.frozen else wait * 0.6 - waited  # For timers. Requests get more.
            changes = self._changes
            try:
                seen = await self._read(self.page.main_frame, window, patience, [MAX_FRAMES])
            except Error:  # It is between two documents.
                await asyncio.sleep(0.01)
                continue
            if seen["url"].startswith("chrome-error:"):
                return self._explain(self._failure.get("failure", ""))
            if self._shown and CUT_SHORT.search(self._shown.request.failure or ""):
                return {"failure": "ERR_CONNECTION_CLOSED"}  # Part of a page is not the page.
            seen["busy"] |= changes != self._changes  # A frame came or moved while we read.
            if seen["state"] == "loading":
                if seen["overflow"] and self._shown and "content-length" in self._shown.headers:
                    await self.page.evaluate("stop()")  # It has an end, and we keep no more.
                await asyncio.sleep(0.01)
                continue
            parsed = parsed or time.monotonic()
            if self.frozen or self._settled(seen, waited, patience):
                return self._answer(seen, window)
            await asyncio.sleep(min(0.01 + waited / 5, 0.1))

    def _settled(self, seen: Json, waited: float, patience: float) -> bool:
        if any(request.resource_type in CONTENT for request in self._loading):
            return False
        # A script may be waiting for `load`. Otherwise this is only so that `blocked` is whole.
        if seen["state"] != "complete" and (patience > 0 if seen["scripted"] else waited < 0.25):
            return False
        if seen["scripted"] and time.monotonic() - self._activity < 0.025:
            return False
        return not seen["busy"] or (patience <= 0 and bool(seen["parts"]))

    async def _read(
        self, frame: Frame, window: Json, patience: float, allowance: list[int]
    ) -> Json:
        children, elements = [], []
        for child in frame.child_frames:
            if allowance[0] > 0 and child.url and not child.url.startswith("chrome-error:"):
                allowance[0] -= 1
                with contextlib.suppress(Error):
                    elements.append(await child.frame_element())
                    children.append(child)
        # JavaScript counts an emoji as two.
        limit = 1 << 22 if window["links"] else 2 * (window["offset"] + window["max_chars"]) + 64
        top = frame is self.page.main_frame and self._shown
        refresh = top.headers.get("refresh") if top else None
        options = {"limit": limit, "links": window["links"], "horizon": patience * 1000}
        seen = await self._evaluate(frame, {"frames": elements, "refresh": refresh, **options})
        seen["overflow"] |= allowance[0] <= 0
        parts = []
        for part in seen["parts"]:
            if isinstance(part, str) or "frame" not in part:
                parts.append(part)
                continue
            try:
                reading = self._read(children[part["frame"]], window, patience, allowance)
                inner = await asyncio.wait_for(reading, 2)
            except (Error, TimeoutError):
                seen["busy"] = True
                continue
            if not inner["url"].startswith("chrome-error:"):
                parts += ["\n", *inner["parts"]] if inner["parts"] else []
                for flag in ("busy", "scripted", "overflow"):
                    seen[flag] |= inner[flag]
        return seen | {"parts": parts, "framed": bool(children)}

    async def _evaluate(self, frame: Frame, options: Json) -> Json:
        try:
            return dict(await frame.evaluate(READ, options))
        except Error as error:
            if frame is not self.page.main_frame or "TypeError" not in error.message:
                raise
        # The page has replaced something that Playwright needs, as by naming a function Map.
        devtools = await self.page.context.new_cdp_session(self.page)
        call = f"({READ})({json.dumps(options | {'frames': []})})"
        answer = await devtools.send(
            "Runtime.evaluate", {"expression": call, "returnByValue": True}
        )
        await devtools.detach()
        return dict(answer["result"]["value"])

    def _answer(self, seen: Json, window: Json) -> Json:
        links: dict[str, str] = {}
        pieces, size = [], 0
        for part in seen["parts"]:
            if isinstance(part, str):
                pieces.append(part if size or not seen["framed"] else part.lstrip("\n"))
                size += len(pieces[-1])
            elif size + 2 >= window["offset"] and len(links) <= MAX_LINKS:
                links.setdefault(part["url"], str(part.get("text", ""))[:400])
        start = window["offset"]
        return {
            "url": seen["url"],
            "status": self._shown.status if self._shown else 200,
            "title": seen["title"],
            "text": "".join(pieces)[start : start + window["max_chars"] + 16],
            "links": list(links.items()),
            "overflow": seen["overflow"],
        }

    def _explain(self, message: str) -> Json:
        found = re.search(r"net::(ERR_\w+)", message)
        name, response = found[1] if found else "failed", self._latest
        if response and (name in NO_BODY or response.status in (204, 205)):
            empty = {"title": "", "text": "", "links": [], "overflow": False}
            return {"url": response.url, "status": response.status, **empty}
        if response and ("Download is starting" in message or name == "ERR_ABORTED"):
            return {"failure": "download", "type": response.headers.get("content-type", "")[:200]}
        return {"failure": name, "url": self._failure.get("url", "")}

    def _is_main(self, request: Request) -> bool:
        return request.is_navigation_request() and request.frame is self.page.main_frame

    def _on_request(self, request: Request) -> None:
        self._loading.add(request)
        if self._is_main(request) and not request.redirected_from:
            self._navigations += 1

    def _on_finished(self, request: Request) -> None:
        self._loading.discard(request)
        if request.resource_type in CONTENT:
            self._activity = time.monotonic()

    def _on_failed(self, request: Request) -> None:
        self._on_finished(request)
        if self._is_main(request):
            self._failure = {"failure": request.failure or "", "url": request.url}

    def _on_response(self, response: Response) -> None:
        if self._is_main(response.request):
            self._latest = response

    def _on_navigated(self, frame: Frame) -> None:
        self._changes += frame is not self.page.main_frame
        if frame is not self.page.main_frame or self._latest in (None, self._shown):
            return
        # A download or a 204 is never shown, though a change of fragment may follow it.
        if self._latest and frame.url.split("#")[0] == self._latest.url.split("#")[0]:
            self._shown = self._latest
            self.documents += 1
            self._loading &= {self._latest.request}  # The last document's are dead.
