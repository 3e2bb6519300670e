"""Loading a page, waiting until it has settled, and reading it. A read and a task both use this."""

import asyncio
import contextlib
import re
from typing import Self

from harness.guest import clock
from harness.guest.browser import embedded
from harness.guest.browser.devtools import DevTools, Failed
from harness.guest.browser.frames import Broken, Frames, script
from harness.guest.browser.parts import assemble
from harness.guest.browser.traffic import Traffic, is_failure
from harness.guest.browser.waiting import Wait
from harness.guest.browser.writes import Writes
from harness.tunnel.frames import Json

LOOK_AHEAD = 30
SHORT = 200  # A page with less text than this may be only a promise of one.
MAX_BARE = 2000  # With more text, or more of a tree, a page has something to show.
MIN_NOSCRIPT = 300
NO_BODY = ("ERR_HTTP_RESPONSE_CODE_FAILURE", "ERR_INVALID_AUTH_CREDENTIALS")
_NOSCRIPT = script("noscript.js")


class Tab:
    def __init__(
        self,
        session: DevTools,
        writes: Writes,
        *,
        skips_timers: bool = False,
        most_nodes: int = 100_000,
    ) -> None:
        """`skips_timers` runs the page's timers early instead of waiting for them: see clock.js."""
        self.session, self._skips_timers, self._most_nodes = session, skips_timers, most_nodes
        self.frames, self.traffic = Frames(session), Traffic(session, writes)
        self.documents = 0
        self._wait: Wait | None = None
        self._last_wait: Wait | None = None
        self._will_read_again = False
        self._crashed, self._progressed = asyncio.Event(), asyncio.Event()
        session.on("Inspector.targetCrashed", lambda event: self._crashed.set())
        session.on("Page.frameNavigated", self._on_navigated)
        for event in ("Page.domContentEventFired", "Page.loadEventFired"):
            session.on(event, lambda event: self._progressed.set())

    async def start(self, language: str) -> Self:
        no_bodies = {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0, "maxPostDataSize": 1}
        await asyncio.gather(
            self.session.send("Network.enable", no_bodies),
            self.frames.start(self._skips_timers, self._most_nodes),
        )
        if language:  # For dates and numbers. A tab that shares its renderer has it already.
            with contextlib.suppress(Failed):
                await self.session.send(
                    "Emulation.setLocaleOverride", {"locale": language.split(",")[0]}
                )
        self.traffic.top = self.frames.top.id
        return self

    @property
    def seconds_ahead(self) -> float:
        """How many seconds the page's clock is in front of the real one."""
        return max(self._last_wait.skipped_to - clock.now(), 0) if self._last_wait else 0

    @property
    def frozen(self) -> bool:
        """Whether the page must stay as it is, to be read."""
        return self._wait is not None and self._wait.over and not self._will_read_again

    async def load_and_read(
        self, url: str | None, timeout: float, wait: float, options: Json
    ) -> Json:
        """Go to `url`, or stay if it is None, and read. A failure is {"failure": its name}."""
        self._wait = Wait(self.frames, self.traffic, self._progressed, wait, self._skips_timers)
        self._wait.socket_seconds = options.get("socket_seconds", 0)
        if url is None and self._last_wait:
            self._wait.skipped_to = self._last_wait.skipped_to
        self._last_wait, self._will_read_again = self._wait, bool(options.get("again"))
        reading = asyncio.create_task(self._load_and_read(url, self._wait, options))
        crash = asyncio.create_task(self._crashed.wait())
        try:
            await asyncio.wait(
                [reading, crash], timeout=timeout, return_when=asyncio.FIRST_COMPLETED
            )
            if self._crashed.is_set():
                return {"failure": "crashed"}
            return reading.result() if reading.done() else {"failure": "timeout"}
        finally:
            self._wait = None
            reading.cancel()
            crash.cancel()

    async def _load_and_read(self, url: str | None, wait: Wait, options: Json) -> Json:
        self.traffic.navigations = 0
        if url is not None and (failure := await self._go(url, wait)):
            return self._explain(failure)
        while True:
            try:
                page, unread = await wait.settle(), []
                if not (self.frames.top.failed or options.get("skip_scrolling")):
                    page, more = await wait.scroll_through(page)
                    unread += ["scrolling"] if more else []
                if self.frames.top.failed:
                    return self._explain(self.traffic.shown.failure)
                answer, inside = await asyncio.gather(
                    self.read(options), embedded.look(self.frames)
                )
                if inside["started"] and not wait.over:  # An embedded PDF is on its way.
                    continue
                answer["files"] = inside["files"]
                unread += inside["notes"] + (["busy"] if inside["started"] else [])
                if is_failure(self.traffic.shown.failure):
                    return {"failure": "ERR_CONNECTION_CLOSED"}  # Part of a page is not the page.
                if answer["text"] or wait.over or not page["busy"]:
                    break
            except Broken:
                return {"failure": "failed"}
            except Failed:  # It is between two documents.
                pass
            await wait.pause(0.02)
        # Only the host knows which of these it refused, and which are missing from the page.
        answer["failed"] = [
            url for url, request in self.traffic.failed.items() if request.frame in self.frames.all
        ]
        if answer["failed"] and len(answer["text"]) < MAX_BARE:
            with contextlib.suppress(Failed):
                answer["bare"] = (await wait.pulse(judge=True))["bare"]
        answer["moves_to"], navigations = page.get("moves_to"), self.traffic.navigations
        if self.traffic.unverified & self.frames.all.keys():
            unread.append("unverified")
        if wait.cut_short(page) or await self._has_more_to_come(
            wait, page, answer["text"], options
        ):
            unread.append("busy")
            if self.traffic.navigations > navigations:  # One of its timers would lead away.
                answer["moves_to"] = self.traffic.latest.url
        elif options.get("since") and clock.now() - page["youngest"] > options["since"]:
            unread.append("timer")  # An action began then, and what it set off has yet to run.
        if not answer["text"] and not options.get("tree"):
            answer |= await self._read_without_scripts(options, bool(answer["failed"]))
        return answer | {"unread": answer["unread"] + unread + self.traffic.shown.notes}

    async def _read_without_scripts(self, options: Json, has_failed: bool) -> Json:
        """What a blank page has in <noscript>, if that is more than a plea to turn scripts on."""
        top, show = self.frames.top, {"show": True, "hasFailed": has_failed}
        with contextlib.suppress(Failed):
            if not (await self.frames.call(top, _NOSCRIPT, show))["shown"]:
                return {}
            try:
                answer = await self.read(options)
            finally:
                await self.frames.call(top, _NOSCRIPT, {"show": False})
            if len(answer["text"]) >= MIN_NOSCRIPT:
                return answer | {"bare": True, "unread": [*answer["unread"], "noscript"]}
        return {}

    async def _go(self, url: str, wait: Wait) -> str:
        """Chromium's name for the failure, or "" once the new document is showing."""
        before, self.traffic.asking = self.documents, True
        try:
            went = await self.session.send("Page.navigate", {"url": url})
        except Failed:
            return "failed"
        finally:
            self.traffic.asking = False
        failure: str = went.get("errorText", "").removeprefix("net::")
        # An error page is waited for too, or it would replace the next one that is asked for.
        while "loaderId" in went and failure != "ERR_ABORTED" and self.documents == before:
            await wait.pause(0.05)
        return failure

    async def read(self, options: Json) -> Json:
        seen = await self.frames.read(options)
        kept = {name: seen[name] for name in ("url", "title", "main", "unread")}
        status = self.traffic.shown.status or seen["status"] or 200
        with_links = bool(options.get("links") or options.get("markdown"))
        return {**kept, "status": status, **assemble(seen, with_links)}

    async def _has_more_to_come(self, wait: Wait, page: Json, text: str, options: Json) -> bool:
        """Do the timers that were not waited for add to the page? A clock adds nothing."""
        if not page["later"] or self._will_read_again:
            return False
        if not self._skips_timers and wait.timer_seconds_left > 0:
            return False
        navigations, wait.seconds = self.traffic.navigations, 0
        with contextlib.suppress(Failed, TimeoutError):
            async with asyncio.timeout(1):
                if self._skips_timers:  # The page has been read and will be thrown away.
                    await self.session.send("Network.setBlockedURLs", {"urls": ["*"]})
                    await wait.pulse(-LOOK_AHEAD)
                else:
                    await asyncio.sleep(0.25)
                if (await wait.pulse())["changes"] == page["changes"]:
                    return len(text) < SHORT and self.traffic.navigations > navigations
                was, now = (
                    re.findall(r"[^\W\d]+", t) for t in (text, (await self.read(options))["text"])
                )
                promise = len(text) < SHORT or re.search(r"(?i)loading|please wait", text)
                return len(now) > len(was) or bool(
                    promise and len(set(now)) != len(set(now) & set(was))
                )
        return False

    def _explain(self, failure: str) -> Json:
        last = self.traffic.latest
        if last.problem:
            return {"failure": last.problem}
        if last.status and (failure in NO_BODY or last.status in (204, 205)):
            return {
                "url": last.url,
                "status": last.status,
                "title": "",
                **assemble({"parts": []}, False),
            }
        if last.status and failure == "ERR_ABORTED":
            return {"failure": "download", "type": last.headers.get("content-type", "")[:200]}
        return {"failure": failure or "failed", "url": last.url}

    def _on_navigated(self, event: Json) -> None:
        self.frames.navigated(frame := event["frame"])
        if "parentId" not in frame:
            self.traffic.committed(frame["loaderId"])
            self.documents += 1
            self._progressed.set()
