"""Files inside a page: having its PDFs loaded, and naming those files that are not shown."""

import asyncio
import contextlib

from harness.guest.browser.devtools import Failed
from harness.guest.browser.frames import Frame, Frames, script
from harness.tunnel.frames import Json

MAX_NAMED = 10
MAX_URL = 2049  # The host names no address of this length.
_LOOK = script("embedded.js")


async def look(frames: Frames) -> Json:
    """`started` if a PDF has only now been asked for. `notes` are what a shown file lacks."""
    found = await asyncio.gather(*(_look_in(frames, frame) for frame in frames.readable()))
    return {
        "started": any(one.get("started") for one in found),
        "files": [url[:MAX_URL] for one in found for url in one.get("files", [])][:MAX_NAMED],
        "notes": [note[:20] for one in found for note in one.get("notes", [])][:MAX_NAMED],
    }


async def _look_in(frames: Frames, frame: Frame) -> Json:
    empty = [child for child in frames.all.values() if child.parent == frame.id and child.file]
    with contextlib.suppress(
        Failed, TimeoutError
    ):  # Reading this frame then fails too, and says so.
        async with asyncio.timeout(1):
            owners = [await frames.owner(child) for child in empty]
            return await frames.call(frame, _LOOK, {"urls": [one.file for one in empty]}, *owners)
    return {}
