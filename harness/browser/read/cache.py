"""Pages that have more to give, so that the next part costs no load and fits the last."""

import asyncio
import time

from harness.browser.read.page import Page, Window
from harness.tunnel.frames import Json

KEPT_PAGES, KEPT_BYTES, KEPT_SECONDS = 16, 32 << 20, 120


class KeptPages:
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
