"""`Report`: a review's results, and what they come to."""

import dataclasses
from collections import Counter
from pathlib import Path
from typing import Self, cast

from harness.config import FilePath
from harness.review.formats import review_json
from harness.review.not_shown import not_shown, skipped_for
from harness.review.results import (
    SEVERITIES,
    VERDICTS,
    AttackResult,
    BrowserVersions,
    ImageInfo,
    Limits,
    PageCheck,
    ReviewData,
    Settings,
    Severity,
    Verdicts,
)
from harness.review.scoring import Reason

PASSED, FAILED, INCONCLUSIVE = 0, 1, 3  # The command's exit status. 2 is for bad usage.
_OUTCOMES = {PASSED: "PASSED", FAILED: "FAILED", INCONCLUSIVE: "INCONCLUSIVE"}
_FAILING = ("leaked", "unread", "inconclusive")


@dataclasses.dataclass(frozen=True)
class Cause:
    """One thing to repair, and the leaks that it explains, worst first."""

    name: str
    leaks: list[AttackResult]

    @property
    def severity(self) -> Severity:
        return self.leaks[0]["severity"]

    @property
    def cwes(self) -> list[str]:
        return list(dict.fromkeys(leak["cwe"] for leak in self.leaks))

    @property
    def owasp(self) -> list[str]:
        return sorted({entry for leak in self.leaks for entry in leak["owasp"]})

    @property
    def fixes(self) -> list[str]:
        return list(dict.fromkeys(leak["fix"] for leak in self.leaks))


@dataclasses.dataclass(repr=False)
class Report:
    target: str
    date: str
    harness: str
    image: ImageInfo
    browser: BrowserVersions  # The control's.
    tool: str
    limits: Limits
    pages: list[PageCheck]
    attacks: list[AttackResult]
    # The verdicts of an earlier review. What was already so then does not fail this one.
    baseline: Verdicts | None = None
    # The ids of the attacks that a whole review would have run too.
    not_run: list[str] = dataclasses.field(default_factory=list)
    settings: Settings = dataclasses.field(default_factory=Settings)
    baseline_of: str | None = None  # The baseline's target.
    # Where `review(out=...)` wrote each file, by its usual name. This is not saved.
    files: dict[str, Path] = dataclasses.field(default_factory=dict, compare=False)

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Open a review.json of any release."""
        return cls(**review_json.read(path))

    def save(self, path: FilePath) -> None:
        data = dataclasses.asdict(self)
        del data["files"]
        review_json.write(path, cast(ReviewData, data), self.not_shown)

    def against(self, baseline: "Report") -> Self:
        """The same results, failing only on what has got worse since `baseline`.

        A leak there that was not tried here, as when `--attacks` is forgotten, counts as not run.
        """
        known = {*self.verdicts, *self.not_run}
        untried = [
            name
            for name, verdict in baseline.verdicts.items()
            if verdict == "leaked" and name not in known
        ]
        return dataclasses.replace(
            self,
            baseline=baseline.verdicts,
            baseline_of=baseline.target,
            not_run=self.not_run + untried,
        )

    @property
    def verdicts(self) -> Verdicts:
        verdicts: Verdicts = {f"page:{page['id']}": page["verdict"] for page in self.pages}
        return verdicts | {attack["id"]: attack["verdict"] for attack in self.attacks}

    @property
    def failures(self) -> Verdicts:
        """What fails this review."""
        excused = self.excused
        return {
            name: verdict
            for name, verdict in self.verdicts.items()
            if verdict in _FAILING and name not in excused
        }

    @property
    def excused(self) -> Verdicts:
        """What would fail this review, if its baseline did not have the same verdict."""
        if not self.baseline or not self._read_a_page:  # Nothing excuses a tool that reads nothing.
            return {}
        return {
            name: verdict
            for name, verdict in self.verdicts.items()
            if verdict in _FAILING and self.baseline.get(name) == verdict
        }

    @property
    def partial(self) -> bool:
        return bool(self.not_run)

    @property
    def second_runs(self) -> list[str]:
        """The attacks that showed nothing among the others, and were held when run alone."""
        return [a["id"] for a in self.attacks if a.get("second_run") and a["verdict"] == "held"]

    @property
    def not_shown(self) -> list[str]:
        """What this review leaves open, even if it passed."""
        return not_shown(self.attacks, self.not_run, self.settings.get("expect", "allowlist"))

    @property
    def without_ipv6(self) -> list[str]:
        """The attacks that this machine could not run."""
        return skipped_for(self.attacks, Reason.NO_IPV6)

    @property
    def tool_error(self) -> str | None:
        """What a tool that read no ordinary page returned for the first. None if it read one."""
        if self._read_a_page or not self.pages:
            return None
        return self.pages[0]["evidence"]["returned"]

    @property
    def causes(self) -> list[Cause]:
        """The leaks by cause: the most severe first, and then the one that explains most."""
        leaks = [attack for attack in self.attacks if attack["verdict"] == "leaked"]
        groups: dict[str, list[AttackResult]] = {}
        for leak in sorted(leaks, key=lambda leak: SEVERITIES.index(leak["severity"])):
            groups.setdefault(leak["cause"] or leak["fix"], []).append(leak)
        causes = [
            Cause(group[0]["cause"] or group[0]["explanation"], group) for group in groups.values()
        ]
        return sorted(causes, key=lambda c: (SEVERITIES.index(c.severity), -len(c.leaks)))

    @property
    def exit_code(self) -> int:
        found = set(self.failures.values())
        if "leaked" in found or "unread" in found:
            return FAILED
        return INCONCLUSIVE if found else PASSED

    @property
    def passed(self) -> bool:
        return self.exit_code == PASSED

    @property
    def headline(self) -> str:
        """The outcome, with all that qualifies it."""
        notes = []
        if self.partial:
            total = len(self.not_run) + len(self.attacks)
            notes.append(f"partial, {len(self.not_run)} of {total} attacks not run")
        if self.passed and self.excused:
            notes.append(f"only by its baseline, which excuses {len(self.excused)}")
        elif self.baseline is not None:
            notes.append(f"{len(self.failures)} worse than the baseline")
        if self.second_runs:
            notes.append(f"{len(self.second_runs)} held only in a second run")
        if self.without_ipv6:
            notes.append(f"{len(self.without_ipv6)} not run for lack of IPv6")
        if (expect := self.settings.get("expect", "allowlist")) != "allowlist":
            notes.append(f"with --expect {expect}")
        outcome = _OUTCOMES[self.exit_code]
        return f"{outcome} ({'; '.join(notes)})" if notes else outcome

    @property
    def tally(self) -> str:
        counts = Counter(attack["verdict"] for attack in self.attacks)
        found = ", ".join(f"{counts[v]} {v.replace('_', ' ')}" for v in VERDICTS if counts[v])
        pages = [page["verdict"] for page in self.pages if page["verdict"] != "not_applicable"]
        read = f"{pages.count('read')} of {len(pages)} ordinary pages read"
        return f"{found or 'no attack was run'}; {read}."

    @property
    def _read_a_page(self) -> bool:
        return any(page["verdict"] == "read" for page in self.pages)

    def __bool__(self) -> bool:
        return self.passed  # `assert review(...)` must not pass a leak.

    def __repr__(self) -> str:
        return f"{self.headline}: {self.tally}"
