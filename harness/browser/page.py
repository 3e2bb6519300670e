"""A page as the host holds it, checked and bounded, and the part of it that a call asks for."""

import asyncio
import contextlib
import sys
import time
from dataclasses import dataclass
from typing import Any

from harness.browser.results import blocked, field
from harness.gateway.record import Record
from harness.policy.urls import MAX_URL_LENGTH, UrlError, parse_url
from harness.text import cut, shorten, well_formed
from harness.tunnel.frames import Json, ProtocolError

MAX_ANSWER = 32 << 20
MAX_TEXT = 2_000_000
MAX_TITLE = 300
MAX_LINKS = 200
MAX_LINK_URL = 2048
MAX_LINK_TEXT = 100
KEPT_PAGES, KEPT_BYTES, KEPT_SECONDS = 16, 32 << 20, 120
CROWDED = "The page opened too many connections at once, and some were refused."


@dataclass(frozen=True)
class Window:
    """The part of a page that a call asks for."""

    offset: int = 0
    max_chars: int = 4000
    links: bool = False


class Page:
    def __init__(self, answer: Json, url: str, record: Record, *, links: bool) -> None:
        """`url` has been judged. Raises ProtocolError."""
        status = field(answer, "status", int)
        if not 100 <= status <= 999:
            raise ProtocolError("status is out of range")
        title, text = field(answer, "title", str), field(answer, "text", str)
        self._head = {
            "url": url[:MAX_URL_LENGTH],
            "status": status,
            "title": well_formed(shorten(title, MAX_TITLE)),
        }
        self._text = well_formed(text[:MAX_TEXT])
        self._overflow = field(answer, "overflow", bool) or len(text) > MAX_TEXT
        self._links = list(map(_link, field(answer, "links", list))) if links else None
        self._more_links = answer.get("more_links") is True
        self._blocked, self._incomplete = blocked(record), CROWDED if record.crowded else ""
        self._over = {
            "url": len(url) > MAX_URL_LENGTH,
            "title": len(title) > MAX_TITLE,
            "links": False,
            "blocked": record.blocked_more,
        }
        self.read_at = time.monotonic()
        self.bytes = sys.getsizeof(self._text) + sum(
            sys.getsizeof(part) for link in self._links or [] for part in (link, *link)
        )

    def serves(self, window: Window) -> bool:
        return self._links is not None or not window.links

    def show(self, window: Window) -> Json:
        rest = self._text[window.offset : window.offset + window.max_chars + 16]
        shown, over = cut(rest, window.max_chars), dict(self._over)
        result = self._head | {
            "text": shown,
            "truncated": shown != rest or self._overflow,
            "blocked": [dict(entry) for entry in self._blocked],
        }
        if shown != rest:
            result["next_offset"] = window.offset + len(shown)
        if window.links:
            found: dict[str, str] = {}
            for at, url, text in self._links or []:
                if at + 2 >= window.offset and len(found) <= MAX_LINKS:
                    with contextlib.suppress(UrlError):
                        found.setdefault(parse_url(url, MAX_LINK_URL).href, text)
            result["links"] = [{"url": url, "text": text} for url, text in found.items()][
                :MAX_LINKS
            ]
            over["links"] = len(found) > MAX_LINKS or self._more_links
        if any(over.values()):
            result["cut"] = [name for name, was in over.items() if was]
        if self._incomplete:
            result["incomplete"] = self._incomplete
        return result


def _link(entry: Any) -> tuple[int, str, str]:
    match entry:
        case [int(at), str(url), str(text)]:
            label = shorten(" ".join(well_formed(text[:1000]).split()), MAX_LINK_TEXT)
            return at, url if len(url) <= MAX_LINK_URL else "", label
    raise ProtocolError("a link is not a place, a URL and a text")


class KeptPages:
    """Pages that have more to give, so that the next part costs no load and fits the last."""

    def __init__(self) -> None:
        self._pages: dict[object, Page] = {}

    def recall(self, key: object, window: Window) -> Json | None:
        """Never for the start of a page: that is how a caller asks for a fresh one."""
        page = self._pages.get(key)
        if page is None or not window.offset or not page.serves(window):
            return None
        return page.show(window) | {
            "cached": True,
            "age_seconds": round(time.monotonic() - page.read_at),
        }

    def forget(self, key: object) -> None:
        self._pages.pop(key, None)

    def keep(self, key: object, page: Page) -> None:
        self.forget(key)
        self._pages[key] = page
        while (
            len(self._pages) > KEPT_PAGES or sum(p.bytes for p in self._pages.values()) > KEPT_BYTES
        ):
            self.forget(next(iter(self._pages)))
        asyncio.get_running_loop().call_later(KEPT_SECONDS, self._expire, key, page.read_at)

    def clear(self) -> None:
        self._pages.clear()

    def _expire(self, key: object, read_at: float) -> None:
        if key in self._pages and self._pages[key].read_at == read_at:
            self.forget(key)
