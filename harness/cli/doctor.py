"""`harness doctor`."""

import argparse
import json
from collections.abc import Iterator

from harness.browser import Browser
from harness.cli import exit_status
from harness.errors import SandboxError
from harness.install.doctor import Finding, examine
from harness.resources import BROWSER_IMAGE, PLAYWRIGHT_VERSION
from harness.sandbox.sandbox import Sandbox
from harness.text import printable

_LAUNCH = """
import json
from importlib.metadata import version
from playwright.sync_api import sync_playwright
with sync_playwright() as p:
    print(json.dumps([version("playwright"), p.chromium.launch().version]))
"""


def findings(image: str = BROWSER_IMAGE) -> Iterator[Finding]:
    return examine(image, _check_browser)


def _check_browser(image: str) -> str:
    result = Sandbox.container(image=image).execute(_LAUNCH)
    if result.exit_code != 0:
        errors = [line for line in result.stderr.splitlines() if "Error" in line]
        cause = errors[-1] if errors else result.status.value
        raise SandboxError(f"Chromium did not launch ({cause}). Run `harness setup --rebuild`.")
    playwright, chromium = json.loads(result.stdout)
    if playwright != PLAYWRIGHT_VERSION:
        raise SandboxError(
            f"The image has Playwright {playwright}, and this harness needs {PLAYWRIGHT_VERSION}. "
            "Run `harness setup --rebuild`."
        )
    with Browser(sandbox=Sandbox.container(image=image), warm=1):
        pass  # Warming a container also tries the way that a read starts Chromium.
    return f"Playwright {playwright} launches Chromium {chromium}"


def run(arguments: argparse.Namespace) -> int:
    status = exit_status.OK
    for finding in findings():
        print(printable(f"{'ok' if finding.ok else 'FAILED':7}{finding.check:14}{finding.detail}"))
        if not finding.ok:
            status = exit_status.NO_SANDBOX
    return status
