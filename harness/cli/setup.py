"""`harness setup`."""

import argparse

from harness.resources import BROWSER_IMAGE
from harness.sandbox.setup import ensure_all
from harness.sandbox.system import say


def run(arguments: argparse.Namespace) -> int:
    ensure_all(fresh=arguments.rebuild)
    if not arguments.quiet:
        say(f"Ready: an engine answers, and has {BROWSER_IMAGE}.")
    return 0
