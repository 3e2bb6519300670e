"""Pages that have more to give, so that the next part costs no load and fits the last."""

import asyncio
import time

from harness.browser.read.page import Page, Window
from harness.policy.masking import Mask
from harness.results import PageResult

MAX_PAGES, MAX_BYTES, MAX_SECONDS = 16, 32 << 20, 120


class PageCache:
    def __init__(self, mask: Mask) -> None:
        self._mask = mask
        self._pages: dict[object, Page] = {}

    def get(self, key: object, window: Window) -> Page | None:
        """Never for the start of a page: that is how a caller asks for a fresh one."""
        page = self._pages.get(key)
        is_masked = page is not None and page.masked_for == self._mask.secrets
        if page and is_masked and window.offset and page.can_show(window):
            return page
        self._pages.pop(key, None)
        return None

    def put(self, key: object, page: Page) -> None:
        self._pages.pop(key, None)
        self._pages[key] = page
        while (
            len(self._pages) > MAX_PAGES or sum(p.bytes for p in self._pages.values()) > MAX_BYTES
        ):
            del self._pages[next(iter(self._pages))]
        asyncio.get_running_loop().call_later(MAX_SECONDS, self._expire, key, page.read_at)

    def clear(self) -> None:
        self._pages.clear()

    def _expire(self, key: object, read_at: float) -> None:
        if key in self._pages and self._pages[key].read_at == read_at:
            del self._pages[key]


def mark_cached(result: PageResult, page: Page) -> PageResult:
    result["cached"], result["age_seconds"] = True, round(time.monotonic() - page.read_at)
    return result
