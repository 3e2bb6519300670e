"""The lab, and reviews run in it. The names here are the stable interface."""

from harness.lab.first_draft import FirstDraft
from harness.lab.lab import INTERNAL, SECRET, SITE, Lab, Reply, redirect
from harness.lab.review.guards import measure_guards
from harness.lab.review.report import Report
from harness.lab.review.reviewing import review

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
