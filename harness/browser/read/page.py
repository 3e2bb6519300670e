"""A page as the host holds it, checked and bounded, and the part of it that a call asks for."""

import contextlib
import copy
import dataclasses
import functools
import sys
import time
from dataclasses import dataclass
from typing import Any, Literal

from harness.browser.answers import field, listed
from harness.browser.read import links, search
from harness.browser.read.gaps import Gaps
from harness.browser.read.tree import Tree, without_long_addresses
from harness.browser.tool_schema import MAX_TREE
from harness.policy.urls import MAX_URL_LENGTH, UrlError, parse_url
from harness.results import Blocked, Heading, PageLink, PageResult, TextFormat
from harness.text import cut, shorten, well_formed
from harness.tunnel.frames import Json, ProtocolError

MAX_TEXT = 2_000_000
MAX_TREE_LINES = 1_000_000
MAX_HIDDEN = 1_000_000_000
MAX_TITLE = 300
MAX_LINKS = 200
MAX_LINK_URL = 2048
MAX_LINK_TEXT = 100
MAX_OUTLINE = 100
MAX_HEADING = 100
_UNSEARCHED = "The page is too long, and only its start was searched."


@dataclass(frozen=True)
class Window:
    """The part of a page that a call asks for."""

    offset: int | None = None
    max_chars: int = 4000
    links: bool = False
    main: bool = False
    find: str | None = None
    format: TextFormat | Literal["tree"] = "text"  # A snapshot is a tree.

    @property
    def options(self) -> Json:
        """All that the container is told. Cutting and searching are done here, after masking."""
        return {"links": self.links, "main": self.main, "markdown": self.format == "markdown"}

    def key(self, name: str) -> tuple[str, bool, str]:
        """Windows with the same key are on the same text."""
        return name, self.main, self.format


@dataclass(frozen=True)
class Load:
    """What the host itself knows of how a page loaded."""

    url: str  # It has been judged.
    blocked: list[Blocked]
    blocked_more: bool = False
    gaps: tuple[str, ...] = ()  # Keys of gaps.INCOMPLETE.
    masked_for: frozenset[str] = dataclasses.field(default=frozenset(), repr=False)
    refused_hosts: tuple[str, ...] = ()  # Of the scripts, frames and data that the page lacks.


class Page:
    """Its methods take time in step with the page's size, so call them off the event loop."""

    def __init__(self, answer: Json, load: Load, window: Window) -> None:
        """Raises ProtocolError."""
        self._url, self._blocked, self._format = load.url, load.blocked, window.format
        self._status = field(answer, "status", int)
        if not 100 <= self._status <= 999:
            raise ProtocolError("status is out of range")
        title, text = field(answer, "title", str), field(answer, "text", str)
        self._title = well_formed(shorten(title, MAX_TITLE))
        self._text = well_formed(text[: MAX_TREE if window.format == "tree" else MAX_TEXT])
        if window.format == "tree" and self._text.count("\n") > MAX_TREE_LINES:
            raise ProtocolError("a tree has more lines than its nodes could make")
        self.overflow = field(answer, "overflow", bool) or len(text) > len(self._text)
        self._whole_tree = self._text if window.format == "tree" else ""
        if self._whole_tree:
            self._text = without_long_addresses(self._whole_tree)
        self._has_links = window.links or window.format == "markdown"
        self._links = list(map(self._link, listed(answer, "links"))) if self._has_links else []
        headings = list(map(self._heading, field(answer, "headings", list)))
        highest = sorted(headings, key=lambda heading: heading["level"])[:MAX_OUTLINE]
        self._outline = sorted(highest, key=lambda heading: heading["offset"])
        self._anchor = None if answer.get("anchor") is None else self._place(answer["anchor"])
        self._main = answer.get("main") is True
        self._hidden = answer.get("hidden", 0)
        if type(self._hidden) is not int or not 0 <= self._hidden <= MAX_HIDDEN:
            raise ProtocolError("hidden is not a count of characters")
        gaps = [*listed(answer, "unread"), *load.gaps]
        self._gaps = Gaps(answer, self._text, load.url, gaps, load.refused_hosts)
        self.has_gaps = self.overflow or "frame" in gaps or "closed" in gaps
        self._shortened = {
            "url": len(load.url) > MAX_URL_LENGTH,
            "title": len(title) > MAX_TITLE,
            "links": answer.get("more_links") is True,
            "outline": len(headings) > MAX_OUTLINE,
            "blocked": load.blocked_more,
        }
        self.masked_for = load.masked_for
        self.read_at = time.monotonic()
        parts = (part for link in self._links for part in (link, *link))
        self.bytes = sum(map(sys.getsizeof, [self._text, *parts])) + len(self._whole_tree)

    @functools.cached_property
    def tree(self) -> Tree:
        return Tree(self._whole_tree)

    @property
    def total_chars(self) -> int:
        return len(self._text)

    def can_show(self, window: Window) -> bool:
        return self._has_links or not window.links

    def says(self, words: str) -> bool:
        return search.has_phrase(self._text, words)

    def show(self, window: Window) -> PageResult:
        result = PageResult(
            url=self._url[:MAX_URL_LENGTH],
            status=self._status,
            title=self._title,
            text="",
            truncated=False,
            blocked=copy.deepcopy(self._blocked),
        )
        words, start = (window.find or "").strip(), window.offset or 0
        if words:
            self._show_matches(result, words, start, window.max_chars)
        else:
            if window.offset is None and self._anchor is not None:
                result["offset"] = start = self._anchor
            self._show_text(result, start, window.max_chars)
        if window.main:
            result["main"] = self._main
        if self._hidden:
            result["hidden_chars"] = self._hidden
        if self.overflow or "next_offset" in result:
            result["truncated"], result["total_chars"] = True, len(self._text)
            if not words and window.format != "tree":  # It would cost more than what was found.
                result["outline"] = copy.deepcopy(self._outline)
        shortened = dict(self._shortened)
        if window.links:
            found = self._links_from(start)
            result["links"] = found[:MAX_LINKS]
            shortened["links"] |= len(found) > MAX_LINKS
        if names := [name for name, was in shortened.items() if was and name in result]:
            result["cut"] = names
        reasons = list(self._gaps.sentences)
        if words and self.overflow:
            reasons.append(_UNSEARCHED)
        if not words and start >= len(self._text) > 0:
            reasons.append(f"That is past the end of the text, at offset {len(self._text)}.")
        if reasons:
            result["incomplete"] = " ".join(reasons)
        return result

    def links_in(self, shown: str) -> list[str]:
        """The page's own links that this part of its text spells out. Lookalikes do not count."""
        found = list(self._gaps.urls)
        if self._format == "tree":
            found += links.in_tree(shown, self._whole_tree, self._url)
        elif self._format == "markdown":
            found += links.in_markdown(shown, {url for _, url, _ in self._links})
        return found

    def _show_text(self, result: PageResult, start: int, max_chars: int) -> None:
        result["text"] = cut(self._text[start : start + max_chars + 16], max_chars)
        if (end := start + len(result["text"])) < len(self._text):
            result["next_offset"] = end

    def _show_matches(self, result: PageResult, words: str, start: int, max_chars: int) -> None:
        if self._format == "tree":
            found = self.tree.find(words, start, max_chars)
        else:
            found = search.find(self._text, words, start, max_chars)
        result["text"] = found.text
        if found.next_offset is not None:
            result["next_offset"] = found.next_offset
        result["matches"] = [{"offset": at} for at in found.offsets]
        result["total_matches"] = found.total

    def _links_from(self, start: int) -> list[PageLink]:
        found: dict[str, str] = {}
        for at, url, text in self._links:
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

    def _heading(self, entry: Any) -> Heading:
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
