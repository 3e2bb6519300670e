"""A review as people read it: review.html, and the same parts for a notebook."""

import functools
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2

from harness.display.tables import Shown
from harness.errors import ConfigError
from harness.review.formats.junit import describe
from harness.review.formats.summary import READS_NOTHING, caveats, remarks
from harness.review.report import VERDICTS, Report
from harness.text import printable


def _finalize(value: Any) -> Any:
    return printable(value) if type(value) is str else value


@functools.cache
def _parts() -> Any:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, finalize=_finalize, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("report.html.j2").module


def _overview(report: Report) -> dict[str, Any]:
    families: dict[str, Counter[str]] = {}
    for attack in report.attacks:
        families.setdefault(attack["family"], Counter())[attack["verdict"]] += 1
    unread = [page for page in report.pages if page["verdict"] == "unread"]
    found = {"families": families, "unread": unread, "caveats": caveats(report)}
    return found | {
        "verdicts": VERDICTS,
        "reads_nothing": READS_NOTHING,
        "remarks": remarks(report),
    }


def report_html(report: Report) -> str:
    return str(_parts().document(report, _overview(report)))


def review_summary(report: Report) -> Shown:
    """The verdict, what to fix first, and the counts by family."""
    return Shown(str(_parts().summary(report, _overview(report))), repr(report))


def attack_evidence(report: Report, attack: str, *, repeat: bool = True) -> Shown:
    """`repeat=False` leaves out the command that repeats it, which holds this machine's paths."""
    for result in report.rated:
        if result["id"] == attack:
            result = result if repeat else result | {"repeat": ""}
            plain = printable(f"{attack}: {result['verdict']}\n{describe(result)}")
            return Shown(str(_parts().evidence(result, True)), plain)
    raise ConfigError(f"This review has no attack {attack!r}. The ids are in `report.verdicts`.")
