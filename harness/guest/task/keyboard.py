"""Typing into a field with real key events, and checking what went in."""

import contextlib
import re

from harness.guest import clock
from harness.guest.browser.devtools import Failed
from harness.guest.task.elements import Element, Problem, TaskTab
from harness.guest.task.mouse import call_when_uncovered

MAX_KEYS = 200  # A longer text is pasted, and only its last letters are typed.
MAX_SECONDS = 5  # So is the rest of a text, on a page that is slow over each key.


async def type_into(element: Element, text: str) -> bool:
    """Whether all of the text is in. Raises Problem, with the field as it was, if none is."""
    tab, keyboard = element.tab, element.tab.page.keyboard
    begun = await call_when_uncovered(element, "startTyping", text=text)
    wanted, text = text if begun.get("pasted") else begun["keys"], begun["keys"]
    paste_at = clock.now() + (MAX_SECONDS if len(text) <= MAX_KEYS else 0)
    if not text and begun.get("filled"):
        await keyboard.press("Delete")
    sent, ended = 0, {}
    with contextlib.suppress(Failed):  # The page may go on by itself, at a code's last digit.
        while sent < len(text) and (not sent or (await element.call("nextKey"))["go"]):
            size = max(len(text) - sent - 5, 1) if clock.now() >= paste_at else 1
            await send(tab, text[sent : sent + size])
            sent += size
        whole = begun.get("whole", False)
        ended = await element.call("endTyping", text=wanted, sent=sent == len(text), whole=whole)
    if "cause" in ended:
        raise Problem(ended["cause"])
    if notice := ended.get("notice", "text_in_part" if sent < len(text) and not ended else ""):
        tab.notices.append([notice])
    return bool(notice != "text_in_part")


async def press(tab: TaskTab, chord: str) -> None:
    """A key at a time. Playwright would go on with a whole chord after its caller had given up."""
    for key in re.split(r"(?<=[^+])\+", chord):
        tab.keys_down.append(key)
        await tab.page.keyboard.down(key)
    await tab.release_keys()


async def send(tab: TaskTab, piece: str) -> None:
    """One key, or a paste. Enter would send the form and Tab would leave it, so they are pasted."""
    if len(piece) > 1 or piece < " ":
        await tab.page.keyboard.insert_text(piece)
    elif piece.isascii() or ord(piece) > 0xFFFF:
        await tab.page.keyboard.type(piece)
    else:  # Playwright knows only an American keyboard, and would send no key for it.
        for event in ({"type": "keyDown", "text": piece}, {"type": "keyUp"}):
            await tab.session.send("Input.dispatchKeyEvent", {"key": piece, **event})
