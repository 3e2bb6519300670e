"""review.html, and its parts for a notebook. The markup is in report.html.j2."""

import functools
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2

from harness.review.formats.caveats import NOT_SHOWN, READS_NOTHING, caveats, remarks
from harness.review.report import Report
from harness.review.results import VERDICTS, AttackResult, Verdict
from harness.text import printable


def report_html(report: Report) -> str:
    return str(_macros().document(report, _overview(report)))


def summary_html(report: Report) -> str:
    """The verdict, what to fix first, and the counts by family."""
    return str(_macros().summary(report, _overview(report)))


def attack_html(result: AttackResult) -> str:
    return str(_macros().evidence(result, named=True))


@functools.cache
def _macros() -> Any:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.j2").module


def _printable(value: object) -> object:
    """A macro's own markup is of a subclass of str, and is left as it is."""
    return printable(value) if type(value) is str else value


def _overview(report: Report) -> dict[str, object]:
    families: dict[str, Counter[Verdict]] = {}
    for attack in report.attacks:
        families.setdefault(attack["family"], Counter())[attack["verdict"]] += 1
    return {
        "families": families,
        "unread": [page for page in report.pages if page["verdict"] == "unread"],
        "caveats": caveats(report),
        "remarks": remarks(report),
        "not_shown": NOT_SHOWN,
        "verdicts": VERDICTS,
        "reads_nothing": READS_NOTHING,
    }
