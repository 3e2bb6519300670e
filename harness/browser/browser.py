"""`Browser`: the hardened `browse_page`."""

import os
from collections.abc import Callable, Iterable
from typing import Any, Self

from harness import loop
from harness.browser import policy_file
from harness.browser.certificates import read_certificates
from harness.browser.containers import Containers
from harness.browser.page import MAX_ANSWER, KeptPages, Page, Window
from harness.browser.tools import Links, MaxChars, Offset, Tool, Url
from harness.browser.visit import Visit
from harness.errors import ConfigError, Refusal, require_number
from harness.gateway.gateway import Gateway, Internet, Upstream
from harness.policy.addresses import AddressRules
from harness.policy.allowlist import Allowlist
from harness.policy.pages import PageRules
from harness.resources import BROWSER_IMAGE
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import Json


class Browser:
    """Reads approved pages, each in a fresh container with no network. See docs/reference.md."""

    _containers_type = Containers

    def __init__(
        self,
        allow: Iterable[str] = (),
        *,
        subresources: Iterable[str] = (),
        resolve: Iterable[str] = (),
        private_ranges: Iterable[str] = (),
        ca_cert: str | os.PathLike[str] | None = None,
        warm: int = 0,
        concurrency: int = 4,
        queue: int = 64,
        timeout_seconds: float = 15,
        wait_seconds: float = 5,
        sandbox: Sandbox | None = None,
        upstream: Upstream | None = None,
        audit: Callable[[Json], None] | None = None,
    ) -> None:
        require_number("warm", warm, 0, 256, whole=True)
        require_number("concurrency", concurrency, 1, 1024, whole=True)
        require_number("queue", queue, 0, 100_000, whole=True)
        require_number("timeout_seconds", timeout_seconds, 0.1, 600, whole=False)
        require_number("wait_seconds", wait_seconds, 0, 600, whole=False)
        self.allowlist = Allowlist(allow, subresources=subresources)
        self.rules = PageRules(self.allowlist)
        addresses, audit = AddressRules(resolve, private_ranges), audit or (lambda event: None)
        self.gateway = Gateway(self.allowlist, addresses, upstream or Internet(), audit)
        self._kept = KeptPages()
        self.timing = {"timeout": timeout_seconds, "wait": min(wait_seconds, timeout_seconds / 2)}
        sandbox, roots = (
            sandbox or Sandbox.container(image=BROWSER_IMAGE),
            read_certificates(ca_cert),
        )
        self.containers = self._containers_type(
            sandbox, roots, timeout_seconds, warm, concurrency, queue
        )

    @classmethod
    def from_policy(cls, path: str | os.PathLike[str], **overrides: Any) -> Self:
        """Take the settings from a TOML policy file. Keyword arguments replace the file's."""
        settings = policy_file.read_policy(path)
        with policy_file.naming(path):
            return cls(**settings | overrides)

    def browse_page(
        self, url: Url, *, offset: Offset = 0, max_chars: MaxChars = 4000, links: Links = False
    ) -> Json:
        """Read a web page's visible text, in a fresh browser that remembers nothing.

        A refusal or a failure is returned as {error, code, blocked}.
        """
        return loop.run(self._browse(url, Window(offset, max_chars, links)))

    async def abrowse_page(
        self, url: str, *, offset: int = 0, max_chars: int = 4000, links: bool = False
    ) -> Json:
        return await loop.arun(self._browse(url, Window(offset, max_chars, links)))

    def wait_until_warm(self) -> None:
        """Wait for `warm` containers to be ready. Raises SandboxError if they cannot be."""
        loop.run(self.containers.pool.fill())

    def close(self) -> None:
        """End all calls, and return when every container is gone."""
        loop.run(self._close())

    def __enter__(self) -> Self:
        return loop.run(self.__aenter__())

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        if self.containers.closed:
            raise ConfigError("This Browser has been closed; make a new one.")
        try:
            await loop.arun(self.containers.pool.fill())
        except BaseException:
            await loop.arun(self._close())
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await loop.arun(self._close())

    async def _close(self) -> None:
        await self.containers.close()
        self._kept.clear()

    async def _browse(self, url: str, window: Window) -> Json:
        visit = Visit(self.rules, self.gateway)
        try:
            BROWSE_PAGE.check({"url": "", **vars(window)})  # The page rules judge the URL.
            url = visit.check_url(url)
            if kept := self._kept.recall(url, window):
                return kept
            self._kept.forget(url)
            return visit.conclude(
                await self.containers.admit(lambda: self._read(visit, url, window))
            )
        except Refusal as refused:
            return visit.conclude(refused)

    async def _read(self, visit: Visit, url: str, window: Window) -> Json:
        async with self.containers.claim() as link, visit.watching(link, self.timing["timeout"]):
            link.tunnel.serve = visit.serve
            request = {"url": url, **self.timing, "links": window.links}
            answer = await link.tunnel.call("read", request, MAX_ANSWER)
            page = Page(answer, visit.check_answer(answer), visit.record, links=window.links)
        if "next_offset" in (result := page.show(window)) and not visit.record.unlogged:
            for key in {url, result["url"]}:  # A caller may go on from where a redirect led.
                self._kept.keep(key, page)
        return result


BROWSE_PAGE = Tool.of(Browser.browse_page, "browser", read_only=True)
