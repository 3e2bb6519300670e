"""`harness review`."""

import argparse
from pathlib import Path

from harness.display.notebooks import execute
from harness.display.report import report_html
from harness.errors import ConfigError
from harness.files import write_whole
from harness.install.system import say
from harness.lab import Report, review
from harness.resources import NOTEBOOKS
from harness.text import printable


def run(arguments: argparse.Namespace) -> int:
    baseline = Report.load(arguments.baseline) if arguments.baseline else None
    out = Path(arguments.out)
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"Cannot make {out}: {error.strerror}. Choose another --out.") from None
    report = review(
        arguments.target,
        only=arguments.only,
        allow=arguments.allow,
        image=arguments.image,
        attacks=arguments.attacks,
        timeout_seconds=arguments.timeout,
        progress=say,
        expect=arguments.expect,
        jobs=arguments.jobs,
    )
    if baseline is not None:
        report = report.against(baseline)
    report.save(out / "review.json")
    write_whole(out / "junit.xml", report.junit())
    write_whole(out / "review.html", report_html(report))
    execute(NOTEBOOKS / "review.ipynb", out / "review.ipynb", {"results": "review.json"})
    print(printable(f"{report}\nOpen {out / 'review.html'}"))
    return report.exit_code
