"""`harness review`."""

import argparse

from harness.errors import ConfigError
from harness.install.system import say
from harness.review.api import review
from harness.review.catalogue import catalogue, split_names
from harness.review.formats.text import catalogue_text, summary_text
from harness.text import printable


def run(arguments: argparse.Namespace) -> int:
    if arguments.list:
        only = split_names("only", arguments.only)
        attacks = catalogue(only, arguments.attacks, arguments.expect)
        print(catalogue_text(attacks, arguments.expect))
        return 0
    if not (arguments.target and arguments.out):
        raise ConfigError("Give --target TOOL and --out DIR, or --list to see the attacks.")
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
        repeat=arguments.repeat,
        baseline=arguments.baseline,
        out=arguments.out,
    )
    print(summary_text(report))
    print(printable(f"Open {report.files['review.html']}"))
    return report.exit_code
