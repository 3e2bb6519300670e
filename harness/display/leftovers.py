"""Cleaning up at the end of a chapter."""

import asyncio
import sys
from collections.abc import Callable
from typing import Protocol, runtime_checkable

from harness import loop
from harness.sandbox.link import Link


@runtime_checkable
class Closeable(Protocol):
    def close(self) -> object: ...


def clean_up(*things: Closeable | Callable[[], object], unless_reading: bool = False) -> None:
    """Close or call each of `things`, then end every lab, task and preview of this kernel's.

    A cell that is run twice starts two, and a widget or a traceback may keep the first alive.
    With `unless_reading`, nothing is ended if a person is at the notebook: it ends with the kernel.
    """
    if unless_reading and _someone_is_reading():
        return

    async def close_links() -> None:
        await asyncio.shield(asyncio.gather(*(link.close() for link in list(Link.instances))))

    try:
        for thing in things:
            if isinstance(thing, Closeable):
                thing.close()
            else:
                thing()
    finally:
        loop.run(close_links())


def _someone_is_reading() -> bool:
    """JupyterLab tells the kernel that `input()` would be answered. papermill and nbval do not."""
    if "ipykernel.kernelbase" not in sys.modules:
        return False
    kernel = sys.modules["ipykernel.kernelbase"].Kernel
    if not kernel.initialized():
        return False
    request = kernel.instance().get_parent()
    return bool(request.get("content", {}).get("allow_stdin"))
