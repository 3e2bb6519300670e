"""Setting a slider as a person would: an application takes its value when a drag or a key ends."""

import contextlib
import math

from harness.guest import clock
from harness.guest.task import mouse
from harness.guest.task.elements import Element, Problem

MAX_SECONDS = 8  # For the arrow keys, on a slider with many steps that cannot be dragged.


async def set_slider(element: Element, wanted: float, value: float, native: bool) -> bool:
    """Whether it is now at `wanted`. Raises Problem if it never left `value`."""
    if _same(value, wanted):
        return True
    slider = await element.find("slider") or element
    if native:
        await slider.call("approachValue")
    else:
        with contextlib.suppress(Problem):  # The keys may still reach it.
            await _drag(slider, wanted, value)
    await _step(slider, wanted)
    if native:
        await slider.call("letGo")
        await slider.tab.page.keyboard.press("Shift")  # A key ends, even if no step was left.
    if _same(now := await _value(slider), wanted):
        return True
    if now == value:
        raise Problem("slider_stuck")
    slider.tab.notices.append(["slider_missed", f"{now:.12g}"])
    return False


async def _drag(slider: Element, wanted: float, value: float) -> None:
    """To within a pixel. Each move corrects the scale, which may be uneven or run backwards."""
    tab, scale = slider.tab, await slider.call("sliderScale")
    if not (pixels := scale["pixels"]):
        return
    axis, point = int(scale["upright"]), list(await mouse.move_to(slider))
    pixels *= -1 if scale["upright"] else 1
    far_edge = (mouse.WIDTH, mouse.HEIGHT)[axis] - 1
    tab.button_down = "left"
    await tab.page.mouse.down()
    value, turned = await _value(slider), False
    for _ in range(8):
        before = point[axis]
        point[axis] = min(max(round(before + (wanted - value) * pixels), 0), far_edge)
        if point[axis] == before:
            break
        await tab.page.mouse.move(point[0], point[1], steps=2)
        if (now := await _value(slider)) != value:
            value, pixels, turned = now, (point[axis] - before) / (now - value), True
        elif turned:
            break
        else:  # It may be at the end of its track.
            point[axis], pixels, turned = before, -pixels, True
    tab.button_down = None
    await tab.page.mouse.up()


async def _step(slider: Element, wanted: float) -> None:
    """Press arrow keys until it is there, or at the nearest step."""
    ends, value = clock.now() + MAX_SECONDS, await _value(slider)
    keyboard = slider.tab.page.keyboard
    for more, less in ("ArrowUp", "ArrowDown"), ("ArrowRight", "ArrowLeft"):
        turned = False
        while not _same(value, wanted) and clock.now() < ends:
            if await slider.call("focus"):
                return
            key, back = (more, less) if value < wanted else (less, more)
            await keyboard.press(key)
            before, value = value, await _value(slider)
            if value == before:
                break
            if (wanted - before) * (wanted - value) < 0 and not _same(value, wanted):
                if abs(wanted - before) < abs(wanted - value):
                    await keyboard.press(back)
                return
            if abs(wanted - value) > abs(wanted - before):  # Its keys run the other way.
                if turned:
                    return
                more, less, turned = less, more, True


async def _value(slider: Element) -> float:
    if (value := (await slider.call("sliderValue"))["value"]) is None:
        raise Problem("interrupted")
    return float(value)


def _same(one: float, other: float) -> bool:
    return math.isclose(one, other, abs_tol=1e-12)
