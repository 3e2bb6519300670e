"""The end of a chapter."""

import asyncio
import sys
from typing import Any

from harness import loop
from harness.sandbox.link import Link


def clean_up(*things: Any, unless_reading: bool = False) -> None:
    """Close or call each of `things`, then end every lab, task and preview of this kernel's.

    A cell that is run twice starts two, and a widget or a traceback may keep the first alive.
    With `unless_reading`, all is left for a person who is at the notebook, until its kernel ends.
    """
    if unless_reading and _someone_is_reading():
        return

    async def close() -> None:
        await asyncio.shield(asyncio.gather(*(link.close() for link in list(Link.every))))

    try:
        for thing in things:
            getattr(thing, "close", thing)()
    finally:
        loop.run(close())


def _someone_is_reading() -> bool:
    """JupyterLab tells the kernel that `input()` would be answered. papermill and nbval do not."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    request = shell.kernel.get_parent() if shell and hasattr(shell, "kernel") else {}
    return bool(request.get("content", {}).get("allow_stdin"))
