"""Tables, figures, widgets and exercise checks for notebooks. What they are given stays text."""

from typing import TYPE_CHECKING

from harness import lazy
from harness.display.exercises import check
from harness.display.figures import bars, guard_figure
from harness.display.leftovers import clean_up
from harness.display.tables import folded, source, table

if TYPE_CHECKING:
    from harness.display.conversation import chat, transcript
    from harness.display.live import live_view
    from harness.display.reports import attack_evidence, review_summary
    from harness.display.widgets import explore

# A table should load neither the review nor the widget packages, which some extras lack.
__getattr__ = lazy.exports(
    __name__,
    {
        "attack_evidence": "harness.display.reports",
        "chat": "harness.display.conversation",
        "explore": "harness.display.widgets",
        "live_view": "harness.display.live",
        "review_summary": "harness.display.reports",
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
