"""Keeping text from a page, a tool or a user as text."""

import re
import textwrap
import unicodedata

_SURROGATES = re.compile("[\ud800-\udfff]")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")
_JOINER = "\u200d"


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JavaScript allows and UTF-8 cannot encode."""
    return _SURROGATES.sub("\ufffd", text)


def printable(text: str) -> str:
    """Spell out whatever could drive a terminal, reorder a line or break an XML file."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], well_formed(text))


def quoted(text: str) -> str:
    """Marked, so that no line of another's can pass for ours, or for a command to a CI runner."""
    return textwrap.indent(printable(text).strip(), "  | ", lambda line: True)


def cut(text: str, limit: int) -> str:
    """At most `limit` code points, keeping an accent with its letter and an emoji whole."""
    if len(text) <= limit:
        return text
    for end in range(limit, max(limit - 16, 0), -1):
        if not _continues(text, end):
            return text[:end]
    return text[:limit]


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else cut(text, limit - 1) + "…"


def _continues(text: str, at: int) -> bool:
    char = text[at]
    if "\U0001f1e6" <= char <= "\U0001f1ff":  # Flags are pairs of these letters.
        return len(re.findall("[\U0001f1e6-\U0001f1ff]*$", text[max(at - 64, 0) : at])[0]) % 2 == 1
    skin_tone = "\U0001f3fb" <= char <= "\U0001f3ff"
    return skin_tone or _JOINER in (char, text[at - 1]) or unicodedata.category(char)[0] == "M"
