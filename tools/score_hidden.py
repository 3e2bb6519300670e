"""What leaving out hidden text costs on saved pages: python tools/score_hidden.py FOLDER

FOLDER holds html/ID.html.gz, and either the article benchmark's ground-truth.json or WCXB's
ground-truth.json.gz. Each is scored in its own way. Only the loopback server is approved.
"""

import argparse
import gzip
import json
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median

import trustme
from labelled_pages import runs, serve, words

from harness import Browser
from harness.browser import Task

Bag = Callable[[str], Counter[tuple[str, ...]]]
PAGES_A_TASK = 15  # Heavy pages, one after another, fill a container's memory.


def load_truth(folder: Path) -> tuple[dict[str, str], Bag]:
    if (plain := folder / "ground-truth.json").exists():
        return {k: v["articleBody"] for k, v in json.loads(plain.read_text()).items()}, runs
    truth = json.loads(gzip.decompress((folder / "ground-truth.json.gz").read_bytes()))
    return {k: v["main_content"] or "" for k, v in truth.items()}, words


def read_both_ways(task: Task, url: str) -> list[str]:
    """With keep and with drop, from one load, so that nothing else differs."""
    texts = []
    task.browser.reading["keep_hidden"] = True
    if "error" not in task.browser_open(url):
        for keep in (True, False):
            task.browser.reading["keep_hidden"] = keep
            if "error" not in (page := task.browser_read(max_chars=100_000)):
                texts.append(page["text"])
    return texts


def report_recall(browser: Browser, truth: dict[str, str], bag: Bag) -> None:
    urls, scores = list(truth), []
    for first in range(0, len(urls), PAGES_A_TASK):
        with Task(browser) as task:
            for url in urls[first : first + PAGES_A_TASK]:
                if len(texts := read_both_ways(task, url)) < 2:
                    print(f"{url} was not read", flush=True)
                    continue
                wanted = bag(truth[url])
                kept, dropped = ((bag(t) & wanted).total() / (wanted.total() or 1) for t in texts)
                scores.append((kept, dropped))
                if kept - dropped > 0.02:
                    print(f"{url} loses {kept - dropped:.3f}", flush=True)
    kept, dropped = (mean(column) for column in zip(*scores, strict=True))
    print(f"{len(scores)} pages: recall {kept:.4f} with keep, {dropped:.4f} with drop")


def report_time(browser: Browser, urls: list[str]) -> None:
    """Warm calls of `browse_page`, in turn, with each setting first on every other page."""
    seconds: dict[bool, list[float]] = {True: [], False: []}
    for number, url in enumerate(urls):
        for keep in (number % 2 == 0, number % 2 == 1):
            browser.reading["keep_hidden"] = keep
            browser.wait_until_warm()
            began = time.monotonic()
            browser.browse_page(url)
            seconds[keep].append(time.monotonic() - began)
    ratios = [drop / keep for keep, drop in zip(seconds[True], seconds[False], strict=True)]
    total = sum(seconds[False]) / sum(seconds[True])
    print(f"{len(urls)} pages: drop takes {total:.2f} of keep's time; median {median(ratios):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--time", action="store_true", help="measure time, and not recall")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth page")
    arguments = parser.parse_args()
    truth, bag = load_truth(arguments.folder)
    ca = trustme.CA()
    host = f"127.0.0.1:{serve(arguments.folder, list(truth), ca).server_port}"
    sample = {f"https://{host}/{name}": truth[name] for name in list(truth)[:: arguments.every]}
    warm, wait = (1, 5) if arguments.time else (0, 0.3)
    with (
        ca.cert_pem.tempfile() as root,
        Browser([host], ca_cert=root, warm=warm, wait_seconds=wait, timeout_seconds=60) as browser,
    ):
        if arguments.time:
            report_time(browser, list(sample))
        else:
            report_recall(browser, sample, bag)


if __name__ == "__main__":
    main()
