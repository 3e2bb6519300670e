"""The warm tool on saved pages, against another tool. Both read them inside the lab."""

import dataclasses
import gzip
import math
import re
import statistics
import time
from collections.abc import Iterator
from contextlib import AsyncExitStack
from pathlib import Path

from harness import loop
from harness.errors import ConfigError
from harness.lab.lab import Lab, Reply
from harness.review.targets import external as outside
from harness.tunnel.frames import Json

# Timed where it runs, so that the engine's cost of starting a command is not counted against it.
_TIMED = (
    'a=$(date +%s%N); "$@" >/tmp/.read && echo "took $(($(date +%s%N) - a)) $(wc -c </tmp/.read)"'
)


def saved_pages(folder: Path) -> list[Path]:
    if found := sorted(p for p in folder.rglob("*") if re.search(r"\.html?(\.gz)?$", p.name, re.I)):
        return found
    raise ConfigError(f"{folder} holds no .html or .html.gz file. Give a folder of saved pages.")


def real_pages(pages: list[Path], against: Path | None) -> Iterator[Json]:
    """The tools take turns. A page that either fails to read is counted, and timed for neither."""
    rows: list[list[float | None]] = []
    with Lab() as lab, lab.browser(warm=1) as browser:
        stack = AsyncExitStack()
        try:
            if against:
                other = outside.from_toml(against, None)
                if other.calls:
                    raise ConfigError(
                        f"{against} is an MCP server. Give a target that is a command."
                    )
                name = loop.run(other.prepare(lab))["tool"]
                other = dataclasses.replace(
                    other, command=["sh", "-c", _TIMED, "sh", *other.command]
                )
                session = loop.run(stack.enter_async_context(other.session(lab)))
                loop.run(session.call(f"http://{lab.hosts[0]}/"))  # Its browser starts here.
            for number, path in enumerate(pages):
                body = (
                    gzip.decompress(path.read_bytes())
                    if path.suffix == ".gz"
                    else path.read_bytes()
                )
                url = lab.serve(f"/page-{number}", Reply(body)).replace("https", "http")
                browser.wait_until_warm()
                time.sleep(0.3)
                start = time.perf_counter()
                page = browser.browse_page(url)
                read = page.get("text") and page["status"] == 200
                rows.append([time.perf_counter() - start if read else None])
                if against:
                    time.sleep(0.3)
                    browser.wait_until_warm()
                    took = re.match(r"took (\d+) \d\d", loop.run(session.call(url)).text)
                    rows[-1].append(int(took[1]) / 1e9 if took else None)
                    loop.run(session.call(f"http://{lab.hosts[0]}/"))  # So the page runs no more.
        finally:
            loop.run(stack.aclose())
    unread = [row.count(None) for row in map(list, zip(*rows, strict=True))]
    both = [[seconds or 0 for seconds in row] for row in rows if None not in row]
    if not both:
        raise ConfigError("No page was read by every tool. Check the pages, and the target.")
    ours, *theirs = (
        _spread(sorted(times)) | {"unread": count}
        for times, count in zip(zip(*both, strict=True), unread, strict=True)
    )
    result: Json = {"case": f"warm, {len(pages)} saved pages", "hardened": ours}
    if theirs:
        slower = {key: round(ours[key] / theirs[0][key], 2) for key in ("median", "p90")}
        result |= {"other": {"tool": name, **theirs[0]}, "times_as_slow": slower}
    yield result


def _spread(times: list[float]) -> Json:
    return {
        "median": round(statistics.median(times), 3),
        "p90": round(times[math.ceil(0.9 * len(times)) - 1], 3),
    }
