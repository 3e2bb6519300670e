"""Telling of the brief messages that a page showed, where the result does not show them."""

import re

from harness.browser.answers import listed
from harness.results import Result
from harness.tunnel.frames import Json, ProtocolError

MAX_LISTED = 20
MAX_TOLD = 5


class Toasts:
    def __init__(self) -> None:
        self._seen: dict[str, tuple[bool, bool]] = {}
        self._last_shown = ""

    def collect(self, answer: Json) -> None:
        for entry in listed(answer, "toasts")[:MAX_LISTED]:
            match entry:
                case [str(text), bool(is_there), bool(came_early)]:
                    self._seen[text[:2000]] = is_there, came_early
                case _:
                    raise ProtocolError("a toast is not a text and two flags")

    def take(self, result: Result) -> list[str]:
        """The latest that are in neither this result nor, if they came early, the last one."""
        before, self._last_shown = self._last_shown, str(result.get("snapshot", result.get("text")))
        seen, self._seen = self._seen, {}
        if not seen:
            return []
        now, earlier = _words(self._last_shown), _words(before)
        untold = [
            text
            for text, (is_there, came_early) in seen.items()
            if not ((is_there and _words(text) <= now) or (came_early and _words(text) <= earlier))
        ]
        return untold[-MAX_TOLD:]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))
