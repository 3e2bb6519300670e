"""A task's tab, its tree, and the elements that refs stand for. The scripts are in page/."""

import asyncio
import contextlib
import functools
import itertools
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Self

from playwright.async_api import Error, Page

from harness.guest.browser.devtools import DevTools, Failed
from harness.guest.browser.frames import Frame, script, sight
from harness.guest.browser.tab import Tab
from harness.guest.browser.writes import Writes
from harness.tunnel.frames import Json

Button = Literal["left", "right"]
DrawnText = tuple[str, int, int, int, int]  # A text, and its left, top, right and bottom.

MAX_NODES = 400_000  # A table of 10,000 rows and 15 columns has about 300,000.
MAX_TREE = 6_000_000
_HERE = os.path.dirname(__file__)
_FETCHED = """() => ({ urls: performance.getEntriesByType("resource")
  .filter((entry) => /^(fetch|xmlhttprequest|script|iframe|frame)$/.test(entry.initiatorType))
  .map((entry) => entry.name) })"""
_CALL = "(o, ...all) => globalThis.ops ? ops[o.op](o, ...all) : { missing: true }"


@functools.cache
def _installer() -> str:
    names = [f"{_HERE}/page/{name}" for name in sorted(os.listdir(f"{_HERE}/page"))]
    judging = sight("reader/unread.js", "reader/generated.js")
    source = "\n".join([script("reader/dom.js"), judging, *map(script, names)])
    return (
        f"() => {{ 'use strict'; const ops = (globalThis.ops ??= {{}});\n{source}\nreturn {{}} }}"
    )


class Problem(Exception):
    """Why an action was not done: a name that the host knows, and what else it may tell.

    List a new name in browser/failures.py, or in browser/task/events.py if it is about an element.
    """

    def __init__(self, name: str, **details: object) -> None:
        self.name, self.details = name, details


class TaskTab(Tab):
    def __init__(
        self,
        page: Page,
        session: DevTools,
        number: Callable[[], int],
        passwords: set[str],
        writes: Writes,
        failed_urls: Callable[[], Awaitable[set[str]]],
    ) -> None:
        """`number` gives each document its own, so that a ref also names its document."""
        super().__init__(session, writes, most_nodes=MAX_NODES)
        self.page, self._number, self._passwords = page, number, passwords
        self._failed_urls = failed_urls
        self._prefixes: dict[str, Frame] = {}
        self._inner = itertools.count(1)
        self.touched: list[Frame] = []  # Where the present action may have something to tell.
        self.notices: list[list[str]] = []
        self.may_submit = False
        self.keys_down: list[str] = []
        self.button_down: Button | None = None

    async def start(self, language: str) -> Self:
        listening = {"source": script(f"{_HERE}/listening.js"), "runImmediately": True}
        await asyncio.gather(
            self.session.send("Page.addScriptToEvaluateOnNewDocument", listening),
            super().start(language),
        )
        return self

    @property
    def frozen(self) -> bool:
        """A task's page lives on after it has been read, so only a loop of loads is stopped."""
        return super().frozen and self.traffic.navigations > 20

    async def read(self, options: Json) -> Json:
        await self.wipe()
        for frame in self.touched:
            with contextlib.suppress(Failed):
                if self.frames.all.get(frame.id) is frame:
                    told = await self.call(frame, "notices", {"may_submit": self.may_submit})
                    self.notices += told["notices"]
        self.touched = []
        if not options.get("tree"):
            return await super().read(options)
        self._prefixes = {p: f for p, f in self._prefixes.items() if self.frames.all.get(f.id) is f}
        seen = await self._tree(self.frames.top, {"keep_hidden": options.get("keep_hidden")})
        text = "\n".join(seen.pop("parts"))
        return seen | {
            "status": self.traffic.shown.status or seen["status"] or 200,
            "text": text[:MAX_TREE],
            "overflow": seen["overflow"] or len(text) > MAX_TREE,
            "headings": [],
        }

    async def load_and_read(
        self, url: str | None, timeout: float, wait: float, options: Json
    ) -> Json:
        """A tab that a page opened began to load before we listened, so ask the network log."""
        shown, top = self.traffic.shown, self.frames.top
        if url or shown.url or not top.url.startswith("http"):
            return await super().load_and_read(url, timeout, wait, options)

        async def watch_page() -> None:
            while top.url not in await self._failed_urls():
                await asyncio.sleep(0.1)
            shown.failure = "ERR_CONNECTION_CLOSED"

        watching = asyncio.create_task(watch_page())
        try:
            answer = await super().load_and_read(url, timeout, wait, options)
        finally:
            watching.cancel()
        if "failed" in answer and self.traffic.shown is shown:
            failed = await self._failed_urls()
            if top.url in failed:
                return {"failure": "ERR_CONNECTION_CLOSED"}
            answer["failed"] += failed.intersection((await self.frames.evaluate(_FETCHED))["urls"])
        return answer

    async def release_keys(self) -> None:
        while self.keys_down:
            with contextlib.suppress(Error):  # It was no key.
                await self.page.keyboard.up(self.keys_down.pop())

    async def release_input(self) -> None:
        """Let go of what a cancelled action left pressed, in a way that clicks nothing."""
        if {"Space", " "} & set(self.keys_down):  # A button acts as that key comes up.
            with contextlib.suppress(Failed):
                await self.frames.evaluate("() => (document.activeElement?.blur(), {})")
        await self.release_keys()
        if button := self.button_down:
            await self.page.mouse.move(-1, -1)
            self.button_down = None
            await self.page.mouse.up(button=button, click_count=0)

    async def drawn_texts(self, full_page: bool) -> set[DrawnText]:
        """The texts that a screenshot shows, in every frame, with their places in it."""
        found: set[DrawnText] = set()
        waiting: list[tuple[Frame, list[float] | None]] = [(self.frames.top, None)]
        for frame, corner in waiting:  # The list grows as it is read.
            children, owners = await self.frames.children(frame)
            closed = await self.frames.closed_roots(frame) or []
            wanted = {"corner": corner, "full_page": full_page, "frames": len(owners)}
            seen = await self.call(frame, "drawnTexts", wanted, *owners, *closed)
            found.update(map(tuple, seen["texts"]))
            waiting.extend(zip(children, seen["corners"], strict=True))
        return found

    async def wipe(self) -> None:
        """Empty any field that still holds a saved password, so that there is nothing to reveal."""
        for frame in self.frames.readable() if self._passwords else []:
            with contextlib.suppress(Failed, TimeoutError):
                values = (await asyncio.wait_for(self.call(frame, "values"), 2))["values"]
                if found := [v for v in values if any(word in v for word in self._passwords)]:
                    await self.call(frame, "wipe", {"values": found})

    async def call(self, frame: Frame, op: str, options: Json | None = None, *objects: str) -> Json:
        call = functools.partial(self.frames.call, frame, _CALL, {"op": op, **(options or {})})
        if (answer := await call(*objects)) != {"missing": True}:
            return answer
        await self.frames.call(frame, _installer(), {})
        return await call(*objects)

    async def find(self, frame: Frame, op: str, options: Json, *objects: str) -> "Element | None":
        """For an op that answers with an element."""
        await self._touch(frame)
        found = await self.frames.invoke(frame, _CALL, {"op": op, **options}, *objects)
        return Element(self, frame, found["objectId"]) if "objectId" in found else None

    async def element(self, ref: str) -> "Element":
        parts = re.fullmatch(r"(\d+(?:f\d+)?)e(\d{1,15})", ref, re.A)
        frame = parts and self._prefixes.get(parts[1])
        if parts and frame and self.frames.all.get(frame.id) is frame:
            with contextlib.suppress(Failed):
                if element := await self.find(frame, "element", {"number": int(parts[2])}):
                    return element
        raise Problem("stale_ref")

    async def element_at(self, x: float, y: float) -> "Element":
        """What a click there would land on, in whichever frame."""
        view = (await self.session.send("Page.getLayoutMetrics"))["cssLayoutViewport"]
        place = {"x": int(x + view["pageX"]), "y": int(y + view["pageY"])}
        hit = await self.session.send("DOM.getNodeForLocation", place)
        if (frame := self.frames.all.get(hit["frameId"])) is None:
            raise Failed("its frame has gone")
        return Element(self, frame, await self.frames.resolve(frame, hit["backendNodeId"]))

    def prefix(self, frame: Frame) -> str:
        known = next((prefix for prefix, one in self._prefixes.items() if one is frame), "")
        if not known:
            top = self.frames.top
            known = str(self._number()) if frame is top else self.prefix(top)
            known += "" if frame is top else f"f{next(self._inner)}"
            self._prefixes[known] = frame
        return known

    async def watch_every_frame(self) -> None:
        """For a key, which goes to whichever has the focus."""
        for frame in list(self._prefixes.values()):
            with contextlib.suppress(Failed):
                await self._touch(frame)

    async def _touch(self, frame: Frame) -> None:
        if not any(frame is touched for touched in self.touched):
            await self.call(frame, "begin")
            self.touched.append(frame)

    async def _tree(self, frame: Frame, options: Json) -> Json:
        """An inner frame is told `page_url`, which a reader takes relative links to start from."""
        children, owners = await self.frames.children(frame)
        wanted = {"prefix": self.prefix(frame), "frames": len(owners), "limit": MAX_TREE}
        wanted |= options
        closed = await self.frames.closed_roots(frame)
        seen = await self.call(frame, "tree", wanted, *owners, *closed or [])
        seen["unread"] += ["closed"] if closed is None else []
        seen["overflow"] |= self.frames.too_many
        parts, size = [], 0
        within = {"page_url": seen["url"]} | options
        for part in seen["parts"]:
            if isinstance(part, str):
                parts.append(part)
                continue
            try:
                seen["overflow"] |= size > MAX_TREE
                if size <= MAX_TREE:
                    inner = await asyncio.wait_for(
                        self._tree(children[part[0]], within | {"outer": part[2]}), 6
                    )
                    parts += [
                        part[1] + text.replace("\n", "\n" + part[1]) for text in inner["parts"]
                    ]
                    size += sum(map(len, inner["parts"]))
                    seen["overflow"] |= inner["overflow"]
                    seen["unread"] += inner["unread"]
                    seen["hidden"] += inner["hidden"]
            except (Failed, TimeoutError):
                seen["unread"].append("frame")
        return seen | {"parts": parts}


@dataclass
class Element:
    tab: TaskTab
    frame: Frame
    handle: str

    async def call(self, op: str, *others: "Element", **options: object) -> Json:
        options["prefix"] = self.tab.prefix(self.frame)
        handles = [other.handle for other in (self, *others)]
        return await self.tab.call(self.frame, op, options, *handles)

    async def find(self, op: str, **options: object) -> "Element | None":
        return await self.tab.find(self.frame, op, options, self.handle)
