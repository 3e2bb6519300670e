"""Deciding when a page has finished, and knowing when it has not."""

import asyncio
import contextlib
from dataclasses import dataclass

from harness.guest import clock
from harness.guest.browser.frames import Frames
from harness.guest.browser.traffic import Traffic
from harness.tunnel.frames import Json

QUIET = 0.025  # How long a page with scripts must have done nothing.
STEP = 0.1  # The most that is skipped past a timer before we look at what it set off.
SCROLLS = 5  # A feed that still grows after this many has no end that is worth waiting for.
_NEVER = 1e9
_ANY = ("busy", "restless", "live", "scripted", "lazy", "later", "answering")


@dataclass
class Wait:
    """One wait for one page. Requests get `seconds`, and timers the first 60% of that."""

    frames: Frames
    traffic: Traffic
    progressed: asyncio.Event  # Set when a document is shown, parsed or loaded.
    seconds: float
    skips_timers: bool
    parsed: float = 0
    skipped_to: float = 0
    extra: float = 0  # More time for timers, after a scroll.
    socket_seconds: float = 0  # An answer over a socket may take this long, if that is longer.
    answering: bool = False  # One is coming.

    @property
    def waited(self) -> float:
        return clock.now() - self.parsed if self.parsed else 0

    @property
    def over(self) -> bool:
        seconds = max(self.seconds, self.socket_seconds) if self.answering else self.seconds
        return self.waited > seconds or self.traffic.navigations > 20

    @property
    def timer_seconds_left(self) -> float:
        return 0 if self.over else min(self.seconds * 0.6 + self.extra, self.seconds) - self.waited

    async def settle(self, scroll: str = "") -> Json:
        """The page's last pulse, once it has settled or the wait is over. Raises Failed."""
        skip = 0.0
        while True:
            self.progressed.clear()
            page, skip, scroll = await self.pulse(skip, scroll), 0, ""
            if page["state"] == "loading" and not self.traffic.shown.failure:
                if page["overflow"] and "content-length" in self.traffic.shown.headers:
                    await self.frames.evaluate("() => (stop(), {})")  # We keep no more of it.
                await self.pause(0.25)  # The end of parsing cuts this short.
                continue
            self.parsed, self.answering = self.parsed or clock.now(), page["answering"]
            if self.over or page["state"] == "loading" or self._settled(page):
                return page
            if self._may_skip(page):
                skip = max(min(page["timer"] + STEP, self.timer_seconds_left), 0.001)
            else:
                await self.pause(min(0.005 + self.waited / 20, 0.1))

    async def scroll_through(self, page: Json) -> tuple[Json, bool]:
        """Go to whatever loads as it comes into view, and then back. True if more is left."""
        rounds = 0
        while lazy := page["scripted"] and (await self.pulse(0, "ask"))["lazy"]:
            if rounds == SCROLLS or self.over:
                break
            reached = max(self.skipped_to - self.parsed, self.waited)
            self.extra, rounds = max(reached + 1 - self.seconds * 0.6, self.extra), rounds + 1
            page = await self.settle("scroll")
        return await self.settle("back") if rounds else page, bool(lazy)

    async def pulse(self, skip: float = 0, scroll: str = "", *, judge: bool = False) -> Json:
        """The top frame's pulse, with what the others add. `timer` is the seconds to the next.

        With `judge`, `bare` says whether the page has nothing of its own to show.
        """
        self.skipped_to = max(self.skipped_to, clock.now() + skip)
        changes, refresh = self.frames.changes, self.traffic.shown.headers.get("refresh")
        times = {
            "horizon": self.timer_seconds_left * 1000,
            "skip": skip * 1000,
            "quiet": QUIET * 1000,
        }
        pulses = await self.frames.pulses(
            {
                **times,
                "refresh": refresh,
                "skips": self.skips_timers,
                "scroll": scroll,
                "judge": judge,
            }
        )
        page = pulses[0] | {flag: any(pulse.get(flag) for pulse in pulses) for flag in _ANY}
        page["busy"] |= changes != self.frames.changes  # A frame came or moved meanwhile.
        page["fetching"] = any(
            one.frame in self.frames.all for one in self.traffic.pending.values()
        )
        page["changes"] = sum(pulse.get("changes", 0) for pulse in pulses)
        page["timer"] = min(pulse.get("timer", 1e12) for pulse in pulses) / 1000
        page["youngest"] = min(pulse.get("youngest", 1e12) for pulse in pulses) / 1000
        return page

    async def pause(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.progressed.wait()
        self.progressed.clear()

    def cut_short(self, page: Json) -> bool:
        """Did the wait end on a page that is still waiting for an answer, or still polling?"""
        answered = self.traffic.last_answered
        polling = (
            page["later"]
            and answered > self.parsed + self.seconds * 0.3
            and self.timer_seconds_left < 1
        )
        waiting = page["fetching"] or page["promised"] or page["answering"]
        return bool(waiting or polling or self.traffic.navigations > 20)

    def _settled(self, page: Json) -> bool:
        if page["fetching"] or page["answering"]:
            return False
        # A script may be waiting for `load`. Otherwise this is only so that `blocked` is whole.
        if page["state"] != "complete" and (
            self.timer_seconds_left > 0 if page["scripted"] else self.waited < 0.25
        ):
            return False
        if page["scripted"] and clock.now() - self.traffic.last_ended < QUIET:
            return False
        return self.timer_seconds_left <= 0 or not (
            page["busy"] or page["restless"] or page["promised"] or page["timer"] < _NEVER
        )

    def _may_skip(self, page: Json) -> bool:
        """Only while the page waits for timers alone, or one could win a race that it loses."""
        waiting = page["fetching"] or page["busy"] or page["live"] or page["state"] != "complete"
        quiet = min(self.waited, clock.now() - self.traffic.last_ended) > QUIET
        return self.skips_timers and page["timer"] < _NEVER and quiet and not waiting
