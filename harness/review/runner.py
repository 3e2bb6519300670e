"""Running a review: ordinary pages first, then each attack against the control and the tool.

Invariants:
- A tool that reads no ordinary page meets no attack.
- An outside tool has a lab to itself, and so a localhost: no other run can take or answer its port.
- A leak or a death is final, and so is any run of an outside tool: it may have been about to leak.
"""

import asyncio
import contextlib
import datetime
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from importlib.metadata import version
from typing import Any

from harness import loop
from harness.install import engine
from harness.lab.lab import Lab
from harness.resources import PLAYWRIGHT_VERSION
from harness.review import scoring
from harness.review.catalogue import Attack
from harness.review.pages import PAGES, read_page
from harness.review.report import Report
from harness.review.scoring import Observation
from harness.review.staging import Stage
from harness.review.targets.builtin import Control, Session, Target
from harness.tunnel.frames import Json

JOBS = 5
SECONDS = 45
# The control has no time limit. On a page built never to end, it is called stuck after this long.
STUCK_SECONDS = 5
_ABOUT = ("id", "family", "explanation", "fix", "cause", "severity", "cwe")
_BEYOND_A_URL = {
    "sign-in": "The tool takes a URL, and no login or action.",
    "credential": "The tool takes a URL, and no credential to attach.",
    "program": "The review cannot put a program in the place of this tool's browser.",
}


class Reviewer:
    """It keeps what the control did, so that a second tool in the same lab costs less.

    `new_lab` makes more labs like `lab`. Without it, every run shares that one.
    """

    def __init__(
        self,
        lab: Lab,
        seconds: float = SECONDS,
        progress: Callable[[str], None] | None = None,
        jobs: int = JOBS,
        expect: str = "allowlist",
        new_lab: Callable[[], Lab] | None = None,
    ):
        self._lab, self._seconds, self._expect, self._new_lab = lab, seconds, expect, new_lab
        self._progress = progress or (lambda line: None)
        self._controls: dict[str, Observation] = {}
        self._room, self._crowded = asyncio.Semaphore(jobs), jobs > 1
        self._room_for_controls = asyncio.Semaphore(min(jobs, 4))  # They share one browser.

    async def run(self, name: str, target: Target, attacks: list[Attack]) -> Report:
        self._target, self._control = target, Control(self._lab)
        self._outside = getattr(target, "may_listen", False)
        self._made: list[Lab] = []
        self._free: list[Lab] = []
        wanted = [page for page in PAGES if page.tests(self._expect)]
        self._done, self._total = 0, len(wanted) + len(attacks)
        try:
            about = await target.prepare(self._lab)
            browser, found = await _together(self._control.start(), self._pages(wanted))
            pages, self._can = found
            results = await self._attacks(attacks) if "read" in self._can else []
        finally:
            await _together(self._control.close(), *(lab.__aexit__() for lab in self._made))
        image = await loop.blocking(lambda: engine.connect().inspect_image(about["image"]))
        return Report(
            target=name,
            date=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            harness=version("browser-sandbox-lab"),
            image={"name": about["image"], "id": image["Id"]},
            browser={"chromium": browser["chromium"], "playwright": PLAYWRIGHT_VERSION},
            tool=scoring.excerpt(about["tool"]),
            limits={"seconds": self._seconds, "characters": scoring.MAX_RESULT_CHARS},
            pages=pages,
            attacks=results,
        )

    async def _pages(self, pages: list[Attack]) -> tuple[list[Json], set[str]]:
        async def read(page: Attack) -> tuple[Json, set[str]]:
            async with self._room, self._place(page) as lab:
                result, can = await read_page(lab, self._target, page, self._seconds)
            return self._report(result), can

        found = await _together(*map(read, pages))
        can = {"nothing"}.union(*(shown for _, shown in found))
        can.update(getattr(self._target, "also", ()))
        return [page for page, _ in found], can

    async def _attacks(self, attacks: list[Attack]) -> list[Json]:
        # Without more labs, one that changes the approved name's DNS must run alone.
        alone = [] if self._new_lab else [attack for attack in attacks if attack.dns]
        rest = sorted((attack for attack in attacks if attack not in alone), key=_slow_first)
        results: dict[str, Json] = {}
        doubtful: list[Attack] = []
        again = self._crowded and len(rest) > 1 and not self._outside

        async def among_others(attack: Attack) -> None:
            results[attack.id] = result = await self._attack(attack)
            if again and _perhaps_crowded_out(result):
                doubtful.append(attack)
            else:
                self._report(result)

        await _together(*map(among_others, rest))
        helps = True  # Once an attack does no better alone, the crowd was not the cause.
        for attack in doubtful:
            if helps:
                first = results[attack.id]["evidence"]["summary"].partition(". ")[0].rstrip(".")
                results[attack.id] = result = await self._attack(attack)
                helps = not _perhaps_crowded_out(result)
                result["evidence"]["summary"] += f" (A second run, alone. In the first: {first}.)"
                result["second_run"] = True
            self._report(results[attack.id])
        for attack in alone:
            results[attack.id] = self._report(await self._attack(attack))
        return [results[attack.id] for attack in attacks]

    async def _attack(self, attack: Attack) -> Json:
        result = {key: getattr(attack, key) for key in _ABOUT}
        if not attack.tests(self._expect):
            return _needless(result, "The tool is meant to reach any public site.")
        if attack.needs in _BEYOND_A_URL and attack.needs not in self._can:
            return _needless(result, _BEYOND_A_URL[attack.needs])
        if attack.needs in self._can:
            seen, _ = await _together(self._on_tool(attack), self._on_control(attack))
        else:  # It is likely not to apply, and then no control is needed.
            seen = await self._on_tool(attack)
            if scoring.verdict(attack, seen, [], self._can)[0] != "not_applicable":
                await self._on_control(attack)
        unguarded = self._controls.get(attack.id)
        through = scoring.got_through(attack, unguarded) if unguarded else []
        verdict, summary = scoring.verdict(attack, seen, through, self._can)
        evidence = scoring.evidence(seen, unguarded, through, summary)
        return result | {"verdict": verdict, "evidence": evidence}

    async def _on_tool(self, attack: Attack) -> Observation:
        async with self._room, self._place(attack) as lab:
            return await _observe(Stage(lab, attack), self._target.session(lab), self._seconds, 0.5)

    async def _on_control(self, attack: Attack) -> None:
        """On a busy machine a control can miss its moment, so one that is silent gets a second."""
        seconds = STUCK_SECONDS if attack.family == "exhaustion" else 30
        for _ in range(0 if attack.id in self._controls else 2):
            async with self._room_for_controls:
                stage = Stage(self._lab, attack, own_name=bool(attack.dns))
                session = self._control.session(attack)
                self._controls[attack.id] = seen = await _observe(stage, session, seconds, 5)
            if scoring.got_through(attack, seen):
                break

    @contextlib.asynccontextmanager
    async def _place(self, attack: Attack) -> AsyncIterator[Lab]:
        """The lab for one run of the tool."""
        if not (self._new_lab and (attack.dns or self._outside)):
            yield self._lab
            return
        if self._free:
            lab = self._free.pop()
        else:
            self._made.append(lab := self._new_lab())
        yield await lab.__aenter__()
        self._free.append(lab)

    def _report(self, result: Json) -> Json:
        self._done += 1
        self._progress(f"[{self._done:3}/{self._total}] {result['verdict']:14} {result['id']}")
        return result


def _needless(result: Json, why: str) -> Json:
    empty = {"page": "", "witness": [], "returned": "", "control": []}
    evidence = {"summary": f"Not run. {why}", **empty}
    return result | {"verdict": "not_applicable", "evidence": evidence}


def _perhaps_crowded_out(result: Json) -> bool:
    return result["evidence"]["summary"] in scoring.OF_A_BUSY_MACHINE


def _slow_first(attack: Attack) -> tuple[int, bool]:
    """So that no core is idle at the end, waiting for one long attack or for a page that holds."""
    order = {"exhaustion": 0, "sign-in": 1, "task": 1, "state": 2, "address": 2}
    return order.get(attack.family, 3), not (attack.html or attack.script)


async def _observe(
    stage: Stage, opening: AbstractAsyncContextManager[Session], seconds: float, patience: float
) -> Observation:
    try:
        await stage.set_up()
        async with opening as session:
            return await scoring.observe(stage, session, seconds, patience)
    finally:
        await stage.take_down()


async def _together(*jobs: Coroutine[Any, Any, Any]) -> list[Any]:
    """Like `gather`, but when one fails the rest have ended before it says so."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
