"""The page as a tree of the roles and names that WebKit computes."""

import json
from collections.abc import AsyncIterator
from pathlib import Path

from harness.guest.webkit.webdriver import Failed, Session

MAX_NODES = 5000
_SCRIPT = Path(__file__).with_name("nodes.js").read_text()
_NO_ROLE = ("", "generic", "none", "presentation")


class Tree:
    def __init__(self, session: Session) -> None:
        self._session, self.overflow = session, False
        self.unread: list[str] = []

    async def read(self, limit: int) -> str:
        """Each node costs two questions, so it stops once it has `limit` characters."""
        text = ""
        async for line in self._lines(0):
            text += line + "\n"
            if len(text) > limit:
                self.overflow = True
                break
        return text.rstrip()

    async def _lines(self, indent: int) -> AsyncIterator[str]:
        nodes = await self._session.script(_SCRIPT, MAX_NODES)
        self.overflow |= len(nodes) > MAX_NODES
        above: list[tuple[int, str]] = []  # The depth and name of each ancestor that was listed.
        for depth, element, words, frame in nodes:
            above = [ancestor for ancestor in above if ancestor[0] < depth]
            start, words = "  " * (indent + len(above)) + "- ", " ".join(words.split())
            if element is None:
                if not (above and words in above[-1][1]):
                    yield f"{start}text: {words}"
                continue
            path = "/element/" + next(iter(element.values()))
            try:
                role = "iframe" if frame else await self._session.send(path + "/computedrole")
                if role in _NO_ROLE:
                    continue
                name = " ".join((await self._session.send(path + "/computedlabel")).split())
            except Failed:  # It has gone since.
                self.unread.append("busy")
                continue
            above.append((depth, name))
            quoted = name and json.dumps(name, ensure_ascii=False)
            yield start + " ".join(filter(None, [role, quoted, words]))
            if frame:
                async for line in self._framed(element, indent + len(above)):
                    yield line

    async def _framed(self, element: object, indent: int) -> AsyncIterator[str]:
        try:
            await self._session.send("/frame", {"id": element})
        except Failed:
            self.unread.append("frame")
            return
        try:
            async for line in self._lines(indent):
                yield line
        except Failed:
            self.unread.append("frame")
        await self._session.send("/frame/parent", {})
