"""Loading a page, waiting until it has settled, and reading it. A read and a task both use this."""

import asyncio
import contextlib
import re
import time
from typing import Self

from harness.guest.browser.devtools import Failed, Session
from harness.guest.browser.frames import MAX_TEXT, Frames
from harness.guest.browser.traffic import Traffic
from harness.tunnel.frames import Json

MAX_LINKS = 20_000
MAX_LINK_CHARS = 2_000_000
QUIET = 0.025  # How long a page with scripts must have done nothing.
STEP = 0.1  # The most that is skipped past a timer before we look at what it set off.
CUT_SHORT = re.compile("CONNECTION|LENGTH_MISMATCH|CHUNKED|DECODING|PROTOCOL")
NO_BODY = ("ERR_HTTP_RESPONSE_CODE_FAILURE", "ERR_INVALID_AUTH_CREDENTIALS")


class Tab:
    def __init__(self, session: Session, *, skips: bool = False) -> None:
        """`skips` runs the page's timers early instead of waiting for them: see clock.js."""
        self.session, self._skips = session, skips
        self.frames, self._traffic = Frames(session), Traffic(session)
        self.frozen = False  # While set, no further document is loaded.
        self.documents = 0
        self._skipped_to = 0.0
        self._crashed, self._news = asyncio.Event(), asyncio.Event()
        session.on("Inspector.targetCrashed", lambda event: self._crashed.set())
        session.on("Page.frameNavigated", self._on_navigated)
        for event in ("Page.domContentEventFired", "Page.loadEventFired"):
            session.on(event, lambda event: self._news.set())

    async def start(self) -> Self:
        no_bodies = {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 1}
        await asyncio.gather(
            self.session.send("Network.enable", no_bodies), self.frames.start(self._skips)
        )
        self._traffic.top = self.frames.top.id
        return self

    @property
    def ahead(self) -> float:
        """How many seconds the page's clock is in front of the real one."""
        return max(self._skipped_to - time.monotonic(), 0)

    async def visit(self, url: str | None, timeout: float, wait: float, options: Json) -> Json:
        """Go to `url`, or stay if it is None, and read. A failure is {"failure": its name}."""
        reading = asyncio.create_task(self._visit(url, wait, options))
        crash = asyncio.create_task(self._crashed.wait())
        await asyncio.wait([reading, crash], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        try:
            if self._crashed.is_set():
                return {"failure": "crashed"}
            return reading.result() if reading.done() else {"failure": "timeout"}
        finally:
            self.frozen = False
            reading.cancel()
            crash.cancel()

    async def _visit(self, url: str | None, wait: float, options: Json) -> Json:
        traffic, before = self._traffic, self.documents
        traffic.navigations = 0
        if url is not None:
            try:
                went = await self.session.send("Page.navigate", {"url": url})
            except Failed:
                return {"failure": "failed"}
            if failure := went.get("errorText", "").removeprefix("net::"):
                while failure != "ERR_ABORTED" and self.documents == before:
                    await self._pause(0.05)  # Or the error page would replace the next one.
                return self._explain(failure)
            while "loaderId" in went and self.documents == before:
                await self._pause(0.05)
        parsed, skip = 0.0, 0.0
        while True:
            waited = time.monotonic() - parsed if parsed else 0
            self.frozen = waited > wait or traffic.navigations > 20
            patience = 0 if self.frozen else wait * 0.6 - waited  # For timers. Requests get more.
            self._news.clear()
            try:
                if self.frames.top.failed:
                    return self._explain(traffic.shown.failure)
                page, skip = await self._pulse(patience, skip), 0
                if page["state"] == "loading":
                    if page["overflow"] and "content-length" in traffic.shown.headers:
                        await self.frames.evaluate("() => (stop(), {})")  # We keep no more of it.
                    await self._pause(0.1)
                    continue
                parsed = parsed or time.monotonic()
                if self.frozen or self._settled(page, waited, patience):
                    seen = await self.frames.read(options)
                    if CUT_SHORT.search(traffic.shown.failure):
                        return {"failure": "ERR_CONNECTION_CLOSED"}  # Part of a page is not it.
                    if self.frozen or seen["parts"] or not (page["busy"] or page["timer"] < 1e9):
                        return self._answer(seen)
                elif self._may_skip(page, waited):
                    skip = max(min(page["timer"] + STEP, patience), 0.001)
                    continue
            except Failed:  # It is between two documents.
                pass
            await self._pause(min(0.005 + waited / 10, 0.1))

    async def _pulse(self, patience: float, skip: float) -> Json:
        """The top frame's pulse, with what the others add. `timer` is the seconds to the next."""
        self._skipped_to = max(self._skipped_to, time.monotonic() + skip)
        changes, refresh = self.frames.changes, self._traffic.shown.headers.get("refresh")
        times = {"horizon": patience * 1000, "skip": skip * 1000, "quiet": QUIET * 1000}
        pulses = await self.frames.pulses({**times, "refresh": refresh, "skips": self._skips})
        page = pulses[0] | {
            flag: any(p.get(flag) for p in pulses)
            for flag in ("busy", "restless", "live", "scripted")
        }
        page["busy"] |= changes != self.frames.changes  # A frame came or moved meanwhile.
        page["fetching"] = any(frame in self.frames.all for frame in self._traffic.pending.values())
        return page | {"timer": min(pulse.get("timer", 1e12) for pulse in pulses) / 1000}

    def _settled(self, page: Json, waited: float, patience: float) -> bool:
        if page["fetching"]:
            return False
        # A script may be waiting for `load`. Otherwise this is only so that `blocked` is whole.
        if page["state"] != "complete" and (patience > 0 if page["scripted"] else waited < 0.25):
            return False
        if page["scripted"] and time.monotonic() - self._traffic.last_ended < QUIET:
            return False
        return patience <= 0 or not (page["busy"] or page["restless"] or page["timer"] < 1e9)

    def _may_skip(self, page: Json, waited: float) -> bool:
        """Only while the page waits for timers alone, or one could win a race that it loses."""
        waiting = page["fetching"] or page["busy"] or page["live"] or page["state"] != "complete"
        quiet = min(waited, time.monotonic() - self._traffic.last_ended) > QUIET
        return self._skips and page["timer"] < 1e9 and quiet and not waiting

    async def _pause(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._news.wait()
        self._news.clear()

    def _answer(self, seen: Json) -> Json:
        pieces: list[str] = []
        links: list[tuple[int, str, str]] = []
        size = spent = 0
        for part in seen["parts"]:
            if isinstance(part, str) or "line" in part:
                piece = part if isinstance(part, str) else "\n"
                pieces.append(piece if size or len(seen["parts"]) == 1 else piece.lstrip("\n"))
                size += len(pieces[-1])
            elif len(links) <= MAX_LINKS and spent < MAX_LINK_CHARS:
                links.append((size, part["url"], str(part.get("text", ""))[:400]))
                spent += len(links[-1][1]) + len(links[-1][2])
        return {
            "url": seen["url"],
            "status": self._traffic.shown.status or seen["status"] or 200,
            "title": seen["title"],
            "text": "".join(pieces)[:MAX_TEXT],
            "links": links[:MAX_LINKS],
            "more_links": len(links) > MAX_LINKS or spent >= MAX_LINK_CHARS,
            "overflow": seen["overflow"] or size > MAX_TEXT,
        }

    def _explain(self, failure: str) -> Json:
        last = self._traffic.latest
        if last.status and (failure in NO_BODY or last.status in (204, 205)):
            empty = {"title": "", "text": "", "links": [], "overflow": False}
            return {"url": last.url, "status": last.status, **empty}
        if last.status and failure == "ERR_ABORTED":
            return {"failure": "download", "type": last.headers.get("content-type", "")[:200]}
        return {"failure": failure or "failed", "url": last.url}

    def _on_navigated(self, event: Json) -> None:
        self.frames.navigated(frame := event["frame"])
        if "parentId" not in frame:
            self._traffic.committed(frame["loaderId"])
            self.documents += 1
            self._news.set()
