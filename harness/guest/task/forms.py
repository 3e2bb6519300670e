"""What `browser_fill` asks about fields. The host chooses each action, and has it judged."""

import asyncio
import contextlib

from harness.guest.browser.devtools import Failed
from harness.guest.task import actions
from harness.guest.task.elements import Problem, TaskTab
from harness.tunnel.frames import Json


async def ask(tab: TaskTab, question: str, fields: list[Json]) -> Json:
    """The page's answer for each field. It is empty if the field has gone."""
    answers = []
    for field in fields:
        answer = {}
        with contextlib.suppress(Problem, Failed):
            answer = await (await tab.element(field.pop("ref"))).call(question, **field)
        answers.append(answer)
    return {"answers": answers}


async def tick(tab: TaskTab, ref: str, value: bool) -> None:
    """Click a box, unless it is as it should be."""
    element = await tab.element(ref)
    if (await element.call("holdsValue", value=value))["holds"]:
        return
    await actions.do_click(tab, ref, "single", None)
    with contextlib.suppress(Failed):  # The click led to another page.
        for _ in range(40):  # A page may ask its server first.
            is_gone = (await element.call("state"))["cause"] in ("stale_ref", "hidden")
            if is_gone or (await element.call("holdsValue", value=value))["holds"]:
                await element.call("begin")  # No more is to be told of the click.
                return
            await asyncio.sleep(0.05)
        await element.call("begin")
        raise Problem("not_ticked")


async def end_step(tab: TaskTab) -> Json:
    """For one action of several, after which the page is not read."""
    for frame in tab.touched:
        with contextlib.suppress(Failed):
            tab.notices += (await tab.call(frame, "notices"))["notices"]
    return {"url": tab.page.url}
