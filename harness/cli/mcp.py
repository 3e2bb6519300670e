"""`harness mcp`."""

import argparse
import contextlib

from harness import loop
from harness.agent.mcp_server import serve
from harness.cli.mcp_entry import print_entry
from harness.cli.toolbox_options import open_toolbox
from harness.sandbox.provider import GRACE_SECONDS


def run(arguments: argparse.Namespace) -> int:
    if arguments.print_entry:
        print_entry(arguments)
        return 0
    try:
        with contextlib.ExitStack() as stack:
            # The SDK's read of standard input cannot be cancelled, so this thread does not make it.
            loop.run(serve(open_toolbox(arguments, stack)))
    except KeyboardInterrupt:
        loop.run(loop.settle(2 * GRACE_SECONDS))  # A cancelled call is removing its container.
        raise
    return 0
