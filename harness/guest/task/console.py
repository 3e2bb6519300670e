"""What pages wrote to the console, the errors that they threw, and the requests that failed.

The host masks passwords, and would not know half of one. So wherever Chromium has shortened a
text itself, all that is left of that text is dropped.
"""

import collections
import itertools
import re

from harness.guest.browser.devtools import DevTools
from harness.tunnel.frames import Json

KEPT = 100  # Of errors, and of other messages, so that chatter pushes no error out.
MAX_CHARS = 20_000  # Far more than the host shows.
_SHORTENED = re.compile(r"(?<!\S)(?=\S{500})\S*\.\.\.|Unexpected token .* is not valid JSON", re.S)
_OUR_FRAMES = re.compile(r"\n    at Object\.work \(<anonymous>.*", re.S)  # From clock.js.


class Console:
    def __init__(self) -> None:
        self._order = itertools.count()
        self._errors = collections.deque[tuple[int, list[str]]](maxlen=KEPT)
        self._others = collections.deque[tuple[int, list[str]]](maxlen=KEPT)

    async def listen(self, session: DevTools) -> None:
        session.on("Runtime.consoleAPICalled", self._on_call)
        session.on("Runtime.exceptionThrown", self._on_thrown)
        session.on("Log.entryAdded", self._on_entry)
        for domain in ("Runtime", "Log"):
            await session.send(f"{domain}.enable")

    def take(self, masking: bool) -> Json:
        """`masking` says that the host has secrets to take out."""
        messages = [message for _, message in sorted([*self._errors, *self._others])]
        dropped, self._order = next(self._order) - len(messages), itertools.count()
        self._errors.clear()
        self._others.clear()
        if masking:
            messages = [list(map(unless_shortened, message)) for message in messages]
        return {"messages": messages, "dropped": dropped}

    def _add(self, kind: str, text: str, url: str = "") -> None:
        text, url = _OUR_FRAMES.sub("", text[:MAX_CHARS]), url[:MAX_CHARS]
        kept = self._errors if kind in ("error", "page_error", "request_failed") else self._others
        kept.append((next(self._order), [kind, text, url]))

    def _on_call(self, event: Json) -> None:
        kind = {"assert": "error", "warning": "warning", "error": "error", "info": "info"}
        if event["type"] not in ("endGroup", "clear"):
            self._add(kind.get(event["type"], "log"), " ".join(map(_shown, event["args"][:50])))

    def _on_thrown(self, event: Json) -> None:
        details = event["exceptionDetails"]
        self._add("page_error", _shown(details.get("exception", {"value": details["text"]})))

    def _on_entry(self, event: Json) -> None:
        entry = event["entry"]
        if entry["level"] in ("warning", "error"):
            failed = entry["source"] == "network" and entry["level"] == "error"
            url = entry.get("url", "") if failed else ""
            self._add("request_failed" if failed else entry["level"], entry["text"], url)


def unless_shortened(text: str) -> str:
    return "[left out]" if _SHORTENED.search(text) else text


def _shown(value: Json) -> str:
    if "preview" not in value or value.get("subtype") not in (None, "array"):
        return str(value.get("description", value.get("value", value.get("type"))))
    parts = []
    for one in value["preview"]["properties"]:
        text = one.get("value", "")
        text = "[long text]" if "…" in text and len(text) > 45 else text
        parts.append(text if value.get("subtype") else f"{one['name']}: {text}")
    if value["preview"]["overflow"]:
        parts.append("…")
    inner = ", ".join(parts)
    return f"[{inner}]" if value.get("subtype") else f"{{{inner}}}"
