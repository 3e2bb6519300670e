"""Typing into a field or an editor with real key events, and checking what went in."""

import asyncio
import contextlib
import re
import string

from harness.guest import clock
from harness.guest.browser.devtools import Failed
from harness.guest.runtime import spawn
from harness.guest.task import mouse
from harness.guest.task.elements import Element, Problem, TaskTab
from harness.guest.task.sliders import set_slider
from harness.tunnel.frames import Json

MAX_KEYS = 200  # A longer text is pasted, and only its last letters are typed.
MAX_SECONDS = 5  # So is the rest of a text, on a page that is slow over each key.
AT_ONCE = 16  # Keys that are sent together.
_NO_KEY = re.compile("[^ -~\xa0-\uffff]")
# An American keyboard: the letters on each key, its `code` and its `keyCode`.
_LAYOUT = [
    *((c + c.lower(), f"Key{c}", ord(c)) for c in string.ascii_uppercase),
    *((n + ")!@#$%^&*("[int(n)], f"Digit{n}", ord(n)) for n in string.digits),
    (" ", "Space", 32),
    (";:", "Semicolon", 186),
    ("=+", "Equal", 187),
    (",<", "Comma", 188),
    ("-_", "Minus", 189),
    (".>", "Period", 190),
    ("/?", "Slash", 191),
    ("`~", "Backquote", 192),
    ("[{", "BracketLeft", 219),
    ("\\|", "Backslash", 220),
    ("]}", "BracketRight", 221),
    ("'\"", "Quote", 222),
]
_KEYS = {letter: (code, number) for letters, code, number in _LAYOUT for letter in letters}


async def type_into(element: Element, text: str) -> bool:
    """Whether all of the text is in. Raises Problem, with the field as it was, if none is."""
    found = await mouse.call_when_uncovered(element, "findField", text=text)
    if "slider" in found:
        return await set_slider(element, **found["slider"])
    if "press" in found:
        await mouse.click_field(element, *found["press"])
    begun = await mouse.until_actionable(lambda _: element.call("startTyping"))
    ended = await (_replace_in_editor if "editor" in begun else _replace_in_field)(element, begun)
    if "cause" in ended:
        raise Problem(ended["cause"])
    if "notice" in ended:
        element.tab.notices.append(ended["notice"])
    return "notice" not in ended or ended["notice"][0] == "text_changed"


async def _replace_in_field(element: Element, begun: Json) -> Json:
    if not begun["keys"] and begun.get("filled"):
        await element.tab.page.keyboard.press("Delete")
    sent = await _send_keys(element, begun["keys"])
    try:
        return await element.call("endTyping", sent=sent)
    except Failed:  # The page may go on by itself, at a code's last digit.
        return {} if sent else {"notice": ["text_in_part"]}


async def _replace_in_editor(element: Element, begun: Json) -> Json:
    """See page/editors.js. A short line is typed, and pasted if the editor made another of it."""
    tab = element.tab
    if not begun["blank"]:
        await _clear(element)
    if 0 < len(begun["keys"]) <= MAX_KEYS:
        await _send_keys(element, begun["keys"])
        if "again" not in (ended := await _read_back(element, again=True)):
            return ended
        await _clear(element)
    if begun["text"]:
        if not (await element.call("paste"))["taken"]:
            await tab.page.keyboard.insert_text(begun["text"])
        await press(tab, "Control")  # As after Control+v: a page may act when a key comes up.
    return await _read_back(element, again=False)


async def _clear(element: Element) -> None:
    """A paste over the selection would not do: an address pasted there makes a link of it."""
    await press(element.tab, "Control+a")
    if not (await element.call("selectedAll"))["focused"]:
        raise Problem("interrupted")
    await press(element.tab, "Delete")


async def _read_back(element: Element, *, again: bool) -> Json:
    if (seen := await element.call("lookAtEditor"))["done"]:
        return {}
    if selected := seen["focused"] and seen["copies"]:
        await press(element.tab, "Control+a")
    ended = await element.call("readBack", selected=selected, again=again and seen["focused"])
    if selected:
        await press(element.tab, "ArrowRight")  # Or the next key would replace it all.
    return ended


async def _send_keys(element: Element, text: str) -> bool:
    """Whether all were sent. They stop if the focus goes to something that should not have them."""
    sent, go = 0, True
    paste_at = clock.now() + (MAX_SECONDS if len(text) <= MAX_KEYS else 0)
    with contextlib.suppress(Failed):
        keys = _NO_KEY.split(text[:-1])[0]  # The last may end the page, and its gate with it.
        if len(keys) > 2 and clock.now() < paste_at and (await element.call("openGate"))["open"]:
            sent, go = await _send_through_gate(element, keys, paste_at)
        while sent < len(text) and (go or (await element.call("nextKey"))["go"]):
            size = max(len(text) - sent - 5, 1) if clock.now() >= paste_at else 1
            await send(element.tab, text[sent : sent + size])
            sent, go = sent + size, False
    return sent == len(text)


async def _send_through_gate(element: Element, keys: str, until: float) -> tuple[int, bool]:
    """How many went in, and whether the next may go without asking. See page/typing.js."""
    # Another frame has no gate, and would get what is on its way if it took the focus.
    size = AT_ONCE if len(element.tab.frames.readable()) == 1 else 1
    shut = asyncio.gather(element.call("whenGateShuts"), return_exceptions=True)
    try:
        for at in range(0, len(keys), size):
            if shut.done() or clock.now() > until:
                break
            await _type(element.tab, keys[at : at + size])
    except BaseException:
        spawn(element.call("removeGate"))
        raise
    gate = await element.call("removeGate")
    return gate["passed"], gate["go"]


async def press(tab: TaskTab, chord: str) -> None:
    """A key at a time. Playwright would go on with a whole chord after its caller had given up."""
    for key in re.split(r"(?<=[^+])\+", chord):
        tab.keys_down.append(key)
        await tab.page.keyboard.down(key)
    await tab.release_keys()


async def send(tab: TaskTab, piece: str) -> None:
    """One key, or a paste. Enter would send the form and Tab would leave it, so they are pasted."""
    if len(piece) == 1 and not _NO_KEY.match(piece):
        await _type(tab, piece)
    else:
        await tab.page.keyboard.insert_text(piece)


async def _type(tab: TaskTab, letters: str) -> None:
    """All at once. Playwright waits for each event, and sends no key for a letter such as é."""
    events = []
    for letter in letters:
        code, number = _KEYS.get(letter, ("", 0))
        key = {"key": letter, "code": code, "windowsVirtualKeyCode": number}
        events += [{"type": "keyDown", "text": letter, **key}, {"type": "keyUp", **key}]
    await asyncio.gather(*(tab.session.send("Input.dispatchKeyEvent", event) for event in events))
