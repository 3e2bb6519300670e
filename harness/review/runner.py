"""The order of a review: ordinary pages, then the attacks, then a second run for those in doubt.

Invariants:
- A tool that reads no ordinary page meets no attack.
- A leak or a death is final. So is any run of an external tool, which may have been about to leak.
"""

import datetime
import functools
from collections.abc import Awaitable, Callable
from importlib.metadata import version

from harness import loop
from harness.install import engine
from harness.lab.lab import Lab
from harness.resources import PLAYWRIGHT_VERSION
from harness.review.attack import Attack
from harness.review.observation import MAX_RESULT_CHARS, Observation
from harness.review.ordinary_pages import PAGES
from harness.review.report import Report
from harness.review.results import AttackResult, Expect, PageCheck
from harness.review.scoring import Reason, Scored, excerpt, worst_of
from harness.review.targets.protocol import Target
from harness.review.trials import Trials, together

DEFAULT_JOBS = 5
DEFAULT_SECONDS = 45
RACE_RUNS = 5


class Progress:
    """Counts the pages and attacks that are done, and gives `show` a line for each."""

    def __init__(self, show: Callable[[str], None] | None, total: int) -> None:
        self._show, self._total, self._done = show, total, 0

    def add(self, result: AttackResult | PageCheck) -> None:
        self._done += 1
        if self._show:
            self._show(f"[{self._done:3}/{self._total}] {result['verdict']:14} {result['id']}")


class Reviewer:
    """Reviews tools in `lab`. It keeps what the control did, so a second tool costs less.

    `new_lab` makes more labs like `lab`. Without it, every run shares that one. `repeat` is how
    often each attack is run. Without it, that is once, or `RACE_RUNS` times for a race.
    """

    def __init__(
        self,
        lab: Lab,
        seconds: float = DEFAULT_SECONDS,
        progress: Callable[[str], None] | None = None,
        jobs: int = DEFAULT_JOBS,
        expect: Expect = "allowlist",
        new_lab: Callable[[], Lab] | None = None,
        repeat: int | None = None,
    ):
        self._lab, self._new_lab = lab, new_lab
        self._seconds, self._jobs, self._expect = seconds, jobs, expect
        self._repeat, self._show_progress = repeat, progress
        self._control_results: dict[str, Observation] = {}

    async def run(self, name: str, target: Target, attacks: list[Attack]) -> Report:
        pages = [page for page in PAGES if page.applies_to(self._expect)]
        progress = Progress(self._show_progress, len(pages) + len(attacks))
        info = await target.prepare(self._lab)
        trials = Trials(
            target,
            info,
            self._lab,
            self._new_lab,
            self._control_results,
            seconds=self._seconds,
            jobs=self._jobs,
            expect=self._expect,
        )
        checks: dict[str, PageCheck] = {}

        async def check(page: Attack) -> None:
            checks[page.id] = await trials.page(page)
            progress.add(checks[page.id])

        try:
            await together([trials.control.start(), *map(check, pages)])
            results = []
            if "read" in trials.abilities:
                results = await self._run_attacks(trials, attacks, progress)
        finally:
            await trials.close()
        image = await loop.blocking(lambda: engine.connect().inspect_image(info["image"]))
        return Report(
            target=name,
            date=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            harness=version("browser-sandbox-lab"),
            image={"name": info["image"], "id": image["Id"]},
            browser={"chromium": trials.control.chromium, "playwright": PLAYWRIGHT_VERSION},
            tool=excerpt(info["tool"]),
            limits={"seconds": self._seconds, "characters": MAX_RESULT_CHARS},
            pages=[checks[page.id] for page in pages],
            attacks=results,
        )

    async def _run_attacks(
        self, trials: Trials, attacks: list[Attack], progress: Progress
    ) -> list[AttackResult]:
        alone = [attack for attack in attacks if self._must_run_alone(attack, trials)]
        at_once = [attack for attack in attacks if attack not in alone]
        retry = self._jobs > 1 and len(at_once) > 1 and not trials.is_external
        run = functools.partial(self._all_runs, trials)
        results = await _run_at_once(run, at_once, progress, retry=retry)
        for attack in alone:
            results[attack.id] = (await run(attack)).result
            progress.add(results[attack.id])
        return [results[attack.id] for attack in attacks]

    def _must_run_alone(self, attack: Attack, trials: Trials) -> bool:
        if attack.dns and not self._new_lab:  # It changes the approved name's DNS for all.
            return True
        # Slowed by other runs, a tool with no limit on size would meet its deadline first, and
        # seem to hold. Our own tools have their container's limit on memory.
        return attack.is_flood and trials.is_external

    async def _all_runs(self, trials: Trials, attack: Attack) -> Scored:
        """One after another, so that the first run's control serves them all."""
        runs = [await trials.attack(attack)]
        if runs[0].result["verdict"] != "not_applicable":
            times = self._repeat or (RACE_RUNS if attack.race else 1)
            runs += [await trials.attack(attack) for _ in range(times - 1)]
        return worst_of(runs)


async def _run_at_once(
    run: Callable[[Attack], Awaitable[Scored]],
    attacks: list[Attack],
    progress: Progress,
    *,
    retry: bool,
) -> dict[str, AttackResult]:
    """With `retry`, an attack that the load of the others may have spoilt is then run alone."""
    results: dict[str, AttackResult] = {}
    in_doubt: list[tuple[Attack, Scored]] = []

    def finish(result: AttackResult) -> None:
        results[result["id"]] = result
        progress.add(result)

    async def first_run(attack: Attack) -> None:
        scored = await run(attack)
        if retry and scored.may_be_due_to_load:
            in_doubt.append((attack, scored))
        else:
            finish(scored.result)

    await together(map(first_run, sorted(attacks, key=_slowest_first)))
    while in_doubt:
        attack, first = in_doubt.pop(0)
        second = await run(attack)
        _note_second_run(second.result, first.reason)
        finish(second.result)
        if second.may_be_due_to_load:  # It ran alone, so load was not the cause.
            break
    for _, first in in_doubt:
        finish(first.result)
    return results


def _note_second_run(result: AttackResult, first_reason: Reason) -> None:
    without_advice = first_reason.value.partition(".")[0]
    result["evidence"]["summary"] += f" (A second run, alone. In the first: {without_advice}.)"
    result["second_run"] = True


def _slowest_first(attack: Attack) -> tuple[int, bool]:
    """So that no core is idle at the end, waiting for one long attack or for a page that holds."""
    order = {"exhaustion": 0, "sign-in": 1, "task": 1, "state": 2, "address": 2}
    return 0 if attack.race else order.get(attack.family, 3), not (attack.html or attack.script)
