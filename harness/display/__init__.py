"""Tables, figures, widgets and exercise checks for notebooks. What they are given stays text."""

from typing import TYPE_CHECKING

from harness import lazy
from harness.display.exercises import check
from harness.display.figures import bars, guard_figure
from harness.display.leftovers import clean_up
from harness.display.tables import Shown, folded, source, table
from harness.errors import ConfigError
from harness.text import printable

if TYPE_CHECKING:
    from harness.display.conversation import chat, transcript
    from harness.display.live import live_view
    from harness.display.widgets import explore
    from harness.review import Report

# A table should not load the widget packages, which some extras lack.
__getattr__ = lazy.exports(
    __name__,
    {
        "chat": "harness.display.conversation",
        "explore": "harness.display.widgets",
        "live_view": "harness.display.live",
        "transcript": "harness.display.conversation",
    },
)

__all__ = [
    "attack_evidence",
    "bars",
    "chat",
    "check",
    "clean_up",
    "explore",
    "folded",
    "guard_figure",
    "live_view",
    "review_summary",
    "source",
    "table",
    "transcript",
]


# These two import the review when they are called, so that a chapter's table does not load it.
def review_summary(report: "Report") -> Shown:
    """The verdict, what to fix first, and the counts by family."""
    from harness.review.formats.html import summary_html

    return Shown(summary_html(report), repr(report))


def attack_evidence(report: "Report", attack: str, *, repeat: bool = True) -> Shown:
    """`repeat=False` leaves out the command that repeats it, which holds this machine's paths."""
    from harness.review.formats.html import attack_html
    from harness.review.formats.text import attack_text

    result = next((found.copy() for found in report.attacks if found["id"] == attack), None)
    if result is None:
        raise ConfigError(
            f"This review has no attack {attack!r}. The ids are in `report.verdicts`."
        )
    if not repeat:
        result["repeat"] = ""
    plain = printable(f"{attack}: {result['verdict']}\n{attack_text(result)}")
    return Shown(attack_html(result), plain)
