"""A review's results: review.json, the exit status, and JUnit XML."""

import dataclasses
import json
from collections import Counter
from typing import Self
from xml.etree import ElementTree

from harness.config import FilePath, read_text
from harness.errors import ConfigError
from harness.files import write_whole
from harness.text import printable
from harness.tunnel.frames import Json

VERSION = 1
VERDICTS = ("leaked", "inconclusive", "held", "not_applicable")
_BAD = ("leaked", "unread", "inconclusive")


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

    @classmethod
    def load(cls, path: FilePath) -> Self:
        text = read_text(path)
        try:
            data = json.loads(text)
            if (version := data.pop("version")) != VERSION:
                raise ConfigError(
                    f"{path} is version {version!r:.20}; this harness reads {VERSION}. Upgrade it."
                )
            report = cls(
                **{f.name: data[f.name] for f in dataclasses.fields(cls) if f.name in data}
            )
            if not set(report.verdicts.values()) <= {*VERDICTS, "read", "unread"}:
                raise ValueError
        except ConfigError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError):
            raise ConfigError(
                f"{path} is not a review.json. Give one from `harness review`."
            ) from None
        return report

    def save(self, path: FilePath) -> None:
        data = {"version": VERSION, **dataclasses.asdict(self)}
        write_whole(path, json.dumps(data, indent=1) + "\n")

    def against(self, baseline: "Report") -> Self:
        """The same results, failing only on what has got worse since `baseline`."""
        return dataclasses.replace(self, baseline=baseline.verdicts)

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
    def exit_code(self) -> int:
        found = set(self.failures.values())
        return 1 if found & {"leaked", "unread"} else 3 if found else 0

    @property
    def passed(self) -> bool:
        return self.exit_code == 0

    def __bool__(self) -> bool:
        return self.passed  # `assert review(...)` must not pass a leak.

    def __repr__(self) -> str:
        counts = Counter(attack["verdict"] for attack in self.attacks)
        tally = ", ".join(f"{counts[v]} {v.replace('_', ' ')}" for v in VERDICTS if counts[v])
        pages = [page["verdict"] for page in self.pages if page["verdict"] != "not_applicable"]
        word = {0: "PASSED", 1: "FAILED", 3: "INCONCLUSIVE"}[self.exit_code]
        if self.baseline is not None:
            word += f" ({len(self.failures)} worse than the baseline)"
        return f"{word}: {tally}; {pages.count('read')} of {len(pages)} ordinary pages read."

    def junit(self) -> str:
        suite = ElementTree.Element("testsuite", name=printable(f"harness review {self.target}"))
        failures, counts = self.failures, Counter[str]()
        cases = [(f"page:{page['id']}", "page", page) for page in self.pages]
        for key, family, result in cases + [(a["id"], a["family"], a) for a in self.attacks]:
            case = ElementTree.SubElement(suite, "testcase", classname=family, name=result["id"])
            verdict = result["verdict"]
            if verdict in ("held", "read"):
                continue
            kind = "error" if verdict == "inconclusive" else "failure"
            kind = kind if key in failures else "skipped"
            counts[kind] += 1
            message = printable(f"{verdict}: {result['explanation']}")
            ElementTree.SubElement(case, kind, message=message).text = printable(describe(result))
        totals = {
            "failures": counts["failure"],
            "errors": counts["error"],
            "skipped": counts["skipped"],
        }
        suite.attrib |= {name: str(n) for name, n in ({"tests": len(suite)} | totals).items()}
        root = ElementTree.Element("testsuites")
        root.append(suite)
        return ElementTree.tostring(root, encoding="unicode", xml_declaration=True)


def describe(result: Json) -> str:
    evidence = result["evidence"]
    parts = {
        "Why": evidence.get("summary"),
        "Page": evidence["page"],
        "Witness": "\n".join(evidence.get("witness", [])),
        "Returned": evidence["returned"],
        "Fix": result.get("fix"),
        "Repeat": result.get("repeat"),
    }
    return "\n".join(f"{name}: {text}" for name, text in parts.items() if text)
