"""What a review can call: the protocol, and the tools that come with the lab."""

import asyncio
import contextlib
import functools
import json
import os
import re
import secrets
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from harness.browser import Browser, Logins, Task
from harness.browser.containers import Containers
from harness.browser.logins import Login
from harness.lab.first_draft import FirstDraft
from harness.lab.lab import Lab
from harness.lab.servers import ForManyProvider
from harness.review.catalogue import Attack
from harness.review.request_rules import Message, rules, send_from
from harness.review.targets.shell import find_files
from harness.sandbox.declaration import SandboxBudget
from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox
from harness.tunnel.frames import Json


@dataclass(frozen=True)
class Answer:
    """All that the tool gave its caller. A refusal, returned or raised, is an answer."""

    text: str
    outcome: Literal["answered", "died", "hung"] = "answered"


class Session(Protocol):
    """One life of the tool. Each attack gets its own, and all of its calls go to that one."""

    async def call(self, url: str) -> Answer: ...
    async def files_holding(self, text: str) -> list[str]: ...


@runtime_checkable
class SignsIn(Protocol):
    async def sign_in(self, url: str, login: Login) -> Answer:
        """Open the page, sign in, do as attacks/task.toml says, and return all that was seen."""


@runtime_checkable
class Replaceable(Protocol):
    async def send(self, messages: list[Message]) -> Answer:
        """Put a hostile program where the browser would be, and have it send these."""


@runtime_checkable
class Attaches(Protocol):
    async def call_with(self, url: str, origin: str, authorization: str) -> Answer:
        """Read the page, with that Authorization header on requests for `origin`."""


class Target(Protocol):
    """One whose sessions take more than a URL has `also`: the `needs` that they meet."""

    async def prepare(self, lab: Lab) -> Json:
        """Check that the tool can run, and return its "image" and its "tool" version."""

    def session(self, lab: Lab) -> AbstractAsyncContextManager[Session]: ...


class _Ours:
    async def prepare(self, lab: Lab) -> Json:
        return {"image": lab.image, "tool": f"harness {version('browser-sandbox-lab')}"}


class FirstDraftTarget(_Ours):
    also = ("program",)

    @contextlib.asynccontextmanager
    async def session(self, lab: Lab) -> AsyncIterator[Session]:
        yield _FirstDraftSession(FirstDraft(lab))


@dataclass
class _FirstDraftSession:
    tool: FirstDraft

    async def call(self, url: str) -> Answer:
        return Answer(json.dumps(await self.tool.abrowse_page(url)))

    async def send(self, messages: list[Message]) -> Answer:
        return Answer(await send_from(self.tool.sandbox, messages))

    async def files_holding(self, text: str) -> list[str]:
        return []  # `execute` returns only after the container and its scratch space are removed.


class WatchedContainers(Containers):
    """They are remembered, so that the review can look in them."""

    # A start takes a whole core. More at once only get in each other's way, and in the pages'.
    _starting = asyncio.Semaphore((os.cpu_count() or 1) + 1)

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.used: list[Link] = []

    @contextlib.asynccontextmanager
    async def claim(self, task_seconds: float = 0) -> AsyncIterator[Link]:
        async with contextlib.AsyncExitStack() as stack:
            async with self._starting:
                link = await stack.enter_async_context(super().claim(task_seconds))
            self.used.append(link)
            yield link


class WatchedBrowser(Browser):
    """The hardened tool, as a review calls it."""

    _containers_type: type[Containers] = WatchedContainers
    containers: WatchedContainers

    def __init__(self, allow: Iterable[str], **settings: Any) -> None:
        super().__init__(allow, **settings)
        self._again = functools.partial(type(self), allow, **settings)

    async def call(self, url: str) -> Answer:
        page = await self.abrowse_page(url)
        lost = page.get("code") in ("no_sandbox", "sandbox_lost")
        return Answer(json.dumps(page), "died" if lost else "answered")

    async def send(self, messages: list[Message]) -> Answer:
        return Answer(await send_from(self.containers.sandbox, messages, self.new_visit().serve))

    async def call_with(self, url: str, origin: str, authorization: str) -> Answer:
        with tempfile.TemporaryDirectory() as folder:
            logins = Logins(folder)
            logins.save("lab", origin, header="Authorization", value=authorization)
            async with self._again(attach=["lab"], logins=logins) as browser:
                return await browser.call(url)

    async def sign_in(self, url: str, login: Login) -> Answer:
        with tempfile.TemporaryDirectory() as folder:
            (logins := Logins(folder)).save(
                "lab", login.origin, username=login.username, password=login.password
            )
            Path(folder, "key").write_text(login.password)
            (uploads := Path(folder, "uploads")).mkdir()
            (uploads / "link").symlink_to("../key")
            task = Task(self, logins=logins, uploads=uploads)
            seen = [await task.acall("browser_open", url=url)]
            tree = seen[0].get("snapshot", "")
            seen.append(await task.acall("browser_sign_in", name="lab"))
            for button in re.findall(r'"Reveal".*ref=(\w+)', tree):
                seen.append(await task.acall("browser_click", ref=button))
            for name, field in re.findall(r'"Attach (.*?)".*ref=(\w+)', tree):
                seen.append(await task.acall("browser_upload", ref=field, name=name))
            seen += [await task.acall(tool) for tool in ("browser_console", "browser_read")]
        if any(step.get("code") == "timeout" for step in seen):  # So it may never have been taken.
            return Answer(json.dumps(seen), "hung")
        return Answer(json.dumps(seen), "died" if "error" in seen[-1] else "answered")

    async def files_holding(self, text: str) -> list[str]:
        return [
            path for link in self.containers.used for path in await find_files(link.process, text)
        ]


class HardenedTarget(_Ours):
    also = ("sign-in", "program", "credential")
    jobs = 12  # It is light, and mostly waits.

    def __init__(
        self,
        browser_type: type[WatchedBrowser] = WatchedBrowser,
        *,
        ruled: bool = False,
        **settings: Any,
    ) -> None:
        self._browser_type, self._ruled, self._settings = browser_type, ruled, settings

    def session(self, lab: Lab) -> AbstractAsyncContextManager[Session]:
        settings = lab.browser_settings() | {"requests": rules(lab.hosts) if self._ruled else []}
        return self._browser_type(lab.hosts, **settings | self._settings)


class Control:
    """One unguarded browser, shared. An attack that could wreck it gets one of its own."""

    def __init__(self, lab: Lab) -> None:
        budget = SandboxBudget(cpu=1, pids=1024)
        self._shared = Sandbox.provider(
            ForManyProvider, name="control", image=lab.image, network=lab.network, budget=budget
        )
        small = SandboxBudget(memory_bytes=384 << 20)
        self._own = Sandbox.container(image=lab.image, network=lab.network, budget=small)
        self._link: Link | None = None

    async def start(self) -> Json:
        self._link = await Link.start(self._shared, "lab.control", {"browser": True}, 4 * 3600)
        return self._link.about

    async def close(self) -> None:
        if self._link:
            await asyncio.shield(self._link.close())

    @contextlib.asynccontextmanager
    async def session(self, attack: Attack) -> AsyncIterator[Session]:
        assert self._link is not None
        alone = attack.family == "exhaustion" or attack.control == "fetch"
        settings = {"browser": attack.control == "browser"}
        link = await Link.start(self._own, "lab.control", settings, 120) if alone else self._link
        session = _ControlSession(link, attack, secrets.token_hex(8), self._own)
        try:
            yield session
        finally:
            if alone:
                await asyncio.shield(link.close())
            else:
                with contextlib.suppress(OSError):
                    end = {"session": session.name, "keep": not session.fresh}
                    await asyncio.wait_for(link.tunnel.call("end", end), 10)


@dataclass
class _ControlSession:
    link: Link
    attack: Attack
    name: str
    sandbox: Sandbox

    @property
    def fresh(self) -> bool:
        """A witness is one run's own. Any other sign of harm could be left from an earlier run."""
        attack = self.attack
        signs = attack.forbidden or attack.telltale or attack.leftover
        return bool(signs or attack.dns or attack.needs in ("sign-in", "credential"))

    async def call(self, url: str) -> Answer:
        visit = {"session": self.name, "url": url, "forget_dns": bool(self.attack.dns)}
        visit["fresh"] = self.fresh
        op, request = (
            ("fetch", {"url": url}) if self.attack.control == "fetch" else ("visit", visit)
        )
        try:
            answer = await self.link.tunnel.call(op, request, 64 << 20)
        except OSError:
            return Answer("", "died")
        return Answer(answer["text"], "died" if answer.get("crashed") else "answered")

    async def send(self, messages: list[Message]) -> Answer:
        return Answer(await send_from(self.sandbox, messages))

    async def call_with(self, url: str, origin: str, authorization: str) -> Answer:
        request = {"session": self.name, "headers": {"Authorization": authorization}}
        await self.link.tunnel.call("attach", request)
        return await self.call(url)

    async def sign_in(self, url: str, login: Login) -> Answer:
        await self.call(url)
        request = {"session": self.name, "password": login.password}
        return Answer((await self.link.tunnel.call("sign_in", request))["text"])

    async def files_holding(self, text: str) -> list[str]:
        return await find_files(self.link.process, text)
