"""The readings that servers give a URL's path.

Servers, and the proxies before them, each take some of the steps below, in an order of their own.
Nothing says which a site takes, so every combination counts.
"""

import re
import unicodedata
from collections.abc import Callable
from urllib.parse import unquote

MAX_READINGS = 256


def decoded(path: str) -> str:
    """Decode all but escaped slashes, which a router takes for part of a name."""
    return unquote(re.sub("(?i)%(2f|5c)", r"%25\1", path))


def caseless(text: str) -> str:
    """One form for all that differ only in letter case, or in how an accent is encoded."""
    return unicodedata.normalize("NFC", text.upper().casefold())


def folded(path: str) -> str:
    """As Windows and macOS compare names: letter case, and dots or spaces at the end, are lost."""
    return re.sub(r"(?<=[^./ *])[. ]+(?=/|\Z)", "", caseless(path))


def _without_dots(path: str) -> str:
    segments: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == "..":
            del segments[-1:]
        elif segment != ".":
            segments.append(segment)
    if path.endswith(("/.", "/..")):
        segments.append("")
    return "/" + "/".join(segments)


_STEPS: list[Callable[[str], str]] = [
    unquote,
    decoded,
    _without_dots,
    lambda path: path.replace("\\", "/"),
    lambda path: re.sub("//+", "/", path),
    lambda path: re.sub(";[^/]*", "", path),
    lambda path: path.partition(";")[0],
    lambda path: path.partition("\0")[0],
]


def readings(path: str) -> dict[str, str] | None:
    """Each reading, decoded, with a spelling that gives it. None if there are too many to judge."""
    spellings, found = [path], {decoded(path): path}
    for spelling in spellings:  # The list grows as it is read.
        for other in (step(spelling) for step in _STEPS):
            if other not in spellings:
                spellings.append(other)
                found.setdefault(decoded(other), other)
        if len(spellings) > MAX_READINGS:
            return None
    return found | {unquote(path): found.get(unquote(path), path)}
