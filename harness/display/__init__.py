"""Tables, figures, widgets and exercise checks for notebooks. What they are given stays text."""

from harness.display.conversation import chat, transcript
from harness.display.exercises import check
from harness.display.figures import bars, guard_figure
from harness.display.leftovers import clean_up
from harness.display.live import live_view
from harness.display.report import attack_evidence, review_summary
from harness.display.tables import folded, source, table
from harness.display.widgets import explore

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
