"""Bringing the mouse to an element as a person would, or finding out why that cannot be done."""

import asyncio
import contextlib
import itertools
from collections.abc import Awaitable, Callable

from harness.guest import clock
from harness.guest.browser.devtools import Failed
from harness.guest.task.elements import Button, Element, Problem, TaskTab
from harness.tunnel.frames import Json

PATIENCE = 4  # Seconds for an element to be shown, enabled or uncovered.
WIDTH, HEIGHT = 1280, 800
Point = tuple[float, float]
Box = tuple[float, float, float, float]
# Where in a box to try, as fractions of it.
_PLACES = [(0.5, 0.5), (0.1, 0.5), (0.9, 0.5), (0.02, 0.5), (0.5, 0.1), (0.5, 0.9)]


async def until_actionable(attempt: Callable[[int], Awaitable[Json]]) -> Json:
    """Try until the answer has no `cause`. Raises Problem."""
    ends = clock.now() + PATIENCE
    for number in itertools.count():
        if not (answer := await attempt(number)).get("cause"):
            break
        if answer.get("final") or answer["cause"] == "stale_ref" or clock.now() > ends:
            raise Problem(answer["cause"], cover=answer.get("cover"), chosen=answer.get("chosen"))
        await asyncio.sleep(min(0.03 * number, 0.25))
    return answer


async def call_when_uncovered(element: Element, op: str, **options: object) -> Json:
    """For an op that needs no mouse. Its own frame cannot see what lies over that frame."""

    async def attempt(_: int) -> Json:
        frames, frame = element.tab.frames, element.frame
        while frame.parent in frames.all:
            owner = Element(element.tab, frames.all[frame.parent], await frames.owner(frame))
            if answer := await owner.call("inReach"):
                return answer
            frame = owner.frame
        return await element.call(op, **options)

    return await until_actionable(attempt)


async def boxes(element: Element) -> list[Box]:
    """The parts of an element that are in the window, once it has been scrolled to."""
    found = []
    with contextlib.suppress(Failed):  # It is not laid out.
        which = {"objectId": element.handle}
        await element.tab.session.send("DOM.scrollIntoViewIfNeeded", which)
        for quad in (await element.tab.session.send("DOM.getContentQuads", which))["quads"]:
            xs, ys = quad[::2], quad[1::2]
            box = max(min(xs), 0), max(min(ys), 0), min(max(xs), WIDTH), min(max(ys), HEIGHT)
            found += [box] if box[2] - box[0] >= 1 and box[3] - box[1] >= 1 else []
    return found[:4]


def within(box: Box, x: float = 0.5, y: float = 0.5) -> Point:
    return int(box[0] + (box[2] - box[0]) * x), int(box[1] + (box[3] - box[1]) * y)


async def move_to(element: Element, *, enabled: bool = True) -> Point:
    """Move the mouse to a place where a click is one on this element and on no other."""
    covered: Json = {}

    async def attempt(number: int) -> Json:
        cause = (await element.call("state"))["cause"]
        if cause and (enabled or cause != "disabled"):
            return {"cause": cause, "final": cause == "in_menu"}
        surface = await element.find("surface", attempt=number) or element
        before = await boxes(surface)
        await asyncio.sleep(0.02)
        if (now := await boxes(surface)) != before and number < 8:  # It is sliding into place.
            return {"cause": "moving"}
        best: tuple[str, Point] | None = None
        for point in (within(box, *place) for place in _PLACES for box in now):
            quality = await _hit_quality(element, point, covered)
            if quality == "good" or (quality and not best):
                best = quality, point
            if quality == "good":
                break
        if best:
            await element.tab.page.mouse.move(*best[1])
            if await _hit_quality(element, best[1], covered):  # The mouse may bring up something.
                return {"point": best[1]}
        return covered or {"cause": "hidden"}

    point: Point = (await until_actionable(attempt))["point"]
    return point


async def _hit_quality(element: Element, point: Point, why_not: Json) -> str:
    try:
        hit = await element.tab.element_at(*point)
        frames, inner = element.tab.frames, hit
        while inner.frame is not element.frame and inner.frame.parent in frames.all:
            inner = Element(
                hit.tab, frames.all[inner.frame.parent], await frames.owner(inner.frame)
            )
        same = inner.frame is element.frame
        verdict = await element.call("reaches", inner) if same else {"cause": "covered"}
        if "cause" in verdict and why_not.get("cause") != "covered":
            why_not |= verdict
            if verdict["cause"] == "covered":
                why_not["cover"] = await (inner if same else hit).call("describe")
        return str(verdict.get("reach", ""))
    except Failed:
        return ""


async def click(tab: TaskTab, button: Button = "left", count: int = 1) -> None:
    """Where the mouse is. In two steps, so that a click which is cancelled halfway stays undone."""
    tab.button_down = button
    await tab.page.mouse.down(button=button, click_count=count)
    tab.button_down = None
    await tab.page.mouse.up(button=button, click_count=count)


async def click_field(element: Element, x: float, y: float) -> None:
    """Before typing, since suggestions may open on a press. The place is in the field's frame."""
    tab = element.tab
    if element.frame is not tab.frames.top:
        found = await boxes(element)
        if not found or await _hit_quality(element, within(found[0], 0.3), {}) != "good":
            return
        x, y = within(found[0], 0.3)
    # Playwright would move the mouse there first, which waits for a frame to be drawn.
    where = {"x": x, "y": y, "button": "left", "clickCount": 1}
    await asyncio.gather(
        tab.session.send("Input.dispatchMouseEvent", {"type": "mousePressed", **where}),
        tab.session.send("Input.dispatchMouseEvent", {"type": "mouseReleased", **where}),
    )


async def drag(source: Element, target: Element) -> None:
    if (cause := (await target.call("state"))["cause"]) or not await boxes(target):
        raise Problem(cause if cause == "stale_ref" else "no_place")
    x, y = await move_to(source)
    beside = [target] if target.frame is source.frame else []
    neighbours = (await source.call("dragging", *beside))["neighbours"]
    mouse = source.tab.page.mouse
    source.tab.button_down = "left"
    await mouse.down()
    await mouse.move(x + 6, y + 6, steps=3)  # A library waits for a few pixels of movement.
    await asyncio.sleep(0.05)
    if found := await boxes(target):
        to_x, to_y = within(found[0])
        if neighbours:  # In a list, an item takes another's place once it is past its middle.
            across = abs(to_x - x) > abs(to_y - y)
            past = 0.8 if (to_x > x if across else to_y > y) else 0.2
            to_x, to_y = within(found[0], *((past, 0.5) if across else (0.5, past)))
        await mouse.move(to_x, to_y - 1, steps=8)
        await asyncio.sleep(0.1)
        await mouse.move(to_x, to_y)
    else:
        await mouse.move(x, y)
    source.tab.button_down = None
    await mouse.up()
    if not found:
        raise Problem("no_place")


async def scroll(element: Element, towards: str) -> None:
    sideways, sign = towards in ("left", "right"), -1 if towards in ("left", "up") else 1
    scroller = await element.find("scroller", sideways=sideways) or element
    try:  # Going to a row that is out of view would itself scroll the list.
        await move_to(scroller, enabled=False)
    except Problem:
        await move_to(element, enabled=False)
    size = await scroller.call("scrolling")
    step = sign * 0.9 * size["width" if sideways else "height"]
    await element.tab.page.mouse.wheel(*((step, 0) if sideways else (0, step)))
    await asyncio.sleep(0.2)
