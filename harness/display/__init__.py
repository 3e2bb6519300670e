"""Tables, figures, widgets and exercise checks for notebooks. What they are given stays text."""

import importlib
from typing import TYPE_CHECKING, Any

from harness.display.exercises import check
from harness.display.figures import bars, guard_figure
from harness.display.leftovers import clean_up
from harness.display.report import attack_evidence, review_summary
from harness.display.tables import folded, source, table

if TYPE_CHECKING:
    from harness.display.conversation import chat, transcript
    from harness.display.live import live_view
    from harness.display.widgets import explore

# These need the widget packages, which the `review` extra does not bring.
_WIDGETS = {"chat": "conversation", "transcript": "conversation"}
_WIDGETS |= {"live_view": "live", "explore": "widgets"}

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


def __getattr__(name: str) -> Any:
    if name not in _WIDGETS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_WIDGETS[name]}"), name)
