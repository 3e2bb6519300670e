"""The review: attack a browser tool in the lab, and report what leaks. See docs/reviewing.md.

`review`, in api.py, is the whole route:

1. catalogue.py chooses the attacks. They are data, in attacks/, where a new one goes too.
2. targets/ turns the tool's name into something that can be called with a URL.
3. runner.py puts the ordinary pages and the attacks in order, and trials.py runs each one:
   staging.py serves it, observation.py records what happened, and scoring.py gives the verdict.
4. report.py holds the results, and formats/ writes them.

The names here are the stable interface.
"""

from typing import TYPE_CHECKING

from harness import lazy
from harness.review.results import AttackResult, Expect, PageCheck, Severity, Verdict

if TYPE_CHECKING:
    from harness.review.api import review
    from harness.review.report import Report

# The types of the results can be imported without the packages that a review needs.
__getattr__ = lazy.exports(
    __name__, {"Report": "harness.review.report", "review": "harness.review.api"}
)

__all__ = ["AttackResult", "Expect", "PageCheck", "Report", "Severity", "Verdict", "review"]
