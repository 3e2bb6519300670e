"""A review's results: review.json, the exit status, and what they come to."""

import dataclasses
import json
import operator
from collections import Counter
from typing import Self

from harness.config import FilePath, read_text
from harness.errors import ConfigError
from harness.files import write_whole
from harness.review.catalogue import SEVERITIES, Attack, catalogue
from harness.review.formats import junit
from harness.tunnel.frames import Json

VERSION = 1
VERDICTS = ("leaked", "inconclusive", "held", "not_applicable")
_BAD = ("leaked", "unread", "inconclusive")


@dataclasses.dataclass(frozen=True)
class Cause:
    """One thing to repair, and the leaks that it explains, worst first."""

    name: str
    leaks: list[Json]

    @property
    def severity(self) -> str:
        return str(self.leaks[0]["severity"])

    @property
    def cwes(self) -> list[str]:
        return list(dict.fromkeys(leak["cwe"] for leak in self.leaks))

    @property
    def fixes(self) -> list[str]:
        return list(dict.fromkeys(leak["fix"] for leak in self.leaks))


@dataclasses.dataclass(repr=False)
class Report:
    target: str
    date: str
    harness: str
    image: Json
    browser: Json
    tool: str
    limits: Json
    pages: list[Json]
    attacks: list[Json]
    # Verdicts by id from an earlier review. What was already so then does not fail this one.
    baseline: dict[str, str] | None = None
    # The ids of the attacks that a whole review would have run too.
    not_run: list[str] = dataclasses.field(default_factory=list)
    settings: Json | None = None  # None if the review is from a release that recorded none.
    baseline_of: str | None = None  # The baseline's target.

    @classmethod
    def load(cls, path: FilePath) -> Self:
        text = read_text(path)
        try:
            data = json.loads(text)
            if (version := operator.index(data.pop("version"))) != VERSION:
                raise ConfigError(
                    f"{path} is version {version!r:.20}; this harness reads {VERSION}. Upgrade it."
                )
            report = cls(
                **{f.name: data[f.name] for f in dataclasses.fields(cls) if f.name in data}
            )
            if not set(report.verdicts.values()) <= {*VERDICTS, "read", "unread"}:
                raise ValueError
            if "not_run" not in data:
                report.not_run = [a.id for a in catalogue() if a.id not in report.verdicts]
        except ConfigError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ConfigError(
                f"{path} is not a review.json. Give one from `harness review`."
            ) from None
        return report

    def save(self, path: FilePath) -> None:
        data = {"version": VERSION, **dataclasses.asdict(self), "partial": self.partial}
        if self.settings is None:  # It is saved as it was stored.
            del data["settings"], data["not_run"], data["partial"], data["baseline_of"]
        write_whole(path, json.dumps(data, indent=1) + "\n")

    def against(self, baseline: "Report") -> Self:
        """The same results, failing only on what has got worse since `baseline`.

        A leak there that was not tried here, as when `--attacks` is forgotten, counts as not run.
        """
        known = {*self.verdicts, *self.not_run}
        left = [k for k, v in baseline.verdicts.items() if v == "leaked" and k not in known]
        return dataclasses.replace(
            self,
            baseline=baseline.verdicts,
            baseline_of=baseline.target,
            not_run=self.not_run + left,
        )

    @property
    def verdicts(self) -> dict[str, str]:
        pages = {f"page:{page['id']}": page["verdict"] for page in self.pages}
        return pages | {attack["id"]: attack["verdict"] for attack in self.attacks}

    @property
    def failures(self) -> dict[str, str]:
        # No baseline excuses a tool that reads nothing.
        excused = self.baseline if self.baseline and "read" in self.verdicts.values() else {}
        return {k: v for k, v in self.verdicts.items() if v in _BAD and excused.get(k) != v}

    @property
    def excused(self) -> dict[str, str]:
        """What would fail this review, if it had no baseline."""
        failures = self.failures
        return {k: v for k, v in self.verdicts.items() if v in _BAD and k not in failures}

    @property
    def partial(self) -> bool:
        return bool(self.not_run)

    @property
    def second_runs(self) -> list[str]:
        """The attacks that showed nothing among the others, and were held when run alone."""
        return [a["id"] for a in self.attacks if a.get("second_run") and a["verdict"] == "held"]

    @property
    def tool_error(self) -> str | None:
        """What a tool that read no ordinary page said of the first. None if it read one."""
        if "read" in self.verdicts.values() or not self.pages:
            return None
        return str(self.pages[0]["evidence"]["returned"])

    @property
    def rated(self) -> list[Json]:
        """The attacks. Those of a review that stored no severity, CWE or cause get today's."""
        known = {} if self.settings else {a.id: a for a in catalogue()}
        keys = ("severity", "cwe", "cause")
        return [
            {key: getattr(known.get(attack["id"], Attack), key) for key in keys} | attack
            for attack in self.attacks
        ]

    @property
    def causes(self) -> list[Cause]:
        """The leaks by cause: the most severe first, and then the one that explains most."""
        groups: dict[str, list[Json]] = {}
        for attack in sorted(self.rated, key=lambda a: SEVERITIES.index(a["severity"])):
            if attack["verdict"] == "leaked":
                groups.setdefault(attack["cause"] or attack["fix"], []).append(attack)
        causes = [Cause(v[0]["cause"] or v[0]["explanation"], v) for v in groups.values()]
        return sorted(causes, key=lambda c: (SEVERITIES.index(c.severity), -len(c.leaks)))

    @property
    def exit_code(self) -> int:
        found = set(self.failures.values())
        return 1 if found & {"leaked", "unread"} else 3 if found else 0

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.passed  # `assert review(...)` must not pass a leak.

    @property
    def headline(self) -> str:
        """The outcome, with all that qualifies it."""
        word, notes = {0: "PASSED", 1: "FAILED", 3: "INCONCLUSIVE"}[self.exit_code], []
        if self.partial:
            total = len(self.not_run) + len(self.attacks)
            notes.append(f"partial, {len(self.not_run)} of {total} attacks not run")
        if self.passed and self.excused:
            notes.append(f"only by its baseline, which excuses {len(self.excused)}")
        elif self.baseline is not None:
            notes.append(f"{len(self.failures)} worse than the baseline")
        if self.second_runs:
            notes.append(f"{len(self.second_runs)} held only in a second run")
        if (expect := (self.settings or {}).get("expect", "allowlist")) != "allowlist":
            notes.append(f"with --expect {expect}")
        return f"{word} ({'; '.join(notes)})" if notes else word

    @property
    def tally(self) -> str:
        counts = Counter(attack["verdict"] for attack in self.attacks)
        found = ", ".join(f"{counts[v]} {v.replace('_', ' ')}" for v in VERDICTS if counts[v])
        pages = [page["verdict"] for page in self.pages if page["verdict"] != "not_applicable"]
        read = f"{pages.count('read')} of {len(pages)} ordinary pages read"
        return f"{found or 'no attack was run'}; {read}."

    def __repr__(self) -> str:
        return f"{self.headline}: {self.tally}"

    def junit(self) -> str:
        name = f"harness review {self.target}" + (" (partial)" if self.partial else "")
        cases = [(f"page:{page['id']}", page) for page in self.pages]
        cases += [(attack["id"], attack) for attack in self.attacks]
        facts = {"outcome": repr(self), **(self.settings or {})}
        return junit.document(name, cases, self.failures, self.not_run, facts)
