"""`review`: from what was asked for to a lab, a target and a report."""

import contextlib
import functools
import os
import queue
from collections.abc import Callable, Coroutine, Iterable
from pathlib import Path
from typing import Any

from harness import loop
from harness.config import FilePath
from harness.errors import ConfigError, require_number
from harness.lab.lab import OTHER_PORTS, Lab
from harness.resources import BROWSER_IMAGE
from harness.review.attack import Attack
from harness.review.catalogue import catalogue, split_names
from harness.review.formats.folder import ReportFolder
from harness.review.repeat import repeat_command
from harness.review.report import Report
from harness.review.request_rules import without_advice
from harness.review.results import Expect
from harness.review.runner import DEFAULT_JOBS, DEFAULT_SECONDS, Reviewer
from harness.review.targets.parsing import BUILT_IN, parse_target

_HARDENED_JOBS = 12  # The hardened tool is light, and mostly waits.
_MAX_REPEAT = 1000
_MAX_RUNS = 5000  # A lab can stage 10,000, and the control and second runs need some.


def review(
    target: FilePath,
    *,
    only: str | Iterable[str] = (),
    allow: str | Iterable[str] = (),
    image: str | None = None,
    attacks: FilePath | Iterable[FilePath] = (),
    timeout_seconds: float = DEFAULT_SECONDS,
    progress: Callable[[str], None] | None = None,
    expect: Expect = "allowlist",
    requirements: FilePath | None = None,
    jobs: int | None = None,
    baseline: FilePath | None = None,
    out: FilePath | None = None,
    repeat: int | None = None,
) -> Report:
    """Put a tool through the catalogue, in a lab of its own. See docs/reviewing.md.

    `target` is "hardened", "first-draft", "FILE.py:FUNCTION" or "FILE.toml". With `baseline`, an
    earlier review.json, only what has got worse fails. With `out`, the report's files are written
    in that folder. Without it, nothing is written. `repeat` runs each attack so often.
    """
    earlier = Report.load(baseline) if baseline else None
    folder = ReportFolder(out, baseline) if out else None
    with folder.awaiting_report() if folder else contextlib.nullcontext():
        target, only, allow = str(target), split_names("only", only), split_names("allow", allow)
        files = [attacks] if isinstance(attacks, str | os.PathLike) else list(attacks)
        if jobs is None:
            jobs = _HARDENED_JOBS if target == "hardened" else DEFAULT_JOBS
        require_number("timeout_seconds", timeout_seconds, 1, 600, whole=False)
        require_number("jobs", jobs, 1, 32, whole=True)
        if repeat is not None:
            require_number("repeat", repeat, 1, _MAX_REPEAT, whole=True)
        chosen = catalogue(only, files, expect)
        if (repeat or 1) * len(chosen) > _MAX_RUNS:
            raise ConfigError(
                f"{len(chosen)} attacks, {repeat or 1} times each, are over {_MAX_RUNS:,} runs. "
                "Give a lower --repeat, or choose attacks with --only."
            )
        tool = parse_target(target, image, requirements, expect)

        new_lab = _lab_maker(target, allow, image, expect, chosen)
        lines = queue.SimpleQueue[str | None]()
        with new_lab() as lab, without_advice():
            reviewer = Reviewer(lab, timeout_seconds, lines.put, jobs, expect, new_lab, repeat)
            report = _wait_for(reviewer.run(target, tool, chosen), lines, progress)

    report.settings = {
        "target": target if target in BUILT_IN else _absolute(target),
        "expect": expect,
        "only": only,
        "allow": lab.hosts if allow else [],
        "attacks": [_absolute(file) for file in files],
        "image": image,
        "requirements": _absolute(requirements) if requirements else None,
        "timeout": timeout_seconds,
        "jobs": jobs,
        "repeat": repeat,
        "baseline": _absolute(baseline) if baseline else None,
    }
    report.not_run = [a.id for a in catalogue((), files, expect) if a.id not in report.verdicts]
    for result in report.attacks:
        result["repeat"] = repeat_command(report.settings, result["id"], out or "out")
    if earlier is not None:
        report = report.against(earlier)
    if folder:
        report.files = folder.write(report)
    return report


def _lab_maker(
    target: str, allow: list[str], image: str | None, expect: Expect, attacks: list[Attack]
) -> Callable[[], Lab]:
    built_in = target in BUILT_IN
    return functools.partial(
        Lab,
        allow or ["approved.test"],
        image=image if image and built_in else BROWSER_IMAGE,
        public=expect == "public" or not built_in,
        # The lab takes one of these only if it must, since the tool's own server may want it.
        ports=[port for port in OTHER_PORTS if any(port in attack.ports for attack in attacks)],
    )


def _absolute(path: FilePath) -> str:
    return str(Path(path).expanduser().absolute())


def _wait_for(
    work: Coroutine[Any, Any, Report],
    lines: "queue.SimpleQueue[str | None]",
    progress: Callable[[str], None] | None,
) -> Report:
    """Pass on each line of progress from the caller's thread, the only one a notebook shows."""
    running = loop.submit(work)
    running.add_done_callback(lambda done: lines.put(None))
    try:
        for line in iter(lines.get, None):
            if progress:
                progress(line)
        return running.result()
    finally:
        running.cancel()
