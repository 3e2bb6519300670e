"""`harness bench --pages`: the warm tool on saved pages, against another tool, in the lab."""

import contextlib
import dataclasses
import gzip
import re
import statistics
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypedDict

from harness import loop
from harness.bench.driving import AgentBrowser, measure_actions, measure_snapshots
from harness.bench.timing import REST_SECONDS, Case, over_http, percentile
from harness.browser import Browser
from harness.errors import ConfigError
from harness.lab.lab import Lab, Reply
from harness.review.targets.external import ExternalTarget
from harness.review.targets.parsing import read_target_file
from harness.review.targets.sessions import CommandSession
from harness.review.targets.spec import Interface

# Timed where it runs, so that the engine's cost of starting a command is not counted against it.
_TIMING_SCRIPT = (
    'a=$(date +%s%N); "$@" >/tmp/.read && echo "took $(($(date +%s%N) - a)) $(wc -c </tmp/.read)"'
)
Times = list[float | None]  # One for each page: its seconds, or None if it was not read.


class _Summary(TypedDict):
    median: float
    p90: float
    unread: int


@dataclasses.dataclass
class _OtherTool:
    name: str
    session: CommandSession
    home_page: str

    def time_read(self, url: str) -> float | None:
        """Output of less than ten bytes does not count as a page."""
        took = re.match(r"took (\d+) \d\d", loop.run(self.session.call(url)).text)
        self.go_home()  # So that the page runs no more.
        return int(took[1]) / 1e9 if took else None

    def go_home(self) -> None:
        loop.run(self.session.call(self.home_page))


def saved_pages(folder: Path, sample: int | None = None) -> list[Path]:
    """With `sample`, so many of them, evenly spaced by name."""
    if found := sorted(p for p in folder.rglob("*") if re.search(r"\.html?(\.gz)?$", p.name, re.I)):
        count = min(sample or len(found), len(found))
        return [found[number * len(found) // count] for number in range(count)]
    raise ConfigError(f"{folder} holds no .html or .html.gz file. Give a folder of saved pages.")


def measure_real_pages(pages: list[Path], against: Path | None, runs: int) -> Iterator[Case]:
    """A target file tells only how to read, so driving is compared with agent-browser alone."""
    with Lab() as lab:
        urls = []
        for number, path in enumerate(pages):
            body = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            urls.append(over_http(lab.serve(f"/page-{number}", Reply(body))))
        with _other_tool(lab, against) as other:
            yield _measure_reads(lab, urls, other)
        if not (other and other.name.startswith("agent-browser")):
            return
        with _other_tool(lab, against) as other:  # Afresh, since its container has a deadline.
            assert other
            yield measure_snapshots(lab, urls, AgentBrowser(other.session))
            yield from measure_actions(lab, runs, AgentBrowser(other.session))


def _measure_reads(lab: Lab, urls: list[str], other: _OtherTool | None) -> Case:
    """The tools take turns. A page that either fails to read is counted, and timed for neither."""
    our_times: Times = []
    other_times: Times = []
    with lab.browser(warm=1) as browser:
        for url in urls:
            our_times.append(_time_read(browser, url))
            if other:
                time.sleep(REST_SECONDS)
                browser.wait_until_warm()  # Or its start would slow the other tool.
                other_times.append(other.time_read(url))
    unread = {n for times in (our_times, other_times) for n, t in enumerate(times) if t is None}
    if len(unread) == len(urls):
        raise ConfigError("No page was read by every tool. Check the pages, and the target.")
    ours = _summary(our_times, unread)
    case: dict[str, object] = {"case": f"warm, {len(urls)} saved pages", "hardened": ours}
    if other:
        theirs = _summary(other_times, unread)
        case["other"] = {"tool": other.name, **theirs}
        case["times_as_slow"] = {
            "median": round(ours["median"] / theirs["median"], 2),
            "p90": round(ours["p90"] / theirs["p90"], 2),
        }
    return case


@contextlib.contextmanager
def _other_tool(lab: Lab, target_file: Path | None) -> Iterator[_OtherTool | None]:
    if target_file is None:
        yield None
        return
    spec = read_target_file(target_file)
    if spec.interface is not Interface.COMMAND:
        raise ConfigError(f"{target_file} is a server. Give a target that is a command.")
    timed = dataclasses.replace(spec, command=["sh", "-c", _TIMING_SCRIPT, "sh", *spec.command])
    target = ExternalTarget(timed)
    name = loop.run(target.prepare(lab))["tool"]
    stack = contextlib.AsyncExitStack()
    try:
        session = loop.run(stack.enter_async_context(target.session(lab)))
        tool = _OtherTool(name, session, f"http://{lab.hosts[0]}/")
        tool.go_home()  # Its browser starts here, before anything is timed.
        yield tool
    finally:
        loop.run(stack.aclose())


def _time_read(browser: Browser, url: str) -> float | None:
    browser.wait_until_warm()
    time.sleep(REST_SECONDS)
    start = time.perf_counter()
    page: Mapping[str, Any] = browser.browse_page(url)
    seconds = time.perf_counter() - start
    return seconds if page.get("text") and page["status"] == 200 else None


def _summary(times: Times, left_out: set[int]) -> _Summary:
    samples = [t for n, t in enumerate(times) if t is not None and n not in left_out]
    return _Summary(
        median=round(statistics.median(samples), 3),
        p90=round(percentile(samples, 0.9), 3),
        unread=times.count(None),
    )
