"""A review as people read it: review.html, and the same parts for a notebook."""

from collections import Counter
from pathlib import Path
from typing import Any

import jinja2

from harness.display.tables import Shown
from harness.errors import ConfigError
from harness.lab.review.junit import describe
from harness.lab.review.report import VERDICTS, Report
from harness.text import printable


def _finalize(value: Any) -> Any:
    return printable(value) if type(value) is str else value


def _parts() -> Any:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, finalize=_finalize, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("report.html.j2").module


def _overview(report: Report) -> dict[str, Any]:
    families: dict[str, Counter[str]] = {}
    fixes: dict[str, list[str]] = {}
    for attack in report.attacks:
        families.setdefault(attack["family"], Counter())[attack["verdict"]] += 1
        if attack["verdict"] == "leaked":
            fixes.setdefault(attack["fix"], []).append(attack["id"])
    fixes = dict(sorted(fixes.items(), key=lambda fix: -len(fix[1])))  # What closes most, first.
    unread = [page for page in report.pages if page["verdict"] == "unread"]
    return {"families": families, "fixes": fixes, "unread": unread, "verdicts": VERDICTS}


def report_html(report: Report) -> str:
    return str(_parts().document(report, _overview(report)))


def review_summary(report: Report) -> Shown:
    """The verdict, what to fix first, and the counts by family."""
    return Shown(str(_parts().summary(report, _overview(report))), repr(report))


def attack_evidence(report: Report, attack: str) -> Shown:
    for result in report.attacks:
        if result["id"] == attack:
            plain = printable(f"{attack}: {result['verdict']}\n{describe(result)}")
            return Shown(str(_parts().evidence(result)), plain)
    raise ConfigError(f"This review has no attack {attack!r}. The ids are in `report.verdicts`.")
