"""`review`: from what was asked for to a lab, a target and a report."""

import dataclasses
import os
import queue
import shlex
import sys
from collections.abc import Callable, Coroutine, Iterable
from pathlib import Path
from typing import Any

from harness import loop
from harness.config import FilePath
from harness.errors import ConfigError, require_number
from harness.lab.lab import Lab
from harness.policy.allowlist import strings
from harness.resources import BROWSER_IMAGE, PACKAGE
from harness.review.catalogue import catalogue
from harness.review.report import Report
from harness.review.runner import JOBS, SECONDS, Reviewer
from harness.review.targets import external as outside
from harness.review.targets.builtin import FirstDraftTarget, HardenedTarget, Target
from harness.tunnel.frames import Json

__all__ = ["Reviewer", "parse_target", "review"]

_OURS = ("hardened", "first-draft")
# The settings with which the hardened tool makes each claim.
_HARDENED: dict[str, Json] = {
    "allowlist": {},
    "public": {"any_public": "pages"},
    "requests": {"ruled": True},
}


def review(
    target: FilePath,
    *,
    only: str | Iterable[str] = (),
    allow: str | Iterable[str] = (),
    image: str | None = None,
    attacks: FilePath | Iterable[FilePath] = (),
    timeout_seconds: float = SECONDS,
    progress: Callable[[str], None] | None = None,
    expect: str = "allowlist",
    requirements: FilePath | None = None,
    jobs: int | None = None,
    out: FilePath = "out",
) -> Report:
    """Put a tool through the catalogue, in a lab of its own. See docs/reviewing.md.

    `target` is "hardened", "first-draft", "FILE.py:FUNCTION" or "FILE.toml". Nothing is written:
    `out` is only the folder under which each attack's repeat command would put its report.
    """
    require_number("timeout_seconds", timeout_seconds, 1, 600, whole=False)
    files = [attacks] if isinstance(attacks, str | os.PathLike) else list(attacks)
    target, only, allow = str(target), names("only", only), names("allow", allow)
    chosen, tool = catalogue(only, files, expect), parse_target(target, image, requirements, expect)
    ours, at_once = target in _OURS, getattr(tool, "jobs", JOBS) if jobs is None else jobs
    require_number("jobs", at_once, 1, 32, whole=True)

    def new_lab() -> Lab:
        return Lab(
            allow or ["approved.test"],
            image=image if image and ours else BROWSER_IMAGE,
            public=expect == "public" or not ours,
            # A tool may want these for a server of its own.
            ports=[port for port in (8080, 8443) if f":{port}" in repr(chosen)],
        )

    lines = queue.SimpleQueue[str | None]()
    with new_lab() as lab:
        reviewer = Reviewer(lab, timeout_seconds, lines.put, at_once, expect, new_lab)
        report = _follow(reviewer.run(target, tool, chosen), lines, progress)
    settings = {
        "target": target if ours else _absolute(target),
        "expect": expect,
        "only": only,
        "allow": lab.hosts if allow else [],
        "attacks": [_absolute(file) for file in files],
        "image": image,
        "requirements": _absolute(requirements) if requirements else None,
        "timeout": timeout_seconds,
        "jobs": at_once,
    }
    for attack in report.attacks:
        attack["repeat"] = repeat_command(settings, attack["id"], out)
    not_run = [a.id for a in catalogue((), files, expect) if a.id not in report.verdicts]
    return dataclasses.replace(report, not_run=not_run, settings=settings)


def names(what: str, given: str | Iterable[str]) -> list[str]:
    """A list, or one text. Either may hold several names with commas between."""
    texts = strings(what, ([given] if given else []) if isinstance(given, str) else given)
    return [name.strip() for text in texts for name in text.strip(", ").split(",")]


def parse_target(
    text: str, image: str | None, requirements: FilePath | None = None, expect: str = "allowlist"
) -> Target:
    path, _, function = text.rpartition(":")
    if text in _OURS:
        if requirements:
            raise ConfigError(f"{text} has its packages already. Leave out --requirements.")
        return HardenedTarget(**_HARDENED[expect]) if text == "hardened" else FirstDraftTarget()
    if text.lower().endswith(".toml"):
        tool = outside.from_toml(Path(text).expanduser(), image, requirements)
    elif path.endswith(".py") and function.isidentifier():
        tool = outside.from_function(Path(path).expanduser(), function, image, requirements)
    else:
        raise ConfigError(
            f"The target {text!r:.100} is none of: "
            "hardened, first-draft, FILE.py:FUNCTION, FILE.toml."
        )
    if expect == "requests":
        tool.environment.setdefault("ALLOWED_REQUESTS", "{allowed_requests}")
    return tool


def repeat_command(settings: Json, attack: str, out: FilePath) -> str:
    """One attack again, from any folder and with nothing on the path."""
    words = [sys.executable, "-P", "-m", "harness", "review"]
    if PACKAGE.parent in [Path(p).absolute() for p in os.getenv("PYTHONPATH", "").split(":") if p]:
        words = ["env", f"PYTHONPATH={PACKAGE.parent}", *words]
    again = settings | {"only": attack, "out": _absolute(Path(out, "again", attack))}
    usual = {"expect": "allowlist", "timeout": SECONDS, "jobs": JOBS}
    for flag, value in again.items():
        if value and value != usual.get(flag):
            for one in value if isinstance(value, list) else [value]:
                words += [f"--{flag}", str(one)]
    return shlex.join(words)


def _absolute(path: FilePath) -> str:
    return str(Path(path).expanduser().absolute())


def _follow(
    work: Coroutine[Any, Any, Report],
    lines: "queue.SimpleQueue[str | None]",
    progress: Callable[[str], None] | None,
) -> Report:
    """Tell of progress on the caller's thread: a notebook shows only what that one prints."""
    running = loop.submit(work)
    running.add_done_callback(lambda done: lines.put(None))
    try:
        for line in iter(lines.get, None):
            if progress:
                progress(line)
        return running.result()
    finally:
        running.cancel()
