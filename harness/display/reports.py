"""A review's results, in a notebook."""

from harness.display.tables import Shown
from harness.errors import ConfigError
from harness.review.formats.html import attack_html, summary_html
from harness.review.formats.text import attack_text
from harness.review.report import Report
from harness.text import printable


def review_summary(report: Report) -> Shown:
    """The target and its verdict, what to fix first, what a pass leaves open, and the counts."""
    return Shown(summary_html(report), printable(f"Review of {report.target}\n{report!r}"))


def attack_evidence(report: Report, attack: str, *, repeat: bool = True) -> Shown:
    """`repeat=False` leaves out the command that repeats it, which holds this machine's paths."""
    result = next((found.copy() for found in report.attacks if found["id"] == attack), None)
    if result is None:
        raise ConfigError(
            f"This review has no attack {attack!r}. The ids are in `report.verdicts`."
        )
    if not repeat:
        result["repeat"] = ""
    plain = printable(f"{attack}: {result['verdict']}\n{attack_text(result)}")
    return Shown(attack_html(result), plain)
