"""`harness doctor`."""

import argparse

from harness.sandbox.health import findings
from harness.text import printable


def run(arguments: argparse.Namespace) -> int:
    status = 0
    for found in findings():
        print(printable(f"{'ok' if found.ok else 'FAILED':7}{found.check:14}{found.detail}"))
        status = status if found.ok else 3
    return status
