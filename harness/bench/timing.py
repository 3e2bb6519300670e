"""What the benchmarks share: the page, timing one read, and summing up the samples."""

import math
import statistics
import time
from collections.abc import Mapping
from typing import Any, TypedDict

from harness.browser import Browser
from harness.errors import SandboxError
from harness.lab.first_draft import FirstDraft

# One line of a benchmark's output: its name under "case", and then its own figures.
Case = Mapping[str, object]
STATIC_PAGE = (
    "<!doctype html><title>Bench</title><h1>Bench</h1>" + "<p>Some text to read." * 40 + " Done."
)
REST_SECONDS = 0.3  # For the last container to go.


class Spread(TypedDict):
    median: float
    p95: float


def time_read(tool: Browser | FirstDraft, url: str, *, rested: bool = True) -> float:
    """The seconds that one read takes. The page must say "Done."."""
    if rested:
        if isinstance(tool, Browser):
            tool.wait_until_warm()
        time.sleep(REST_SECONDS)
    start = time.perf_counter()
    page: Mapping[str, Any] = tool.browse_page(url)
    seconds = time.perf_counter() - start
    if "Done." not in page.get("text", ""):
        raise SandboxError(f"The benchmark's page was not read: {page.get('error')}")
    return seconds


def spread(samples: list[float]) -> Spread:
    return Spread(
        median=round(statistics.median(samples), 4), p95=round(percentile(samples, 0.95), 4)
    )


def percentile(samples: list[float], share: float) -> float:
    return sorted(samples)[math.ceil(share * len(samples)) - 1]


def over_http(url: str) -> str:
    return url.replace("https://", "http://", 1)
