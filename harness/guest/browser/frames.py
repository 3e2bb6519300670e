"""A page's frames, and running our scripts in an isolated world of each, out of its reach."""

import asyncio
import contextlib
import functools
import json
import os
import sys
from dataclasses import dataclass

from harness.guest.browser.devtools import DevTools, Failed
from harness.tunnel.frames import Json

MAX_FRAMES = 50
MAX_TEXT = 2_000_000
EXTRACTOR = "/opt/lab/readability/Readability.js"
_HERE = os.path.dirname(__file__)
_FOR_MAIN = {"article.js", "furniture.js", "main.js"}
_WORLD = "harness"
_CHANNEL = json.dumps(os.urandom(8).hex())  # The event by which pulse.js speaks to clock.js.


def _script(name: str) -> str:
    with open(os.path.join(_HERE, name), encoding="utf-8") as source:
        return source.read().replace("CHANNEL", _CHANNEL)


@functools.cache
def _reader(main: bool) -> str:
    """The files of reader/ in one scope, behind what `Frames.read` calls."""
    names = sorted(set(os.listdir(f"{_HERE}/reader")) - (set() if main else _FOR_MAIN))
    source = "\n".join(_script(f"reader/{name}") for name in names)
    return _script("extract.js").replace("READER;", (_script(EXTRACTOR) if main else "") + source)


_PULSE = _script("pulse.js")
_INSTALLED = "(...given) => typeof extract === 'function' ? extract(...given) : {}"
_WAKE = "(_, owner) => ({ busy: owner.loading === 'lazy' && !!(owner.loading = 'eager') })"


class Broken(Failed):
    """A script of ours raised, so trying again will not help."""


@dataclass
class Frame:
    id: str
    parent: str | None
    url: str = ""
    failed: bool = False  # It shows Chromium's error page.
    woken: bool = False
    world: int | None = None


class Frames:
    def __init__(self, session: DevTools) -> None:
        self._session = session
        self.all: dict[str, Frame] = {}
        self.changes = 0
        session.on(
            "Page.frameAttached", lambda e: self._put(Frame(e["frameId"], e["parentFrameId"]))
        )
        session.on("Page.frameDetached", lambda e: self.all.pop(e["frameId"], None))

    async def start(self, skips: bool) -> None:
        def install(source: str, **where: str) -> Json:
            return {"source": source, "runImmediately": True, **where}

        send, add = self._session.send, "Page.addScriptToEvaluateOnNewDocument"
        _, tree, *_ = await asyncio.gather(
            send("Page.enable"),
            send("Page.getFrameTree"),
            send(add, install(f"({_script('clock.js')})({json.dumps(skips)})")),
            send(
                add,
                install(
                    f"{_script('watch.js')}\nglobalThis.extract = {_reader(False)}",
                    worldName=_WORLD,
                ),
            ),
        )
        trees = [tree["frameTree"]]
        for branch in trees:
            if branch["frame"]["id"] not in self.all:
                self.navigated(branch["frame"])
            trees += branch.get("childFrames", [])

    @property
    def top(self) -> Frame:
        return next(iter(self.all.values()))

    def navigated(self, frame: Json) -> None:
        if "parentId" not in frame:
            self.all.clear()
        self._put(
            Frame(frame["id"], frame.get("parentId"), frame["url"], "unreachableUrl" in frame)
        )

    async def pulses(self, options: Json) -> list[Json]:
        """What pulse.js says of the top frame, and then of the others."""
        top, *inner = self._readable()
        asked = (self._inner_pulse(frame, options | {"refresh": None}) for frame in inner)
        return await asyncio.gather(self._call(top, _PULSE, options), *asked)

    async def read(self, options: Json, frame: Frame | None = None) -> Json:
        """A frame's parts, with those of the frames inside it put in their places."""
        frame, readable = frame or self.top, self._readable()
        children, owners = [], []
        for child in (child for child in readable if child.parent == frame.id):
            with contextlib.suppress(Failed):
                owners.append(await self._owner(child))
                children.append(child)
        wanted = {"limit": 2 * MAX_TEXT, "frames": len(owners), **options}
        closed, seen = await asyncio.gather(
            self._closed_roots(frame), self._extract(frame, wanted, *owners)
        )
        if closed:
            seen = await self._extract(frame, wanted, *owners, *closed)
        seen["unread"] += ["closed"] if closed is None else []
        seen["overflow"] |= sum(not f.failed for f in self.all.values()) > len(readable)
        parts = []
        for part in seen["parts"]:
            if isinstance(part, str) or "frame" not in part:
                parts.append(part)
                continue
            try:
                inner = await asyncio.wait_for(
                    self.read(options | {"main": False, "inner": True}, children[part["frame"]]), 2
                )
            except (Failed, TimeoutError):
                seen["unread"].append("frame")
                continue
            parts += [{"line": True}, *inner["parts"]] if inner["parts"] else []
            seen["overflow"] |= inner["overflow"]
            seen["unread"] += inner["unread"]
        return seen | {"parts": parts}

    async def evaluate(self, function: str) -> Json:
        return await self._call(self.top, function, {})

    def _put(self, frame: Frame) -> None:
        self.all[frame.id] = frame
        self.changes += 1

    def _readable(self) -> list[Frame]:
        top, *inner = self.all.values()
        return [top, *[frame for frame in inner if not frame.failed][:MAX_FRAMES]]

    async def _inner_pulse(self, frame: Frame, options: Json) -> Json:
        try:
            async with asyncio.timeout(2):
                if not (frame.url or frame.woken):  # It may be waiting to be scrolled to.
                    frame.woken = True
                    return await self._call(
                        self.all[str(frame.parent)], _WAKE, {}, await self._owner(frame)
                    )
                return await self._call(frame, _PULSE, options)
        except (Failed, TimeoutError, KeyError):
            return {"busy": self.all.get(frame.id) is not frame}

    async def _extract(self, frame: Frame, wanted: Json, *objects: str) -> Json:
        """Sending the reader costs more than a short page does, so most frames have it already."""
        main = wanted.get("main", False)
        seen = {} if main else await self._call(frame, _INSTALLED, wanted, *objects)
        return seen or await self._call(frame, _reader(main), wanted, *objects)

    async def _closed_roots(self, frame: Frame) -> list[str] | None:
        """No script can see these, and DevTools can. None if there are some that it cannot give."""
        send, world = self._session.send, await self._world(frame)
        document = await send("Runtime.evaluate", {"expression": "document", "contextId": world})
        whole = {"objectId": document["result"]["objectId"], "includeShadowDOM": True}
        if (
            '<template shadowrootmode="closed"'
            not in (await send("DOM.getOuterHTML", whole))["outerHTML"]
        ):
            return []
        try:
            await send("DOM.enable")
            nodes = (await send("DOM.getFlattenedDocument", {"depth": -1, "pierce": True}))["nodes"]
            await send("DOM.disable")
        except Failed:
            return None
        roots = [
            r
            for node in nodes
            for r in node.get("shadowRoots", [])
            if r["shadowRootType"] == "closed"
        ]
        asked = (
            {"backendNodeId": root["backendNodeId"], "executionContextId": world} for root in roots
        )
        # Those of another origin's frame fail here, and are found in that frame's turn.
        found = await asyncio.gather(
            *(send("DOM.resolveNode", one) for one in asked), return_exceptions=True
        )
        return [
            one["object"]["objectId"]
            for one in found
            if isinstance(one, dict) and "objectId" in one["object"]
        ]

    async def _world(self, frame: Frame) -> int:
        if frame.world is None:
            made = await self._session.send(
                "Page.createIsolatedWorld", {"frameId": frame.id, "worldName": _WORLD}
            )
            frame.world = made["executionContextId"]
        return frame.world

    async def _owner(self, frame: Frame) -> str:
        """The element that holds a frame, as an object in its parent's isolated world."""
        node = await self._session.send("DOM.getFrameOwner", {"frameId": frame.id})
        if frame.parent not in self.all:
            raise Failed("its parent has gone")
        where = {"executionContextId": await self._world(self.all[frame.parent])}
        found = await self._session.send(
            "DOM.resolveNode", {"backendNodeId": node["backendNodeId"], **where}
        )
        return str(found["object"]["objectId"])

    async def _call(self, frame: Frame, function: str, options: Json, *objects: str) -> Json:
        call = {
            "functionDeclaration": function,
            "arguments": [{"value": options}, *({"objectId": one} for one in objects)],
            "executionContextId": await self._world(frame),
            "returnByValue": True,
            "awaitPromise": True,
        }
        try:
            answer = await self._session.send("Runtime.callFunctionOn", call)
        except Failed:
            frame.world = None
            raise
        # A new renderer numbers its worlds afresh, so an old number may have meant another.
        if self.all.get(frame.id) is not frame:
            raise Failed("it has navigated")
        if "exceptionDetails" in answer:
            print(answer["exceptionDetails"], file=sys.stderr)
            raise Broken
        return dict(answer["result"]["value"])
