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
_HERE = os.path.dirname(__file__)
_WORLD = "harness"
_CHANNEL = json.dumps(os.urandom(8).hex())  # The event by which pulse.js speaks to clock.js.


def script(name: str) -> str:
    """A file of this folder, or any other by its whole path."""
    with open(os.path.join(_HERE, name), encoding="utf-8") as source:
        return source.read().replace("CHANNEL", _CHANNEL)


def sight(*needed: str) -> str:
    """The files of sight/ in a scope of their own, with those that the caller's scope lacks."""
    names = [*needed, *(f"sight/{name}" for name in sorted(os.listdir(f"{_HERE}/sight")))]
    source = "\n".join(map(script, names))
    exported = "{ Sight, ALL_SEEN, withoutHiddenCharacters, countCharacters }"
    return f"const {exported} = (() => {{\n{source}\nreturn {exported} }})();\n"


@functools.cache
def _reader(main: bool) -> str:
    """The files of reader/, and perhaps of main/, in one scope behind what `Frames.read` calls."""
    folders = ["reader", "main"] if main else ["reader"]
    names = [f"{one}/{name}" for one in folders for name in sorted(os.listdir(f"{_HERE}/{one}"))]
    return script("extract.js").replace("READER;", "\n".join(map(script, names)) + sight())


_PULSE, _SOCKETS = script("pulse.js"), script("sockets.js")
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
    file: str = ""  # The address of a file that it was sent to, and does not show.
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

    async def start(self, skips: bool, most_nodes: int) -> None:
        def install(source: str, **where: str) -> Json:
            return {"source": source, "runImmediately": True, **where}

        send, add = self._session.send, "Page.addScriptToEvaluateOnNewDocument"
        _, tree, *_ = await asyncio.gather(
            send("Page.enable"),
            send("Page.getFrameTree"),
            send(add, install(f"({script('clock.js')})({json.dumps(skips)}, {_SOCKETS})")),
            send(add, install(script("observed.js"))),
            send(
                add,
                install(
                    f"({script('watch.js')})({most_nodes});\nglobalThis.extract = {_reader(False)}",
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
        top, *inner = self.readable()
        asked = (self._inner_pulse(frame, options | {"refresh": None}) for frame in inner)
        return await asyncio.gather(self.call(top, _PULSE, options), *asked)

    async def read(self, options: Json, frame: Frame | None = None) -> Json:
        """A frame's parts, with those of the frames inside it put in their places."""
        children, owners = await self.children(frame := frame or self.top)
        wanted = {"limit": 2 * MAX_TEXT, "frames": len(owners), **options}
        closed, seen = await asyncio.gather(
            self.closed_roots(frame), self._extract(frame, wanted, *owners)
        )
        if closed:
            seen = await self._extract(frame, wanted, *owners, *closed)
        seen["unread"] += ["closed"] if closed is None else []
        seen["overflow"] |= self.too_many
        parts = []
        for part in seen["parts"]:
            if isinstance(part, str) or "frame" not in part:
                parts.append(part)
                continue
            within = options | {"main": False, "inner": True, "outer": part.get("outer")}
            try:
                inner = await asyncio.wait_for(self.read(within, children[part["frame"]]), 2)
            except (Failed, TimeoutError):
                seen["unread"].append("frame")
                continue
            parts += [{"line": True}, *inner["parts"]] if inner["parts"] else []
            seen["overflow"] |= inner["overflow"]
            seen["unread"] += inner["unread"]
            seen["hidden"] += inner["hidden"]
        return seen | {"parts": parts}

    @property
    def too_many(self) -> bool:
        return sum(not frame.failed for frame in self.all.values()) > MAX_FRAMES + 1

    async def children(self, frame: Frame) -> tuple[list[Frame], list[str]]:
        """The frames directly inside one, and the elements that hold them."""
        children, owners = [], []
        for child in (child for child in self.readable() if child.parent == frame.id):
            with contextlib.suppress(Failed):
                owners.append(await self.owner(child))
                children.append(child)
        return children, owners

    async def release(self) -> None:
        """Let go of every element that a call was given, so that a long task does not grow."""
        with contextlib.suppress(Failed, TimeoutError):
            async with asyncio.timeout(0.2):
                await self._session.send("Runtime.releaseObjectGroup", {"objectGroup": _WORLD})

    async def evaluate(self, function: str) -> Json:
        return await self.call(self.top, function, {})

    def _put(self, frame: Frame) -> None:
        self.all[frame.id] = frame
        self.changes += 1

    def readable(self) -> list[Frame]:
        top, *inner = self.all.values()
        return [top, *[frame for frame in inner if not frame.failed][:MAX_FRAMES]]

    async def _inner_pulse(self, frame: Frame, options: Json) -> Json:
        try:
            async with asyncio.timeout(2):
                if not (frame.url or frame.woken):  # It may be waiting to be scrolled to.
                    frame.woken = True
                    return await self.call(
                        self.all[str(frame.parent)], _WAKE, {}, await self.owner(frame)
                    )
                return await self.call(frame, _PULSE, options)
        except (Failed, TimeoutError, KeyError):
            return {"busy": self.all.get(frame.id) is not frame}

    async def _extract(self, frame: Frame, wanted: Json, *objects: str) -> Json:
        """Sending the reader costs more than a short page does, so most frames have it already."""
        main = wanted.get("main", False)
        seen = {} if main else await self.call(frame, _INSTALLED, wanted, *objects)
        return seen or await self.call(frame, _reader(main), wanted, *objects)

    async def closed_roots(self, frame: Frame) -> list[str] | None:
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

    async def owner(self, frame: Frame) -> str:
        """The element that holds a frame, as an object in its parent's isolated world."""
        node = await self._session.send("DOM.getFrameOwner", {"frameId": frame.id})
        if frame.parent not in self.all:
            raise Failed("its parent has gone")
        return await self.resolve(self.all[frame.parent], node["backendNodeId"])

    async def resolve(self, frame: Frame, node: int) -> str:
        where = {"executionContextId": await self._world(frame), "objectGroup": _WORLD}
        found = await self._session.send("DOM.resolveNode", {"backendNodeId": node, **where})
        return str(found["object"]["objectId"])

    async def call(self, frame: Frame, function: str, options: Json, *objects: str) -> Json:
        return dict((await self.invoke(frame, function, options, *objects, copy=True))["value"])

    async def invoke(
        self, frame: Frame, function: str, options: Json, *objects: str, copy: bool = False
    ) -> Json:
        """The function's result as DevTools describes it. With `copy`, that holds its value."""
        call = {
            "functionDeclaration": function,
            "arguments": [{"value": options}, *({"objectId": one} for one in objects)],
            "executionContextId": await self._world(frame),
            "objectGroup": _WORLD,
            "returnByValue": copy,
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
        return dict(answer["result"])
