"""`Browser`: the hardened `browse_page`."""

import os
from collections.abc import Callable, Iterable
from typing import Any, Self

from harness import loop
from harness.browser import policy_file
from harness.browser.containers import Containers
from harness.browser.gateway_setup import make_inspector, make_proxy
from harness.browser.logins import Logins
from harness.browser.profile import Profile, read_certificates
from harness.browser.read.cache import KeptPages
from harness.browser.read.page import MAX_ANSWER, Page, Window, masked
from harness.browser.tool_schema import Find, Format, Links, Main, MaxChars, Offset, Tool, Url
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
        user_agent: str | None = None,
        language: str | None = None,
        proxy: str | None = None,
        proxy_resolves: bool = False,
        any_public: str | None = None,
        requests: Iterable[str] = (),
        attach: Iterable[str] = (),
        logins: Logins | None = None,
    ) -> None:
        require_number("warm", warm, 0, 256, whole=True)
        require_number("concurrency", concurrency, 1, 1024, whole=True)
        require_number("queue", queue, 0, 100_000, whole=True)
        require_number("timeout_seconds", timeout_seconds, 0.1, 600, whole=False)
        require_number("wait_seconds", wait_seconds, 0, 600, whole=False)
        self.allowlist = Allowlist(allow, subresources=subresources, any_public=any_public)
        self.rules = PageRules(self.allowlist)
        addresses, audit = AddressRules(resolve, private_ranges), audit or (lambda event: None)
        way_out = make_proxy(proxy, proxy_resolves, self.allowlist)
        profile = Profile(read_certificates(ca_cert), user_agent, language)
        inspector, profile = make_inspector(self.allowlist, requests, attach, logins, profile)
        self.gateway = Gateway(
            self.allowlist, addresses, upstream or Internet(), audit, way_out, inspector
        )
        self._kept = KeptPages()
        self.timing = {"timeout": timeout_seconds, "wait": min(wait_seconds, timeout_seconds / 2)}
        sandbox = sandbox or Sandbox.container(image=BROWSER_IMAGE)
        self.containers = self._containers_type(
            sandbox, profile, timeout_seconds, warm, concurrency, queue
        )

    @classmethod
    def from_policy(cls, path: str | os.PathLike[str], **overrides: Any) -> Self:
        """Take the settings from a TOML policy file. Keyword arguments replace the file's."""
        settings = policy_file.read_policy(path)
        with policy_file.naming(path):
            return cls(**settings | overrides)

    def browse_page(
        self,
        url: Url,
        *,
        offset: Offset = None,
        max_chars: MaxChars = 4000,
        links: Links = False,
        main: Main = False,
        find: Find = None,
        format: Format = "text",
    ) -> Json:
        """Read a web page, a PDF or a text file, in a fresh browser that remembers nothing. Use
        `find` for one fact and `main` for an article. A #fragment starts the text there, and a
        truncated result has an outline whose offsets you can go to. ^ and _ mark raised and lowered
        text, ~~ struck text, and [ ] a picture. `incomplete` says what could not be seen.

        A refusal or a failure is returned as {error, code, blocked}.
        """
        return loop.run(self._browse(url, Window(offset, max_chars, links, main, find, format)))

    async def abrowse_page(
        self,
        url: str,
        *,
        offset: int | None = None,
        max_chars: int = 4000,
        links: bool = False,
        main: bool = False,
        find: str | None = None,
        format: str = "text",
    ) -> Json:
        return await loop.arun(
            self._browse(url, Window(offset, max_chars, links, main, find, format))
        )

    def new_visit(self, *, strict: bool = False) -> Visit:
        """The host's side of one container: for one call here, and for a task's life there."""
        return Visit(self.rules, self.gateway, strict=strict)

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
        visit = self.new_visit()
        try:
            BROWSE_PAGE.check({"url": "", **vars(window)})  # The page rules judge the URL.
            url = visit.check_url(url)
            if kept := self._kept.recall(window.key(url), window):
                return visit.conclude(kept)
            self._kept.forget(window.key(url))
            return visit.conclude(
                await self.containers.admit(lambda: self._read(visit, url, window))
            )
        except Refusal as refused:
            return visit.conclude(refused)

    async def _read(self, visit: Visit, url: str, window: Window) -> Json:
        async with self.containers.claim() as link, visit.watching(link, self.timing["timeout"]):
            link.tunnel.serve = visit.serve
            request = {"url": url, **self.timing, **window.options}
            answer = await link.tunnel.call("read", request, MAX_ANSWER)
            answer = masked(answer, visit.mask) if visit.mask else answer  # Before it is cut.
            page = Page(answer, visit.check_answer(answer), visit.record, window)
        result = page.show(window)
        if result.keys() & {"next_offset", "matches"} and not visit.record.unlogged:
            self._kept.keep(
                window.key(url), page
            )  # Never by its final URL, which a page can choose.
        return result


BROWSE_PAGE = Tool.of(Browser.browse_page, "browser", read_only=True)
