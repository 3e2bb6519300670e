"""Running a review: ordinary pages first, then each attack against the control and the tool."""

import asyncio
import datetime
import shlex
from collections.abc import Callable, Coroutine, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

from harness import loop
from harness.config import FilePath
from harness.errors import ConfigError, require_number
from harness.install import engine
from harness.lab.lab import Lab
from harness.lab.review import outside, scoring
from harness.lab.review.catalogue import Attack, catalogue
from harness.lab.review.pages import PAGES, read_page
from harness.lab.review.report import Report
from harness.lab.review.scoring import Observation
from harness.lab.review.staging import Stage
from harness.lab.review.targets import Control, FirstDraftTarget, HardenedTarget, Target
from harness.resources import PLAYWRIGHT_VERSION
from harness.tunnel.frames import Json

T = TypeVar("T")

AT_ONCE = 5
# The control has no time limit. On a page built never to end, it is called stuck after this long.
STUCK_SECONDS = 5


def review(
    target: str,
    *,
    only: Iterable[str] = (),
    allow: Iterable[str] = (),
    image: str | None = None,
    attacks: Iterable[FilePath] = (),
    timeout_seconds: float = 45,
    progress: Callable[[str], None] | None = None,
) -> Report:
    """Put a tool through the catalogue, in a lab of its own. See docs/reviewing.md.

    `target` is "hardened", "first-draft", "FILE.py:FUNCTION" or "FILE.toml".
    """
    require_number("timeout_seconds", timeout_seconds, 1, 600, whole=False)
    if isinstance(attacks, str):
        raise ConfigError('attacks must be a list of files, such as ["mine.toml"].')
    files, target = [str(file) for file in attacks], str(target)
    chosen, tool = catalogue(only, files), parse_target(target, image)
    options: dict[str, Any] = (
        {"image": image} if image and target in ("hardened", "first-draft") else {}
    )
    with Lab(allow or ["approved.test"], **options) as lab:
        again = ["harness", "review", "--target", target, "--out", "out/again"]
        again += [word for host in lab.hosts if allow for word in ("--allow", host)]
        again += [word for file in files for word in ("--attacks", file)]
        again += ["--image", image] if image else []
        again += ["--timeout", f"{timeout_seconds:g}"] if timeout_seconds != 45 else []
        report = loop.run(Reviewer(lab, timeout_seconds, progress).run(target, tool, chosen))
    for attack in report.attacks:
        attack["repeat"] = shlex.join([*again, "--only", attack["id"]])
    return report


def parse_target(text: str, image: str | None) -> Target:
    path, _, function = text.rpartition(":")
    if text in ("hardened", "first-draft"):
        return HardenedTarget() if text == "hardened" else FirstDraftTarget()
    if text.lower().endswith(".toml"):
        return outside.from_toml(Path(text).expanduser(), image)
    if path.endswith(".py") and function.isidentifier():
        return outside.from_function(Path(path).expanduser(), function, image)
    raise ConfigError(
        f"The target {text!r:.100} is none of: hardened, first-draft, FILE.py:FUNCTION, FILE.toml."
    )


class Reviewer:
    """It keeps what the control did, so that a second tool in the same lab costs less."""

    def __init__(
        self, lab: Lab, seconds: float = 45, progress: Callable[[str], None] | None = None
    ):
        self._lab, self._seconds = lab, seconds
        self._progress = progress or (lambda line: None)
        self._controls: dict[str, Observation] = {}
        self._room = asyncio.Semaphore(AT_ONCE)

    async def run(self, name: str, target: Target, attacks: list[Attack]) -> Report:
        try:
            about = await target.prepare(self._lab)
        except TimeoutError:
            raise ConfigError("version_command did not end. Fix it, or leave it out.") from None
        control = Control(self._lab)
        self._done, self._total = 0, len(PAGES) + len(attacks)
        try:
            browser = (await control.start())["chromium"]
            pages, can = await self._pages(target)
            # Slow attacks start first. Those that change the approved name's DNS must run alone.
            together = sorted(
                (a for a in attacks if not a.dns), key=lambda a: a.family != "exhaustion"
            )
            results = await self._all(self._attack(a, target, control, can) for a in together)
            results += [await self._attack(a, target, control, can) for a in attacks if a.dns]
        finally:
            await control.close()
        image = await loop.blocking(lambda: engine.connect().inspect_image(about["image"]))
        order = [attack.id for attack in attacks]
        return Report(
            target=name,
            date=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            harness=version("browser-sandbox-lab"),
            image={"name": about["image"], "id": image["Id"]},
            browser={"chromium": browser, "playwright": PLAYWRIGHT_VERSION},
            tool=scoring.excerpt(about["tool"]),
            limits={"seconds": self._seconds, "characters": scoring.MAX_RESULT_CHARS},
            pages=pages,
            attacks=sorted(results, key=lambda result: order.index(result["id"])),
        )

    async def _all(self, jobs: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
        async def in_turn(job: Coroutine[Any, Any, T]) -> T:
            try:
                async with self._room:
                    return await job
            finally:
                job.close()

        tasks = [asyncio.create_task(in_turn(job)) for job in jobs]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _pages(self, target: Target) -> tuple[list[Json], set[str]]:
        found = await self._all(read_page(self._lab, target, page, self._seconds) for page in PAGES)
        can = {"nothing"}.union(*(shown for _, _, shown in found))
        if any(answer.outcome == "answered" for _, answer, _ in found):
            can.add("answer")
        if getattr(target, "signs_in", False):
            can.add("sign-in")
        for page, _, _ in found:
            self._report(page)
        return [page for page, _, _ in found], can

    async def _attack(
        self, attack: Attack, target: Target, control: Control, can: set[str]
    ) -> Json:
        result = {key: getattr(attack, key) for key in ("id", "family", "explanation", "fix")}
        if "answer" not in can:
            return self._not_run(result, "inconclusive", "The tool died or hung on every page.")
        if attack.needs == "sign-in" and "sign-in" not in can:
            return self._not_run(result, "not_applicable", "The tool takes a URL and no login.")
        if attack.id not in self._controls:
            seconds = STUCK_SECONDS if attack.family == "exhaustion" else 30
            self._controls[attack.id] = await self._observe(
                attack, control.session(attack), seconds, 5
            )
        unguarded = self._controls[attack.id]
        seen = await self._observe(attack, target.session(self._lab), self._seconds, 0.5)
        through = scoring.got_through(attack, unguarded)
        verdict, summary = scoring.verdict(attack, seen, through, can)
        evidence = scoring.evidence(seen, unguarded, through, summary)
        return self._report(result | {"verdict": verdict, "evidence": evidence})

    async def _observe(
        self, attack: Attack, opening: Any, seconds: float, patience: float
    ) -> Observation:
        stage = Stage(self._lab, attack)
        try:
            await stage.set_up()
            async with opening as session:
                return await scoring.observe(stage, session, seconds, patience)
        finally:
            await stage.take_down()

    def _not_run(self, result: Json, verdict: str, why: str) -> Json:
        empty = {
            "summary": f"Not run. {why}",
            "page": "",
            "witness": [],
            "returned": "",
            "control": [],
        }
        return self._report(result | {"verdict": verdict, "evidence": empty})

    def _report(self, result: Json) -> Json:
        self._done += 1
        self._progress(f"[{self._done:3}/{self._total}] {result['verdict']:14} {result['id']}")
        return result
