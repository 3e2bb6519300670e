"""`Browser`: the hardened `browse_page`."""

import asyncio
import contextlib
import dataclasses
import functools
import logging
import os
import re
import ssl
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from pathlib import Path
from typing import Any, Self

from harness import loop
from harness.browser import policy_file, results
from harness.browser.results import Window, refusal
from harness.errors import ConfigError, SandboxError, require_number
from harness.gateway.gateway import Gateway, Internet, Refusal, Upstream
from harness.policy.addresses import AddressRules
from harness.policy.allowlist import Allowlist
from harness.policy.urls import MAX_URL_LENGTH, UrlError, parse_url
from harness.resources import BROWSER_IMAGE, PLAYWRIGHT_VERSION
from harness.sandbox import pool
from harness.sandbox.link import START_SECONDS, Link
from harness.sandbox.sandbox import Sandbox
from harness.text import printable
from harness.tunnel.frames import MAX_FRAME, Json, ProtocolError
from harness.tunnel.streams import Stream

log = logging.getLogger("harness")


class Browser:
    """Reads approved pages, each in a fresh container with no network. See docs/reference.md."""

    _gateway_type = Gateway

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
        self._addresses = AddressRules(resolve, private_ranges)
        self._upstream = upstream or Internet()
        self._listeners = [audit] if audit else []
        self._limits = {"timeout": timeout_seconds, "wait": min(wait_seconds, timeout_seconds / 2)}
        self._sandbox = sandbox or Sandbox.container(image=BROWSER_IMAGE)
        self._check_sandbox()
        life = START_SECONDS + timeout_seconds + (pool.IDLE_SECONDS if warm else 0)
        self._certificates = _certificates(ca_cert)
        self._pool = pool.Pool(
            functools.partial(launch, self._sandbox, self._certificates, life), warm
        )
        self._slots, self._capacity = asyncio.Semaphore(concurrency), concurrency + queue
        self._calls: set[asyncio.Task[Json]] = set()
        self._closed = False
        # A Browser that is dropped unclosed, as when a cell is rerun, must not stay warm for ever.
        self._dropped = weakref.finalize(self, _close_pool, self._pool)
        self._dropped.atexit = False

    @classmethod
    def from_policy(cls, path: str | os.PathLike[str], **overrides: Any) -> Self:
        """Take the settings from a TOML policy file. Keyword arguments replace the file's."""
        settings = policy_file.read_policy(path)
        with policy_file.naming(path):
            return cls(**settings | overrides)

    def browse_page(
        self, url: str, *, offset: int = 0, max_chars: int = 4000, links: bool = False
    ) -> Json:
        """Read one page. A refusal or a failure is returned as {error, code, blocked}."""
        return loop.run(self._browse(url, Window(offset, max_chars, links)))

    async def abrowse_page(
        self, url: str, *, offset: int = 0, max_chars: int = 4000, links: bool = False
    ) -> Json:
        return await loop.arun(self._browse(url, Window(offset, max_chars, links)))

    def wait_until_warm(self) -> None:
        """Wait for `warm` containers to be ready. Raises SandboxError if they cannot be."""
        if not self._closed:
            loop.run(self._pool.fill())

    def close(self) -> None:
        """End all calls, and return when every container is gone."""
        loop.run(self._close())

    def __enter__(self) -> Self:
        return loop.run(self.__aenter__())

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        if self._closed:
            raise ConfigError("This Browser has been closed; make a new one.")
        try:
            await loop.arun(self._pool.fill())
        except BaseException:
            await loop.arun(self._close())
            raise
        return self

    async def __aexit__(self, *exception: object) -> None:
        await loop.arun(self._close())

    async def _close(self) -> None:
        self._closed = True
        self._dropped.detach()
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        await asyncio.shield(loop.spawn(self._pool.close()))

    def _audit(self, event: Json) -> None:
        for listener in self._listeners:
            listener(event)

    def _new_gateway(self) -> Gateway:
        return self._gateway_type(self.allowlist, self._addresses, self._upstream, self._audit)

    async def _browse(self, url: str, window: Window) -> Json:
        gateway = self._new_gateway()
        try:
            window.check()
            url = self._check_url(url, gateway)
            return await self._admit(lambda: self._read(url, window, gateway))
        except Refusal as refused:
            return results.failure(refused, gateway)

    async def _admit(self, work: Callable[[], Coroutine[Any, Any, Json]]) -> Json:
        """Run a call if there is room for it, in a task that `close` can end."""
        if self._closed or len(self._calls) >= self._capacity:
            raise refusal("closed" if self._closed else "busy")
        call = loop.spawn(work())
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        try:
            await asyncio.wait([call])
        finally:
            call.cancel()
        if call.cancelled():
            raise refusal("closed")
        return call.result()

    async def _read(self, url: str, window: Window, gateway: Gateway) -> Json:
        async with self._container(gateway) as link, self._watching(link, gateway):
            request = {"url": url, **self._limits, **dataclasses.asdict(window)}
            answer = await link.tunnel.call("read", request, results.MAX_ANSWER)
            return self._page(answer, window, gateway)

    def _page(self, answer: Json, window: Window, gateway: Gateway) -> Json:
        if gateway.exhausted:
            raise refusal("too_large")
        if "failure" in answer:
            raise results.explain(answer, gateway)
        final = self._check_final_url(results.field(answer, "url", str))
        return results.page(answer, final, window, gateway)

    @contextlib.asynccontextmanager
    async def _container(
        self, gateway: Gateway, start: Callable[[], Awaitable[Link]] | None = None
    ) -> AsyncIterator[Link]:
        """A container that nothing has used. Its slot is free again only once it is destroyed."""
        await self._slots.acquire()
        try:
            link = await (start or self._pool.take)()
        except BaseException as error:
            self._slots.release()
            if isinstance(error, SandboxError):
                log.error("%s", error)  # The remedy is for the operator, not for the model.
                raise refusal("no_sandbox") from error
            raise
        link.tunnel.serve = functools.partial(self._serve, gateway)
        try:
            yield link
        finally:
            slots = self._slots
            self._pool.discard(link).add_done_callback(lambda gone: slots.release())

    @contextlib.asynccontextmanager
    async def _watching(self, link: Link, gateway: Gateway) -> AsyncIterator[None]:
        """Hold one exchange to the time limit, and give each way of failing its code."""
        try:
            async with asyncio.timeout(self._limits["timeout"] + 1):
                yield
        except TimeoutError:
            raise refusal("too_large" if gateway.exhausted else "timeout") from None
        except ProtocolError:
            raise refusal("protocol_error") from None
        except (OSError, Refusal) as error:
            if isinstance(error, Refusal) and error.code != "browser_crashed":
                raise
            if link.broke_protocol:
                raise refusal("protocol_error") from None
            codes = {"out_of_memory": "out_of_memory", "lost": "sandbox_lost"}
            raise refusal(codes.get(await link.cause(), "browser_crashed")) from None

    async def _serve(self, gateway: Gateway, request: Json, stream: Stream) -> None:
        """All that a container can ask of the host."""
        if request.get("op") == "connect":
            await gateway.serve(request, stream)
        elif request.get("op") == "document":
            gateway.connections += 1
            url = results.field(await stream.read_json(MAX_FRAME), "url", str)
            await stream.write_json(
                {"go": not gateway.exhausted and self._check_document(url, gateway)}
            )

    def _check_sandbox(self) -> None:
        if not isinstance(self._sandbox, Sandbox) or self._sandbox.declaration.network:
            raise ConfigError(
                "sandbox must be a Sandbox with network=False: with a network of its own, "
                "the browser could go around the gateway."
            )

    def _check_url(self, url: str, gateway: Gateway) -> str:
        """Refuse, before any container starts, what the URL alone decides."""
        decision = self.allowlist.check(url)
        if decision.allowed:
            return decision.url
        refused = Refusal(decision.code, decision.reason)
        if decision.url:
            parsed = parse_url(decision.url)
            gateway.block(parsed.host, parsed.port, refused)
        raise refused

    def _check_document(self, url: str, gateway: Gateway) -> bool:
        """The rules finer than host and port. Hosts that are not listed are left to the gateway."""
        try:
            parsed = parse_url(url[:MAX_URL_LENGTH], 1 << 17)
        except UrlError:
            return False
        decision = self.allowlist.check(url if parsed.had_credentials else parsed.origin)
        listed = self.allowlist.check_connection(parsed.host, parsed.port).allowed
        if decision.allowed or not (listed or gateway.stops_documents):
            return True
        gateway.stopped = parsed.host
        gateway.block(parsed.host, parsed.port, Refusal(decision.code, decision.reason))
        return False

    def _check_final_url(self, url: str) -> str:
        try:
            final = parse_url(url[: 2 * MAX_URL_LENGTH], 1 << 18)
        except UrlError:
            raise Refusal("redirect_blocked", "The page left the web; try another page.") from None
        if not (decision := self.allowlist.check(final.origin)):
            raise results.redirected(final.host, decision.reason)
        return final.href[:MAX_URL_LENGTH]


async def launch(
    sandbox: Sandbox,
    certificates: list[str],
    seconds: float,
    spare: bool,
    guest: str = "browser.chromium",
) -> Link:
    settings = {"playwright": PLAYWRIGHT_VERSION, "certificates": certificates, "rehearse": spare}
    sandboxed = sandbox.declaration.chromium_sandbox
    link = await Link.start(sandbox, guest, settings | {"sandboxed": sandboxed}, seconds)
    if (found := link.about.get("playwright")) != PLAYWRIGHT_VERSION:
        await asyncio.shield(link.close())
        raise SandboxError(
            f"{sandbox.declaration.image} has Playwright {printable(str(found)[:20])}, and this "
            f"harness needs {PLAYWRIGHT_VERSION}. Rebuild it: `harness setup --rebuild`."
        )
    walls = link.about.get("renderer")
    if sandboxed and not (isinstance(walls, dict) and walls and all(walls.values())):
        await asyncio.shield(link.close())
        raise SandboxError(
            f"Chromium's sandbox could not be shown to confine its renderer: {walls!r:.300}. "
            "It needs Linux 5.9 or later, and not gVisor. Otherwise turn chromium_sandbox off."
        )
    return link


def _close_pool(spares: pool.Pool) -> None:
    loop.submit(spares.close())


def _certificates(path: str | os.PathLike[str] | None) -> list[str]:
    """The certificates in a PEM file, and nothing else of it: it may hold a private key too."""
    if path is None:
        return []
    try:
        text = Path(path).expanduser().read_text(errors="replace")
        found = re.findall("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", text)
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata="\n".join(found))
    except (ssl.SSLError, ValueError, TypeError):
        raise ConfigError(
            f"ca_cert {path} holds no valid certificate in PEM form. "
            "Convert it with `openssl x509 -inform der -in FILE`."
        ) from None
    except OSError as error:
        raise ConfigError(f"ca_cert {path} cannot be read: {error.strerror}.") from None
    return found
