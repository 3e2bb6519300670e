"""A page as the host holds it, checked and bounded, and the part of it that a call asks for."""

import bisect
import contextlib
import functools
import itertools
import sys
import time
from dataclasses import dataclass
from typing import Any

from harness.browser.failures import blocked, field
from harness.browser.read.search import find
from harness.browser.read.tree import Tree
from harness.browser.tool_schema import MAX_TREE
from harness.gateway.record import Record
from harness.policy.masking import MASK, Mask
from harness.policy.urls import MAX_URL_LENGTH, UrlError, parse_url
from harness.text import cut, shorten, well_formed
from harness.tunnel.frames import Json, ProtocolError

MAX_ANSWER = 32 << 20
MAX_TEXT = 2_000_000
MAX_TITLE = 300
MAX_LINKS = 200
MAX_LINK_URL = 2048
MAX_LINK_TEXT = 100
MAX_OUTLINE = 100
MAX_HEADING = 100
# Why a page was not all seen. The container names the reason, and the words are ours.
INCOMPLETE = {
    "busy": "The page was still loading or changing when the wait ran out.",
    "timer": "The action started a timer that has not yet run, so the page may still change.",
    "scrolling": "The page loads more as it is scrolled, and its end was not reached.",
    "virtual": "A list shows only the rows that are in view; the others were not read.",
    "folded": "Some content is folded away, and loads only when it is opened.",
    "closed": "Part of the page is in a closed shadow root, and was not read.",
    "frame": "A frame did not answer in time, and was not read.",
    "scanned": "Some pages of the PDF are pictures with no text, and were not read.",
    "file_cut": "The file is too long, and only its start was read.",
    "crowded": "The page opened too many connections at once, and some were refused.",
}
_UNSEARCHED = "The page is too long, and only its start was searched."


@dataclass(frozen=True)
class Window:
    """The part of a page that a call asks for."""

    offset: int | None = None
    max_chars: int = 4000
    links: bool = False
    main: bool = False
    find: str | None = None
    format: str = "text"  # Or "markdown", or "tree" for a snapshot.

    @property
    def options(self) -> Json:
        """All that the container is told. Cutting and searching are done here, after masking."""
        return {"links": self.links, "main": self.main, "markdown": self.format == "markdown"}

    def key(self, name: str) -> tuple[str, bool, str]:
        """Windows with the same key are on the same text."""
        return name, self.main, self.format


class Page:
    def __init__(self, answer: Json, url: str, record: Record, window: Window) -> None:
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
        most = MAX_TREE if window.format == "tree" else MAX_TEXT
        self._text = well_formed(text[:most])
        self.overflow = field(answer, "overflow", bool) or len(text) > most
        self._links = list(map(self._link, field(answer, "links", list))) if window.links else None
        headings = list(map(self._heading, field(answer, "headings", list)))
        highest = sorted(headings, key=lambda heading: heading["level"])[:MAX_OUTLINE]
        self._outline = sorted(highest, key=lambda heading: heading["offset"])
        self._anchor = None if answer.get("anchor") is None else self._place(answer["anchor"])
        self._main, self._blocked = answer.get("main") is True, blocked(record)
        unread = field({"unread": []} | answer, "unread", list) + ["crowded"] * record.crowded
        self._incomplete = [words for name, words in INCOMPLETE.items() if name in unread]
        self.has_gaps = self.overflow or "frame" in unread or "closed" in unread
        self._over = {
            "url": len(url) > MAX_URL_LENGTH,
            "title": len(title) > MAX_TITLE,
            "links": answer.get("more_links") is True,
            "outline": len(headings) > MAX_OUTLINE,
            "blocked": record.blocked_more,
        }
        self.read_at = time.monotonic()
        parts = (part for link in self._links or [] for part in (link, *link))
        self.bytes = sum(map(sys.getsizeof, [self._text, *parts]))

    @functools.cached_property
    def tree(self) -> Tree:
        return Tree(self._text)

    def serves(self, window: Window) -> bool:
        return self._links is not None or not window.links

    def show(self, window: Window) -> Json:
        words, incomplete = (window.find or "").strip(), self._incomplete
        start = window.offset or 0
        if words:
            search = (
                self.tree.find if window.format == "tree" else functools.partial(find, self._text)
            )
            found = search(words, start, window.max_chars)
            shown, following = found.text, found.next_offset
            more: Json = {
                "matches": [{"offset": at} for at in found.offsets],
                "total_matches": found.total,
            }
            incomplete = incomplete + [_UNSEARCHED] * self.overflow
        else:
            anchored = window.offset is None and self._anchor is not None
            start, more = (self._anchor or 0, {"offset": self._anchor}) if anchored else (start, {})
            shown = cut(self._text[start : start + window.max_chars + 16], window.max_chars)
            following = start + len(shown) if start + len(shown) < len(self._text) else None
        result = self._head | {
            "text": shown,
            "truncated": following is not None or self.overflow,
            "blocked": [dict(entry) for entry in self._blocked],
            **({} if following is None else {"next_offset": following}),
            **({"main": self._main} if window.main else {}),
            **more,
        }
        over = dict(self._over)
        if result["truncated"]:
            result["total_chars"] = len(self._text)
            if not words:  # It would cost more than what was found.
                result["outline"] = [dict(heading) for heading in self._outline]
        if window.links:
            links = self._links_from(start)
            result["links"], over["links"] = (
                links[:MAX_LINKS],
                over["links"] or len(links) > MAX_LINKS,
            )
        if shortened := [name for name, was in over.items() if was and name in result]:
            result["cut"] = shortened
        return result | ({"incomplete": " ".join(incomplete)} if incomplete else {})

    def _links_from(self, start: int) -> list[Json]:
        found: dict[str, str] = {}
        for at, url, text in self._links or []:
            if at + 2 >= start and len(found) <= MAX_LINKS:
                with contextlib.suppress(UrlError):
                    found.setdefault(parse_url(url, MAX_LINK_URL).href, text)
        return [{"url": url, "text": text} for url, text in found.items()]

    def _place(self, at: object) -> int:
        if type(at) is not int or not 0 <= at <= len(self._text):
            raise ProtocolError("a place is not in the text")
        return at

    def _link(self, entry: Any) -> tuple[int, str, str]:
        match entry:
            case [at, str(url), str(text)]:
                return (
                    self._place(at),
                    url if len(url) <= MAX_LINK_URL else "",
                    _label(text, MAX_LINK_TEXT),
                )
        raise ProtocolError("a link is not a place, a URL and a text")

    def _heading(self, entry: Any) -> Json:
        match entry:
            case [at, int(level), str(text)]:
                return {
                    "level": min(max(int(level), 1), 6),
                    "text": _label(text, MAX_HEADING),
                    "offset": self._place(at),
                }
        raise ProtocolError("a heading is not a place, a level and a text")


def _label(text: str, limit: int) -> str:
    return shorten(" ".join(well_formed(text[:1000]).split()), limit)


def masked(answer: Json, mask: Mask) -> Json:
    """The answer without the passwords, and with its places moved to suit."""
    spans = mask.spans(answer["text"]) if isinstance(answer.get("text"), str) else []
    lost = [0, *itertools.accumulate(end - start - len(MASK) for start, end in spans)]

    def moved(at: Any) -> Any:
        if type(at) is not int:
            return at  # `Page` refuses it.
        before = bisect.bisect_right(spans, at, key=lambda span: span[1])
        return min(at, spans[before][0] if before < len(spans) else at) - lost[before]

    result = dict(mask(answer))
    for name in ("links", "headings"):
        for entry in result[name] if spans and isinstance(result.get(name), list) else []:
            if isinstance(entry, list) and entry:
                entry[0] = moved(entry[0])
    return result | {"anchor": moved(answer.get("anchor"))}
