"""Putting a password into the right field, and leaving it nowhere that a tool could read."""

import contextlib
import json
import re
from typing import Any

from playwright.async_api import BrowserContext, Error, Locator, Page

# The checks and the filling are one step, so that no navigation or change of focus comes between.
# A page cannot forge `location`, and nothing is sent to one that is not on the login's origin.
FILL = """(field, { origin, username, password }) => {
  const form = field.form, all = form ? [...form.elements] : [...field.getRootNode().querySelectorAll("input")];
  const buttons = [...field.getRootNode().querySelectorAll("[formaction]")].filter((e) => e.form === form);
  const targets = [form?.getAttribute("action"), ...buttons.map((e) => e.getAttribute("formaction"))];
  if (location.origin !== origin || field.type !== "password") return false;
  if (targets.some((to) => to && !/^javascript:/.test(to) && new URL(to, document.baseURI).origin !== origin)) return false;
  const put = (input, text) => {
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(input, text);
    for (const name of ["input", "change"]) input.dispatchEvent(new Event(name, { bubbles: true, composed: true }));
  };
  const user = all.slice(0, all.indexOf(field)).findLast((e) => /^(text|email|tel)$/.test(e.type) && e.checkVisibility());
  if (user && username) put(user, username);
  put(field, password);
  return true;
}"""
WIPE = """(fields, wanted) => fields.forEach((field) => {
  if (!wanted.includes(field.value)) return;
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(field), "value").set.call(field, "");
  field.dispatchEvent(new Event("input", { bubbles: true }));
})"""


async def submit(page: Page, origin: str, username: str, password: str) -> bool:
    """Only the top frame is searched, and only a lone, visible password field will do."""
    fields = await page.locator("input[type=password]:visible").element_handles()
    if len(fields) != 1 or await fields[0].evaluate("() => location.origin") != origin:
        return False
    if not await fields[0].evaluate(
        FILL, {"origin": origin, "username": username, "password": password}
    ):
        return False
    with contextlib.suppress(Error):  # The page may have submitted it already.
        await fields[0].press("Enter", no_wait_after=True)
    return True


async def wipe(context: BrowserContext, passwords: set[str]) -> None:
    """Empty any field that still holds a saved password, so that there is nothing to reveal."""
    for frame in (frame for page in context.pages for frame in page.frames if passwords):
        with contextlib.suppress(Error):
            # The values come to us. The password is never sent to a frame that lacks it.
            fields = frame.locator("input, textarea")
            values = await fields.evaluate_all("(all) => all.map((field) => field.value)")
            if found := [value for value in values if any(p in str(value) for p in passwords)]:
                await fields.evaluate_all(WIPE, found)


async def without_passwords(page: Page) -> str:
    """The accessibility tree, which would otherwise show what a person typed as a password."""
    tree = await page.aria_snapshot(mode="ai", timeout=0)
    for frame in page.frames:
        with contextlib.suppress(Error):
            fields = frame.locator("input[type=password]")
            for value in filter(
                None, await fields.evaluate_all("(all) => all.map((f) => f.value)")
            ):
                shown = " ".join(value.split())
                forms = "|".join(map(re.escape, (shown, json.dumps(shown, ensure_ascii=False))))
                tree = re.sub(rf"(?m)(\]|- text): (?:{forms})$", r"\1: [password]", tree)
    return tree


def to_cover(page: Page, passwords: set[str]) -> list[Locator]:
    fields = [frame.locator("input[type=password]") for frame in page.frames]
    return fields + [frame.get_by_text(word) for frame in page.frames for word in passwords]


async def restore(page: Page, origin: str, state: Any) -> None:
    await page.context.add_cookies(state["cookies"])
    store = "([origin, items]) => location.origin === origin && items.forEach((i) => localStorage.setItem(i.name, i.value))"
    for saved in state["origins"]:
        await page.evaluate(store, [origin, saved["localStorage"]])
    await page.reload(wait_until="commit", timeout=0)
