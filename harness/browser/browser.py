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
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import ProtocolError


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
    ) -> None:
        require_number("warm", warm, 0, 256, whole=True)
        require_number("concurrency", concurrency, 1, 1024, whole=True)
        require_number("queue", queue, 0, 100_000, whole=True)
        require_number("timeout_seconds", timeout_seconds, 0.1, 600, whole=False)
        require_number("wait_seconds", wait_seconds, 0, 600, whole=False)
        if hidden_text not in ("drop", "keep"):
            raise ConfigError('hidden_text must be "drop" or "keep".')
        self.reading = {"keep_hidden": hidden_text == "keep"}  # For every read, and a task's too.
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
        profile = Profile(read_certificates(ca_cert), user_agent, language)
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
    ) -> PageResult | Failure:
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
        format: TextFormat = "text",
    ) -> PageResult | Failure:
        return await loop.arun(
            self._browse(url, Window(offset, max_chars, links, main, find, format))
        )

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

    async def _browse(self, url: str, window: Window) -> PageResult | Failure:
        visit = self.new_visit()
        try:
            BROWSE_PAGE.check({"url": "", **vars(window)})  # The page rules judge the URL.
            url = visit.check_url(url)
            key = window.key(url)  # Never its final URL, which a page can choose.
            cached = self._cache.get(key, window)
            page = cached or await self.containers.admit(lambda: self._load(visit, url, window))
        except (Refusal, ProtocolError) as error:
            return visit.fail(error)
        result = await loop.blocking(page.show, window)
        await visit.report_links(page, result["text"])
        if cached:
            mark_cached(result, page)
        elif result.keys() & {"next_offset", "matches"} and not visit.record.unlogged:
            self._cache.put(key, page)
        return visit.succeed(result)

    async def _load(self, visit: Visit, url: str, window: Window) -> Page:
        async with self.containers.claim() as link:
            visit.attach(link)
            request = {"url": url, **self.timing, **self.reading, **window.options}
            answer = await visit.call(link, "read", request, self.timing["timeout"])
            return await visit.accept(answer, window)


BROWSE_PAGE = Tool.of(Browser.browse_page, "browser", read_only=True)
