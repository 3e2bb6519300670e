"""`harness mcp`."""

import argparse
import asyncio
import contextlib

from harness.agent.mcp_server import serve
from harness.cli.assemble import open_toolbox


def run(arguments: argparse.Namespace) -> int:
    with contextlib.ExitStack() as stack:
        asyncio.run(serve(open_toolbox(arguments, stack)))
    return 0
