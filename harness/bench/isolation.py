"""`harness bench --isolation`: what each kind of sandbox costs."""

import time
from collections.abc import Iterator, Mapping

import psutil

from harness.bench.timing import STATIC_PAGE, Case, over_http, spread, time_read
from harness.lab.lab import Lab
from harness.sandbox.sandbox import Sandbox

_IDLE_SECONDS = 5


def measure_isolation(sandboxes: Mapping[str, Sandbox], runs: int) -> Iterator[Case]:
    """Core-seconds are the whole machine's for one cold call, less what it uses when idle."""
    with Lab() as lab:
        url = over_http(lab.serve("/static", STATIC_PAGE))
        for case, sandbox in sandboxes.items():
            with lab.browser(sandbox=sandbox, warm=1) as browser:
                warm = [time_read(browser, url) for _ in range(runs)]
            idle_cores = _idle_cores()
            used_before, start = _core_seconds(), time.monotonic()
            with lab.browser(sandbox=sandbox) as browser:
                cold = [time_read(browser, url) for _ in range(runs)]
            used = _core_seconds() - used_before - idle_cores * (time.monotonic() - start)
            yield {
                "case": case,
                "cold": spread(cold),
                "warm": spread(warm),
                "core_seconds": round(used / runs, 2),
            }


def _idle_cores() -> float:
    before = _core_seconds()
    time.sleep(_IDLE_SECONDS)
    return (_core_seconds() - before) / _IDLE_SECONDS


def _core_seconds() -> float:
    spent = psutil.cpu_times()
    return float(spent.user + spent.nice + spent.system)
