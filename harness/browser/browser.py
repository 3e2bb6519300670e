"""`Browser`: the hardened `browse_page`."""

import os
from collections.abc import Callable, Iterable
from typing import Any, Self

from harness import loop
from harness.browser import policy_file
from harness.browser.approver import Approve
from harness.browser.containers import Containers
from harness.browser.gateway_setup import (
    load_credentials,
    load_request_rules,
    make_inspector,
    make_proxy,
)
from harness.browser.lockdown.advice import Advice
from harness.browser.lockdown.learning import Learner
from harness.browser.lockdown.learnt_file import LearntFile
from harness.browser.logins import Logins
from harness.browser.profile import Profile, read_certificates
from harness.browser.read import awaiting
from harness.browser.read.awaiting import WaitFor
from harness.browser.read.cache import PageCache, mark_cached
from harness.browser.read.page import Page, Window
from harness.browser.tool_schema import Find, Format, Links, Main, MaxChars, Offset, Tool, Url
from harness.browser.visit import Visit
from harness.errors import ConfigError, Refusal, require_number
from harness.gateway import approval
from harness.gateway.gateway import Gateway, Internet, Upstream
from harness.policy.addresses import AddressRules
from harness.policy.allowlist import Allowlist, AnyPublic, strings
from harness.policy.masking import Mask
from harness.policy.pages import PageRules
from harness.policy.passed_headers import PassedHeaders
from harness.policy.requests import Writes
from harness.resources import BROWSER_IMAGE
from harness.results import AuditEvent, Failure, HiddenText, PageResult, TextFormat
from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import Json, ProtocolError

# A page of up to this many characters is cut at once. A thread would have to wait for a core,
# since the container is being removed.
SHORT_PAGE = 20_000


class Browser:
    """Reads approved pages, each in a fresh container with no network. See docs/reference.md."""

    containers_type = Containers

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
        audit: Callable[[AuditEvent], None] | None = None,
        user_agent: str | None = None,
        language: str | None = None,
        proxy: str | None = None,
        proxy_resolves: bool = False,
        any_public: AnyPublic | None = None,
        requests: Iterable[str] = (),
        attach: Iterable[str] = (),
        logins: Logins | None = None,
        pass_headers: Iterable[str] = (),
        writes: Writes | None = None,
        learn: str | os.PathLike[str] | None = None,
        approve: Approve | None = None,
        hidden_text: HiddenText = "drop",
        timezone: str | None = None,
    ) -> None:
        require_number("warm", warm, 0, 256, whole=True)
        require_number("concurrency", concurrency, 1, 1024, whole=True)
        require_number("queue", queue, 0, 100_000, whole=True)
        require_number("timeout_seconds", timeout_seconds, 0.1, 600, whole=False)
        require_number("wait_seconds", wait_seconds, 0, 600, whole=False)
        if hidden_text not in ("drop", "keep"):
            raise ConfigError('hidden_text must be "drop" or "keep".')
        if approve is not None and not callable(approve):
            raise ConfigError(
                "approve must be a function that takes a request, and returns a bool."
            )
        lists = {
            "allow": strings("allow", allow),
            "subresources": strings("subresources", subresources),
            "resolve": strings("resolve", resolve),
            "private_ranges": strings("private_ranges", private_ranges),
            "attach": strings("attach", attach),
            "requests": strings("requests", requests),
            "pass_headers": strings("pass_headers", pass_headers),
        }
        self.allowlist = allowlist = Allowlist(
            lists["allow"], subresources=lists["subresources"], any_public=any_public
        )
        self.rules, self.logins, self._approve = PageRules(allowlist), logins or Logins(), approve
        addresses = AddressRules(lists["resolve"], lists["private_ranges"])
        way_out = make_proxy(proxy, proxy_resolves, allowlist)
        profile = Profile(read_certificates(ca_cert), user_agent, language, timezone)
        sandbox = sandbox or Sandbox.container(image=BROWSER_IMAGE)

        credentials = load_credentials(lists["attach"], self.logins, allowlist)
        # Its tasks add the passwords that they are given.
        self.mask = Mask(text for credential in credentials for text in credential.secrets)
        self.request_rules = request_rules = load_request_rules(
            lists["requests"], credentials, allowlist, writes, learning=learn is not None
        )
        passed = PassedHeaders(lists["pass_headers"], allowlist)
        self._learner: Learner | None = None
        if learn is not None:
            settings = policy_file.as_settings(
                **lists,
                writes=writes,
                any_public=any_public,
                ca_cert=ca_cert,
                proxy=proxy,
                proxy_resolves=proxy_resolves,
                user_agent=user_agent,
                language=language,
                timezone=timezone,
                timeout_seconds=timeout_seconds,
                wait_seconds=wait_seconds,
                hidden_text=hidden_text,
            )
            file = LearntFile(learn, settings, policy_file.as_sandbox_table(sandbox))
            self._learner = Learner(file, self.mask)
        self.observer = self._learner or Advice(self.mask)
        inspector, profile = make_inspector(
            allowlist, request_rules, passed, credentials, self.observer, self.mask, profile
        )

        learner = self._learner

        def record(event: AuditEvent) -> None:
            if audit:
                audit(event)
            if learner:
                learner.note_decision(event)

        self.gateway = Gateway(
            allowlist, addresses, upstream or Internet(), record, way_out, inspector
        )
        self._cache = PageCache(self.mask)
        self.timing = {"timeout": timeout_seconds, "wait": min(wait_seconds, timeout_seconds / 2)}
        life = timeout_seconds + (approval.CALL_SECONDS if request_rules.can_ask else 0)
        # For every read, and a task's too.
        self.reading = {"keep_hidden": hidden_text == "keep", "socket_seconds": self.timing["wait"]}
        self.containers = self.containers_type(sandbox, profile, life, warm, concurrency, queue)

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
        wait_for: WaitFor = None,
    ) -> PageResult | Failure:
        """Read a web page, a PDF or a text file, in a fresh browser that remembers nothing. Use
        `find` for one fact and `main` for an article. A #fragment starts the text there, and a
        truncated result has an outline whose offsets you can go to. ^ and _ mark raised and lowered
        text, ~~ struck text, and [ ] a picture or a field's value. `incomplete` says what could not
        be seen.

        A refusal or a failure is returned as {error, code, blocked}.
        """
        window = Window(offset, max_chars, links, main, find, format)
        return loop.run(self._browse(url, window, wait_for))

    async def abrowse_page(
        self,
        url: str,
        *,
        offset: int | None = None,
        max_chars: int = 4000,
        links: bool = False,
        main: bool = False,
        find: str | None = None,
        format: TextFormat = "text",
        wait_for: str | None = None,
    ) -> PageResult | Failure:
        window = Window(offset, max_chars, links, main, find, format)
        return await loop.arun(self._browse(url, window, wait_for))

    def new_visit(self, *, for_task: bool = False) -> Visit:
        """The host's side of one container: for one call here, and for a task's life there."""
        return Visit(self.rules, self.gateway, self.mask, self._approve, for_task=for_task)

    def wait_until_warm(self) -> None:
        """Wait for `warm` containers to be ready. Raises SandboxError if they cannot be."""
        loop.run(self.containers.pool.fill())

    def close(self) -> None:
        """End all calls, and return when every container is gone. With `learn`, write its file."""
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
        self._cache.clear()
        if learner := self._learner:
            self._learner = None
            await loop.blocking(learner.save)

    async def _browse(self, url: str, window: Window, words: str | None) -> PageResult | Failure:
        visit, appeared = self.new_visit(), True
        try:
            # The page rules judge the URL.
            BROWSE_PAGE.check({"url": "", **vars(window), "wait_for": words})
            url, words = visit.check_url(url), (words or "").strip()
            key = window.key(url)  # Never its final URL, which a page can choose.
            cached = self._cache.get(key, window)
            if cached and words and not await loop.blocking(Page.says, cached, words):
                cached = None
            if words and not cached:
                page, appeared = await self.containers.admit(
                    lambda: self._load_and_wait(visit, url, window, words)
                )
            else:
                page = cached or await self.containers.admit(lambda: self._load(visit, url, window))
        except (Refusal, ProtocolError) as error:
            return visit.fail(error)
        if page.total_chars <= SHORT_PAGE and not (window.find or window.links):
            result = page.show(window)
        else:
            result = await loop.blocking(page.show, window)
        if not appeared:
            awaiting.say_missing(result)
        await visit.report_links(page, result["text"])
        if cached:
            mark_cached(result, page)
        elif result.keys() & {"next_offset", "matches"} and not visit.record.unlogged:
            self._cache.put(key, page)
        return visit.succeed(result)

    async def _load(self, visit: Visit, url: str, window: Window) -> Page:
        async with self.containers.claim() as link:
            visit.attach(link)
            return await self._read(visit, link, window, {"url": url})

    async def _load_and_wait(
        self, visit: Visit, url: str, window: Window, words: str
    ) -> tuple[Page, bool]:
        """The page, and whether the words appeared on it."""
        async with self.containers.claim() as link:
            visit.attach(link)
            clock, timeout = visit.record.approvals.clock, self.timing["timeout"]
            ends, urls = clock() + timeout, iter([url])  # Only the first look loads it.
            brief = {"wait": awaiting.LOOK_SECONDS, "socket_seconds": 0, "again": True}

            async def look() -> Page:
                request = {"url": next(urls, None), "timeout": max(ends - clock(), 0.1), **brief}
                return await self._read(visit, link, Window(), request)

            appeared = await awaiting.appear(words, look, timeout, clock)
            left = max(ends - clock(), 1)
            wait = min(self.timing["wait"], left / 2)
            last = {"url": None, "timeout": left, "wait": wait, "socket_seconds": 0}
            return await self._read(visit, link, window, last), appeared

    async def _read(self, visit: Visit, link: Link, window: Window, request: Json) -> Page:
        request = self.timing | self.reading | window.options | request
        return await visit.accept(
            await visit.call(link, "read", request, request["timeout"]), window
        )


BROWSE_PAGE = Tool.of(Browser.browse_page, "browser", read_only=True)
