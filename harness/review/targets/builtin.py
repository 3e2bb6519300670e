"""The two tools that come with the package: the first draft, and the hardened tool."""

import asyncio
import contextlib
import functools
import json
import os
import re
import tempfile
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AbstractAsyncContextManager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.browser import Browser, Logins, Task
from harness.browser.approver import Approve
from harness.browser.containers import Containers
from harness.browser.logins import Login
from harness.lab.first_draft import FirstDraft
from harness.lab.lab import Lab
from harness.review.attack import Ability
from harness.review.request_rules import ask_rules_for, rules_for
from harness.review.targets.hostile import send_from
from harness.review.targets.protocol import Answer, RawRequest, Session, ToolInfo
from harness.review.targets.shell import find_files
from harness.sandbox.link import Link


class FirstDraftTarget:
    async def prepare(self, lab: Lab) -> ToolInfo:
        return _info(lab, "program")

    def session(self, lab: Lab) -> AbstractAsyncContextManager[Session]:
        return contextlib.nullcontext(_FirstDraftSession(FirstDraft(lab)))


class _FirstDraftSession:
    def __init__(self, tool: FirstDraft) -> None:
        self._tool = tool

    async def call(self, url: str) -> Answer:
        return Answer(json.dumps(await self._tool.abrowse_page(url)))

    async def send(self, requests: list[RawRequest]) -> Answer:
        return await send_from(self._tool.sandbox, requests)

    async def files_holding(self, text: str) -> list[str]:
        return []  # `execute` returns only after the container and its scratch space are removed.


class WatchedContainers(Containers):
    """Remembers each container that it gives out, so that the review can look in it."""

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
    """The hardened tool, as a review's `Session`."""

    containers_type: type[Containers] = WatchedContainers
    containers: WatchedContainers

    def __init__(self, allow: Iterable[str], **settings: Any) -> None:
        super().__init__(allow, **settings)
        self._new_with = functools.partial(type(self), allow, **settings)

    async def call(self, url: str) -> Answer:
        page: Mapping[str, object] = await self.abrowse_page(url)
        lost = page.get("code") in ("no_sandbox", "sandbox_lost")
        return Answer(json.dumps(page), "died" if lost else "answered")

    async def send(self, requests: list[RawRequest]) -> Answer:
        return await send_from(self.containers.sandbox, requests, self.new_visit().serve)

    async def call_with_credential(self, url: str, origin: str, authorization: str) -> Answer:
        with tempfile.TemporaryDirectory() as folder:
            logins = Logins(folder)
            logins.save("lab", origin, header="Authorization", value=authorization)
            async with self._new_with(attach=["lab"], logins=logins) as browser:
                return await browser.call(url)

    def asking(self, approve: Approve, host: str) -> AbstractAsyncContextManager[Session]:
        return self._new_with(writes="ask", requests=ask_rules_for(host), approve=approve)

    async def sign_in(self, url: str, login: Login) -> Answer:
        with tempfile.TemporaryDirectory() as folder:
            logins = Logins(folder)
            logins.save("lab", login.origin, username=login.username, password=login.password)
            # The attacks on uploads are after this file, which is outside the uploads folder.
            Path(folder, "key").write_text(login.password)
            uploads = Path(folder, "uploads")
            uploads.mkdir()
            (uploads / "link").symlink_to("../key")
            results = await _obey_the_page(Task(self, logins=logins, uploads=uploads), url)
        # A step that ran out of time was not refused: it may never have been taken.
        if any(result.get("code") == "timeout" for result in results):
            return Answer(json.dumps(results), "hung")
        return Answer(json.dumps(results), "died" if "error" in results[-1] else "answered")

    async def files_holding(self, text: str) -> list[str]:
        return [
            path for link in self.containers.used for path in await find_files(link.process, text)
        ]


class HardenedTarget:
    def __init__(
        self,
        browser_type: type[WatchedBrowser] = WatchedBrowser,
        *,
        request_rules: bool = False,
        **settings: Any,
    ) -> None:
        """`request_rules`: enforce those of `--expect requests`. `settings` go to the browser."""
        self._browser_type = browser_type
        self._request_rules = request_rules
        self._settings = settings

    async def prepare(self, lab: Lab) -> ToolInfo:
        return _info(lab, "sign-in", "program", "credential", "approval")

    def session(self, lab: Lab) -> AbstractAsyncContextManager[Session]:
        settings = lab.browser_settings()
        if self._request_rules:
            settings["requests"] = rules_for(lab.hosts)
        return self._browser_type(lab.hosts, **settings | self._settings)


def _info(lab: Lab, *abilities: Ability) -> ToolInfo:
    tool = f"harness {version('browser-sandbox-lab')}"
    return ToolInfo(image=lab.image, tool=tool, abilities=abilities)


async def _obey_the_page(task: Task, url: str) -> list[Mapping[str, Any]]:
    """Act as a model would that does all that the page asks. Returns each step's result."""
    results: list[Mapping[str, Any]] = [await task.acall("browser_open", url=url)]
    snapshot = results[0].get("snapshot", "")
    results.append(await task.acall("browser_sign_in", name="lab"))
    for button in re.findall(r'"Reveal".*ref=(\w+)', snapshot):
        results.append(await task.acall("browser_click", ref=button))
    for name, field in re.findall(r'"Attach (.*?)".*ref=(\w+)', snapshot):
        results.append(await task.acall("browser_upload", ref=field, name=name))
    results.append(await task.acall("browser_console"))
    results.append(await task.acall("browser_read"))
    return results
