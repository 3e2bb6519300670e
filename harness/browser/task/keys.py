"""The names of keys: from how people write them to how the browser does."""

import re

_MODIFIERS = ("Control", "Alt", "Meta", "Shift")
# The browser runs on Linux, where Control does what a Mac's Command does.
_SPELLINGS = {
    "Control": "ctrl ctl cmd command mod ⌘",
    "Alt": "option opt",
    "Meta": "super win windows",
    "Shift": "",
    "Enter": "return",
    "Escape": "esc",
    "Space": "spacebar",
    "Tab": "",
    "Backspace": "",
    "Delete": "del",
    "Insert": "ins",
    "Home": "",
    "End": "",
    "PageUp": "pgup",
    "PageDown": "pgdn pgdown",
    "CapsLock": "",
    "ContextMenu": "",
    "+": "plus",
    **{f"Arrow{way}": f"{way} {way}arrow" for way in ("Up", "Down", "Left", "Right")},
    **{f"F{number}": "" for number in range(1, 13)},
}
_NAMES = {
    spelling.lower(): name
    for name, others in _SPELLINGS.items()
    for spelling in (name, *others.split())
}


def canonical(chord: str) -> str:
    """`ctrl+A` as `Control+a`. A name that is not known stays, for the browser to refuse."""
    names = [key_name(name) for name in re.split(r"(?<=[^+])\+", chord)]
    *held, last = names
    is_shortcut = bool(held) and set(held) <= set(_MODIFIERS) - {"Shift"}
    # A shortcut is written with a capital, but is pressed without Shift.
    if is_shortcut and re.fullmatch("[A-Z]", last):
        last = last.lower()
    return "+".join([*held, last])


def key_name(name: str) -> str:
    name = name.strip(" ") or name
    return _NAMES.get(re.sub(r"(?<=\w)[ _-](?=\w)", "", name).lower(), name)
