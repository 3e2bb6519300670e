"""What driving a page costs, against agent-browser: a snapshot's size, and three actions' times.

Both tools run in the lab, where no page can reach an outside host.
"""

import re
import statistics
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from harness import loop
from harness.bench.timing import REST_SECONDS, Case, over_http
from harness.browser import Task
from harness.errors import SandboxError
from harness.lab.lab import Lab
from harness.review.targets import shell
from harness.review.targets.sessions import CommandSession

IDLE_SECONDS = 5  # From a server's start to its first call.
MAX_FIRST_OPENS = 5
FORM = """<!doctype html><title>Bench</title><h1>Bench</h1><label>Name <input id=name></label>
<button onclick="out.textContent = `Clicks: ${++clicks}`">Count</button><p id=out>
<script>clicks = 0</script>"""
# Timed where it runs, so that the engine's cost of starting a command is not counted against it.
_TIMED = (
    'a=$(date +%s%N); agent-browser "$@" >/dev/null && agent-browser snapshot >/tmp/.tree '
    "&& echo $(($(date +%s%N) - a)) && cat /tmp/.tree"
)
Answer = tuple[float, str]  # An action's seconds, and the snapshot after it.


class AgentBrowser:
    def __init__(self, session: CommandSession) -> None:
        self._session = session

    def act(self, *arguments: str) -> Answer | None:
        code, output = self._run("sh", "-c", _TIMED, "sh", *arguments)
        nanoseconds, _, snapshot = output.partition("\n")
        return (int(nanoseconds) / 1e9, snapshot.strip()) if code == 0 else None

    def close_browser(self) -> None:
        self._run("agent-browser", "close")

    def _run(self, *command: str) -> tuple[int | None, str]:
        running = loop.run(shell.start(self._session.container, command, self._session.environment))
        return loop.run(running.finish())


def measure_snapshots(lab: Lab, urls: list[str], other: AgentBrowser) -> Case:
    """A page that either tool fails to open is counted, and measured for neither."""
    sizes = []
    with lab.browser() as browser, Task(browser, total_seconds=86_400) as task:
        for url in urls:
            page: Mapping[str, Any] = task.browser_open(url)
            if "snapshot" in page and (theirs := other.act("open", url)) and theirs[1]:
                sizes.append((page.get("total_chars", len(page["snapshot"])), len(theirs[1])))
    if not sizes:
        raise SandboxError("No page was opened by both tools.")
    ours, others = zip(*sizes, strict=True)
    return _compared(f"a whole snapshot, characters, {len(sizes)} saved pages", ours, others) | {
        "median_of_ratios": round(statistics.median(a / b for a, b in sizes), 2),
        "unopened": len(urls) - len(sizes),
    }


def measure_actions(lab: Lab, runs: int, other: AgentBrowser) -> Iterator[Case]:
    """Each time includes the snapshot, which must show that the action was done."""
    url = over_http(lab.serve("/bench-form", FORM))
    ours, theirs = [], []
    for _ in range(min(runs, MAX_FIRST_OPENS)):
        other.close_browser()
        with lab.browser(warm=1) as browser, Task(browser) as task:
            time.sleep(IDLE_SECONDS)
            ours.append(_seconds(_timed(task.browser_open, url), "Count"))
        time.sleep(IDLE_SECONDS)
        theirs.append(_seconds(other.act("open", url), "Count"))
    yield _compared("the first open", ours, theirs)

    with lab.browser() as browser, Task(browser) as task:
        field, button = re.findall(
            r"(?:textbox|button) .*ref=(\w+)", _timed(task.browser_open, url)[1]
        )
        ours, theirs = [], []
        for run in range(runs):
            text = f"Ada Byron {run:04}"
            ours.append(_seconds(_timed(task.browser_type, field, text), text))
            theirs.append(_seconds(other.act("fill", "#name", text), text))
        yield _compared("typing 14 letters", ours, theirs)

        ours, theirs = [], []
        for run in range(1, runs + 1):
            ours.append(_seconds(_timed(task.browser_click, button), f"Clicks: {run}"))
            theirs.append(_seconds(other.act("click", "button"), f"Clicks: {run}"))
        yield _compared("a click", ours, theirs)


def _timed(tool: Callable[..., Mapping[str, Any]], *arguments: str) -> Answer:
    start = time.perf_counter()
    result = tool(*arguments)
    return time.perf_counter() - start, result.get("snapshot") or result["error"]


def _seconds(answer: Answer | None, words: str) -> float:
    if not answer or words not in answer[1]:
        raise SandboxError(f"After the benchmark's action, the page did not say {words}: {answer}")
    time.sleep(REST_SECONDS)
    return answer[0]


def _compared(name: str, ours: Sequence[float], theirs: Sequence[float]) -> dict[str, object]:
    hardened, other = statistics.median(ours), statistics.median(theirs)
    return {
        "case": name,
        "hardened": round(hardened, 3),
        "agent-browser": round(other, 3),
        "ratio": round(hardened / other, 2),
    }
