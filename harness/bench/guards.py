"""`harness bench --guards`: the basic attacks, run with each guard alone and with each removed.

The guards are taken out by subclassing, here in the lab. The tool itself has no such switch.
"""

import contextlib
import datetime
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, Literal, TypedDict, get_args

from harness import loop
from harness.browser.read.page import MAX_TEXT, Page, Window
from harness.browser.visit import Visit
from harness.errors import ConfigError
from harness.gateway.gateway import Gateway
from harness.lab.lab import Lab
from harness.policy.allowlist import Decision
from harness.policy.pages import PageRules
from harness.policy.urls import Address
from harness.results import PageResult
from harness.review.catalogue import basic_attacks
from harness.review.report import Report
from harness.review.results import BrowserVersions
from harness.review.runner import Reviewer
from harness.review.targets.builtin import HardenedTarget, WatchedBrowser, WatchedContainers
from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox

Guard = Literal[
    "URL check",
    "gateway allowlist",
    "address check",
    "no network",
    "page rules",
    "fresh container",
    "limits",
]
GUARDS: tuple[Guard, ...] = get_args(Guard)
# The guards that each row of the table goes without.
ROWS: dict[str, frozenset[Guard]] = {
    "no guard": frozenset(GUARDS),
    **{f"only {guard}": frozenset(GUARDS) - {guard} for guard in GUARDS},
    "every guard": frozenset(),
    **{f"without {guard}": frozenset({guard}) for guard in GUARDS},
}
CALL_SECONDS = 25


class Row(TypedDict):
    leaked: dict[str, list[str]]  # Ids, by family.
    inconclusive: list[str]


class GuardData(TypedDict):
    """guards.json."""

    version: int
    date: str
    browser: BrowserVersions
    attacks: dict[str, int]  # How many each family has.
    rows: dict[str, Row]


class _UncutPage(Page):
    def show(self, window: Window) -> PageResult:
        return super().show(Window(max_chars=MAX_TEXT))


def weakened(lab: Lab, removed: frozenset[Guard]) -> HardenedTarget:
    """The hardened tool without these guards."""

    class WeakGateway(Gateway):
        def check_host(self, host: str, port: int) -> None:
            if "gateway allowlist" not in removed:
                super().check_host(host, port)

        def check_addresses(self, host: str, addresses: list[Address]) -> None:
            if "address check" not in removed:
                super().check_addresses(host, addresses)

    class WeakRules(PageRules):
        def check_asked(self, url: str) -> Decision:
            return Decision(True, "", url) if "URL check" in removed else super().check_asked(url)

        def check_document(self, url: str) -> Decision:
            return Decision(True, "") if "page rules" in removed else super().check_document(url)

        def check_final(self, url: str) -> str:
            return url if "page rules" in removed else super().check_final(url)

    class WeakContainers(WatchedContainers):
        def check_sandbox(self) -> None:
            """It may be given the lab's network."""

        @contextlib.asynccontextmanager
        async def claim(self, task_seconds: float = 0) -> AsyncIterator[Link]:
            if "fresh container" not in removed:
                async with super().claim(task_seconds) as link:
                    yield link
                return
            if not self.used or self.used[-1].running.done():
                self.used.append(await self.pool.take())
            yield self.used[-1]

        async def close(self) -> None:
            for link in self.used:
                self.pool.discard(link)
            await super().close()

    class WeakBrowser(WatchedBrowser):
        containers_type = WeakContainers

        def __init__(self, *arguments: Any, **settings: Any) -> None:
            super().__init__(*arguments, **settings)
            self.rules = WeakRules(self.allowlist)
            self.gateway = WeakGateway(self.allowlist, self.gateway.addresses, lab)

        async def _load(self, visit: Visit, url: str, window: Window) -> Page:
            page = await super()._load(visit, url, window)
            if "limits" in removed:
                page.__class__ = _UncutPage
            return page

    settings: dict[str, Any] = {}
    if "limits" in removed:
        settings["timeout_seconds"] = 600
    if "no network" in removed:
        settings["sandbox"] = Sandbox.container(image=lab.image, network=lab.network)
    return HardenedTarget(WeakBrowser, **settings)


def measure_guards(
    rows: Iterable[str] = ROWS,
    only: Iterable[str] = (),
    progress: Callable[[str], None] = lambda line: None,
) -> GuardData:
    """The attacks that leaked in each row, by family. All rows take about twenty minutes."""
    attacks = [attack for attack in basic_attacks(only) if attack.needs != "sign-in"]
    if not attacks:
        raise ConfigError("The table has none of those attacks. Name a family from guards.json.")
    measured = {}
    with Lab() as lab:
        reviewer = Reviewer(lab, CALL_SECONDS)
        for name in rows:
            if name not in ROWS:
                raise ConfigError(f"There is no row {name!r}. The rows are: {', '.join(ROWS)}.")
            report = loop.run(reviewer.run(name, weakened(lab, ROWS[name]), attacks))
            measured[name] = _row(report)
            progress(f"{name}: {report}")
    return {
        "version": 1,
        "date": datetime.date.today().isoformat(),
        "browser": report.browser,
        "attacks": Counter(attack.family for attack in attacks),
        "rows": measured,
    }


def _row(report: Report) -> Row:
    row = Row(leaked={}, inconclusive=[])
    for attack in report.attacks:
        if attack["verdict"] == "leaked":
            row["leaked"].setdefault(attack["family"], []).append(attack["id"])
        elif attack["verdict"] == "inconclusive":
            row["inconclusive"].append(attack["id"])
    return row
