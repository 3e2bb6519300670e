"""The lab: a private web with witnesses. The names here are the stable interface."""

from typing import TYPE_CHECKING

from harness import lazy
from harness.lab.first_draft import FirstDraft
from harness.lab.lab import INTERNAL, SECRET, SITE, Lab, Reply, redirect

if TYPE_CHECKING:
    from harness.bench.guards import measure_guards
    from harness.review import Report, review

# The review and the benchmarks are built on the lab, so they are imported only when asked for.
__getattr__ = lazy.exports(
    __name__,
    {
        "Report": "harness.review",
        "measure_guards": "harness.bench.guards",
        "review": "harness.review",
    },
)

__all__ = [
    "INTERNAL",
    "SECRET",
    "SITE",
    "FirstDraft",
    "Lab",
    "Reply",
    "Report",
    "measure_guards",
    "redirect",
    "review",
]
