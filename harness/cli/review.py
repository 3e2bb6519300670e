"""`harness review`."""

import argparse
import dataclasses
import itertools
import os
import re
from collections.abc import Callable
from pathlib import Path

from harness.errors import ConfigError, SandboxError
from harness.files import write_whole
from harness.install.system import say
from harness.lab import Report, review
from harness.resources import NOTEBOOKS
from harness.review.api import names
from harness.review.catalogue import catalogue
from harness.review.formats import notebook as notebooks
from harness.review.formats.html import report_html
from harness.review.formats.sarif import sarif
from harness.review.formats.summary import is_untouched, summary_markdown, summary_text
from harness.text import printable

_YOURS = "your own, or has been edited"
# How each file begins, if a review of any release wrote it.
_BEGINNINGS = {
    "review.json": r'\{\s*"version": 1,\s*"target": ',
    "junit.xml": r'.{0,99}<testsuite name="harness review ',
    "review.html": r".{0,150}default-src 'none'.{0,150}<title>(Partial r|R)eview of ",
    "review.sarif": r'.{0,250}"name": "harness review"',
}


def run(arguments: argparse.Namespace) -> int:
    if arguments.list:
        return _list(arguments)
    if not (arguments.target and arguments.out):
        raise ConfigError("Give --target TOOL and --out DIR, or --list to see the attacks.")
    baseline = Report.load(arguments.baseline) if arguments.baseline else None
    out = Path(arguments.out).expanduser()
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"Cannot make {out}: {error.strerror}. Choose another --out.") from None
    try:
        report = review(
            arguments.target,
            only=arguments.only,
            allow=arguments.allow,
            image=arguments.image,
            attacks=arguments.attacks,
            timeout_seconds=arguments.timeout,
            progress=say,
            expect=arguments.expect,
            requirements=arguments.requirements,
            jobs=arguments.jobs,
            out=out,
        )
    except (ConfigError, SandboxError):
        if (out / "review.json").exists():
            say(printable(f"Nothing was written. The reports in {out} are of an earlier review."))
        raise
    stored = Path(arguments.baseline).expanduser().absolute() if arguments.baseline else None
    settings = (report.settings or {}) | {"baseline": stored and str(stored)}
    report = dataclasses.replace(report, settings=settings)
    if baseline is not None:
        report = report.against(baseline)
    page = save(report, out, stored)
    print(f"{summary_text(report)}\nOpen {printable(str(page))}")
    return report.exit_code


def save(report: Report, out: Path, baseline: Path | None) -> Path:
    """Write the folder, and return the page to open. The baseline stays, as does another's file."""

    def is_baseline(path: Path) -> bool:
        return bool(baseline and path.is_file() and path.samefile(baseline))

    def place(name: str) -> Path:
        def replaceable(path: Path) -> bool:
            ours = re.match(_BEGINNINGS[name], path.read_text(errors="replace"), re.S)
            return bool(ours) and not is_baseline(path)

        usual = out / name
        return _free(usual, "the baseline" if is_baseline(usual) else _YOURS, replaceable)

    report.save(results := place("review.json"))
    write_whole(place("junit.xml"), report.junit())
    write_whole(page := place("review.html"), report_html(report))
    write_whole(place("review.sarif"), sarif(report))
    summary = _free(
        out / "summary.md", _YOURS, lambda path: is_untouched(path.read_text("utf-8", "replace"))
    )
    write_whole(summary, summary_markdown(report, page.name))
    copy = _free(out / "review.ipynb", _YOURS, notebooks.is_untouched)
    # So that the copy shows this review's settings, after the notebook's own example.
    shown = ("target", "only", "expect", "allow", "requirements", "image")
    parameters = {name: value for name, value in (report.settings or {}).items() if name in shown}
    parameters["results"] = results.name
    notebooks.execute(NOTEBOOKS / "review.ipynb", copy, parameters, without="live")
    return page


def _free(usual: Path, what: str, replaceable: Callable[[Path], bool]) -> Path:
    """`usual`, or else the first of NAME.new.EXT, NAME.new2.EXT... that may be written."""
    path = usual
    for number in itertools.count(1):
        if not path.is_file() or (os.access(path, os.R_OK) and replaceable(path)):
            break
        path = usual.with_suffix(f".new{number if number > 1 else ''}{usual.suffix}")
    if path != usual:
        say(printable(f"Kept {usual}, which is {what}. This review's is {path}."))
    return path


def _list(arguments: argparse.Namespace) -> int:
    attacks = catalogue(names("only", arguments.only), arguments.attacks, arguments.expect)
    width = max(len(attack.id) for attack in attacks)
    for a in attacks:
        note = "" if a.tests(arguments.expect) else "(not applicable) "
        rating = f"{a.family:11} {a.severity:8} {a.cwe:7}"
        print(printable(f"{a.id:{width}} {rating} {note}{' '.join(a.explanation.split())}"))
    return 0
