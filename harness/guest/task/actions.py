"""What each action does to the page. The driver calls `do_ACTION`, and then reads the page."""

import json

from playwright.async_api import Error

from harness.guest.task import keyboard, mouse, signing_in, storage
from harness.guest.task.elements import Problem, TaskTab
from harness.tunnel.frames import Json


async def do_click(tab: TaskTab, ref: str, how: str, drag_to: str | None) -> None:
    element = await tab.element(ref)
    if drag_to is not None:
        return await mouse.drag(element, await tab.element(drag_to))
    if (await element.call("focusArea"))["area"]:
        return await tab.page.keyboard.press("Enter")
    await mouse.move_to(element)
    await element.call("clicking", toggles=how == "single")
    await mouse.click(tab, "right" if how == "right" else "left")
    if how == "double":
        await mouse.click(tab, count=2)


async def do_hover(tab: TaskTab, ref: str, scroll: str | None) -> None:
    element = await tab.element(ref)
    await (mouse.scroll(element, scroll) if scroll else mouse.move_to(element, enabled=False))


async def do_type(tab: TaskTab, ref: str, text: str, submit: bool) -> None:
    element = await tab.element(ref)
    whole, tab.may_submit = await keyboard.type_into(element, text), False
    if submit and not whole:
        tab.notices.append(["enter_withheld"])
    elif submit and tab.frames.all.get(element.frame.id) is element.frame:
        await element.call("begin")
        await do_press(tab, "Enter", None)


async def do_select(
    tab: TaskTab, ref: str, option: str | list[str], permitted: list[str] | None = None
) -> None:
    """With `permitted`, an option is chosen only if its label and its value are among those."""
    element = await tab.element(ref)
    wanted = [option] if isinstance(option, str) else option
    await mouse.call_when_uncovered(element, "choose", wanted=wanted, permitted=permitted)


async def do_press(tab: TaskTab, key: str, ref: str | None) -> None:
    if ref is not None:
        element = await tab.element(ref)
        await mouse.call_when_uncovered(element, "focus")
    if key.endswith(("Enter", "Space", " ")):
        tab.may_submit = True
        await tab.watch_every_frame()
    try:
        await keyboard.press(tab, key)
    except Error as error:
        if "Unknown key" in error.message:  # Any other means that the key closed its own tab.
            await tab.release_keys()
            raise Problem("unknown_key") from None


async def do_back(tab: TaskTab) -> None:
    history = await tab.session.send("Page.getNavigationHistory")
    earlier = history["entries"][: history["currentIndex"]]
    if not earlier or not earlier[-1]["url"].startswith("http"):
        raise Problem("no_history")
    await tab.page.go_back(wait_until="commit", timeout=0)


async def do_sign_in(
    tab: TaskTab, origin: str, username: str, password: str, ref: str | None
) -> None:
    await signing_in.submit(tab, origin, username, password, ref)


async def do_restore(tab: TaskTab, origin: str, state: str) -> None:
    await storage.restore(tab, origin, json.loads(state))


async def saved_state(tab: TaskTab, origin: str) -> Json:
    return await storage.collect(tab, origin)
