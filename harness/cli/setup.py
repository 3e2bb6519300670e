"""`harness setup`."""

import argparse

from harness.install import images
from harness.install.setup import ensure_all, ensure_gvisor, ensure_image
from harness.install.system import say
from harness.resources import BROWSER_IMAGE, NODE_IMAGE, WEBKIT_IMAGE


def run(arguments: argparse.Namespace) -> int:
    api = ensure_all(fresh=arguments.rebuild)
    if arguments.preview:
        ensure_image(api, "node", NODE_IMAGE, fresh=arguments.rebuild)
    if arguments.rebuild and images.labels(api, WEBKIT_IMAGE) is not None:
        ensure_image(api, "webkit", WEBKIT_IMAGE, fresh=True)  # For WebKit's security fixes.
    if arguments.gvisor:
        ensure_gvisor(api)
    if not arguments.quiet:
        say(f"Ready: an engine answers, and has {BROWSER_IMAGE}.")
    return 0
