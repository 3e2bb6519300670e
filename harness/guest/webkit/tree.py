"""The page as a tree of the roles and names that WebKit computes."""

import json
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Literal

from harness.guest.webkit.webdriver import Session, WebDriverError

Unread = Literal["busy", "frame"]  # Why a part of the page is missing.
MAX_NODES = 5000
_SCRIPT = Path(__file__).with_name("nodes.js").read_text()
_NO_ROLE = ("", "generic", "none", "presentation")


class Tree:
    def __init__(self, session: Session) -> None:
        self._session, self.overflow = session, False
        self.unread: list[Unread] = []

    async def read(self, limit: int) -> str:
        """Each node costs two requests, so it stops once it has `limit` characters."""
        text = ""
        async for line in self._lines(0):
            text += line + "\n"
            if len(text) > limit:
                self.overflow = True
                break
        return text.rstrip()

    async def _lines(self, indent: int) -> AsyncIterator[str]:
        nodes = await self._session.script(_SCRIPT, MAX_NODES)
        if len(nodes) > MAX_NODES:
            self.overflow = True
        # The depth and name of each ancestor that was listed.
        ancestors: list[tuple[int, str]] = []
        for depth, element, words, frame in nodes:
            ancestors = [ancestor for ancestor in ancestors if ancestor[0] < depth]
            start, words = "  " * (indent + len(ancestors)) + "- ", " ".join(words.split())
            if element is None:
                if not (ancestors and words in ancestors[-1][1]):
                    yield f"{start}text: {words}"
                continue
            path = "/element/" + next(iter(element.values()))
            try:
                role = "iframe" if frame else await self._session.send(path + "/computedrole")
                if role in _NO_ROLE:
                    continue
                name = " ".join((await self._session.send(path + "/computedlabel")).split())
            except WebDriverError:  # The element has left the page.
                self.unread.append("busy")
                continue
            ancestors.append((depth, name))
            quoted = json.dumps(name, ensure_ascii=False) if name else ""
            yield start + " ".join(filter(None, [role, quoted, words]))
            if frame:
                async for line in self._frame_lines(element, indent + len(ancestors)):
                    yield line

    async def _frame_lines(self, element: object, indent: int) -> AsyncIterator[str]:
        try:
            await self._session.send("/frame", {"id": element})
        except WebDriverError:
            self.unread.append("frame")
            return
        try:
            async for line in self._lines(indent):
                yield line
        except WebDriverError:
            self.unread.append("frame")
        await self._session.send("/frame/parent", {})
