"""Which keys a name presses, on the US keyboard that Playwright gives the browser."""

import re
import string

from harness.agent.cedar.patterns import LITERAL_STAR, exactly, matches
from harness.browser.task.keys import key_name

_SHIFTED = dict(zip("`1234567890-=[]\\;',./", '~!@#$%^&*()_+{}|:"<>?', strict=True))
_UNSHIFTED = {shifted: plain for plain, shifted in _SHIFTED.items()}

# Each key's other names: Playwright's, and those that only a rule may use.
# A name that is listed twice, as those of the number pad are, may press either key.
_OTHER_NAMES = {
    "enter": ["numpadenter", "\n", "\r", "\r\n"],
    "space": [" "],
    "tab": ["\t"],
    "control": ["controlleft", "controlright", "controlormeta"],
    "meta": ["metaleft", "metaright", "controlormeta", "cmd", "command"],
    "alt": ["altleft", "altright"],
    "shift": ["shiftleft", "shiftright"],
    "insert": ["numpad0"],
    "delete": ["numpaddecimal"],
    "end": ["numpad1"],
    "arrowdown": ["numpad2"],
    "pagedown": ["numpad3"],
    "arrowleft": ["numpad4"],
    "clear": ["numpad5"],
    "arrowright": ["numpad6"],
    "home": ["numpad7"],
    "arrowup": ["numpad8"],
    "pageup": ["numpad9"],
    "`": ["backquote"],
    "-": ["minus", "numpadsubtract"],
    "=": ["equal"],
    "[": ["bracketleft"],
    "]": ["bracketright"],
    "\\": ["backslash"],
    ";": ["semicolon"],
    "'": ["quote"],
    ",": ["comma"],
    ".": ["period", "numpaddecimal"],
    "/": ["slash", "numpaddivide"],
    "*": ["numpadmultiply"],
    "+": ["numpadadd"],
    **{letter: [f"key{letter}"] for letter in string.ascii_lowercase},
    **{digit: [f"digit{digit}", f"numpad{digit}"] for digit in string.digits},
}


def presses(chord: str, pattern: str) -> bool:
    """Whether the chord presses every key that the pattern names, in any order, and maybe more."""
    if matches(pattern.lower(), chord.lower()):
        return True
    wanted, names = _split(pattern), _split(chord)
    if _needs_shift(chord) and any("shift" in _keys_named(name) for name in wanted[:-1]):
        names.append("shift")
    if not wanted or len(names) < len(wanted):
        return False
    pressed = _pressed(names)
    return all(_is_pressed(name, pressed) for name in wanted)


def _split(chord: str) -> list[str]:
    """Split as Playwright does: a `+` that begins a name is the key of that name."""
    names = re.findall(r"(.[^+]*)\+?", chord.lower(), re.DOTALL)
    return [name.strip() or name for name in names]


def _needs_shift(chord: str) -> bool:
    """Whether it is one character that a person types with Shift held, such as A or !."""
    return chord in _UNSHIFTED or (len(chord) == 1 and chord.isupper())


def _keys_named(name: str) -> set[str]:
    listed = {key for key, others in _OTHER_NAMES.items() if name in others}
    return {name, key_name(name).lower(), *listed}


def _pressed(names: list[str]) -> set[str]:
    """The keys that go down, and the characters that they give."""
    keys = {key for name in names for key in _keys_named(name)}
    pressed = keys | {_UNSHIFTED[name] for name in names if name in _UNSHIFTED}
    if "shift" in keys:
        pressed |= {_SHIFTED[key] for key in keys if key in _SHIFTED}
    return pressed


def _is_pressed(pattern: str, pressed: set[str]) -> bool:
    """`pattern` is one key's name, perhaps with wildcards around it."""
    name = pattern.strip("*")
    keys = _keys_named(name.replace(LITERAL_STAR, "*"))
    patterns = [pattern.replace(name, exactly(key)) for key in keys]
    return any(matches(one, key) for one in patterns for key in pressed)
