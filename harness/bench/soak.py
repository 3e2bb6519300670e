"""`harness bench --soak`: whether many calls leak threads, descriptors, memory or state."""

import gc
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import psutil

from harness.bench.timing import Case
from harness.lab.lab import Lab

# It leaves a cookie and a stored value, and shows any that it finds.
_PAGE = """<body><script>document.body.append(document.cookie || localStorage.seen || "clean");
    document.cookie = "seen=1; max-age=999"; localStorage.seen = "stored"</script>"""


def soak(calls: int = 300, step: int = 50) -> Iterator[Case]:
    process, unclean = psutil.Process(), 0
    with Lab() as lab, lab.browser(warm=2) as browser, ThreadPoolExecutor(2) as threads:
        url = lab.serve("/soak", _PAGE)
        for done in range(step, calls + 1, step):
            for page in threads.map(browser.browse_page, [url] * step):
                if page.get("text") != "clean":
                    unclean += 1
            browser.wait_until_warm()
            time.sleep(1)
            gc.collect()
            yield {
                "case": f"after {done} calls",
                "threads": threading.active_count(),
                "descriptors": process.num_fds(),
                "host_MiB": round(process.memory_info().rss / (1 << 20), 1),
                "failed_or_saw_state": unclean,
            }
