"""The control: a browser with no guards. An attack that does it no harm proves nothing.

Its side in the container is guest/lab/control.py, and guest/lab/careless.py where no browser
would make the mistake.
"""

import asyncio
import contextlib
import secrets
from collections.abc import AsyncIterator

from harness.browser.logins import Login
from harness.lab.lab import Lab
from harness.lab.servers import HighPriorityProvider
from harness.review.attack import Attack
from harness.review.targets.hostile import send_from
from harness.review.targets.protocol import Answer, RawRequest, Session
from harness.review.targets.shell import find_files
from harness.sandbox.declaration import SandboxBudget
from harness.sandbox.link import Link
from harness.sandbox.sandbox import Sandbox

_LIFE_SECONDS = 4 * 3600
_MAX_ANSWER = 64 << 20


class Control:
    """One unguarded browser, shared. An attack that could wreck it gets a container of its own."""

    def __init__(self, lab: Lab) -> None:
        self.chromium = ""  # Its version, once it has started.
        self._shared_sandbox = Sandbox.provider(
            HighPriorityProvider,
            name="control",
            image=lab.image,
            network=lab.network,
            budget=SandboxBudget(cpu=1, pids=1024),
        )
        self._small_sandbox = Sandbox.container(
            image=lab.image, network=lab.network, budget=SandboxBudget(memory_bytes=384 << 20)
        )
        self._shared: Link | None = None

    async def start(self) -> None:
        settings = {"browser": True}
        self._shared = await Link.start(
            self._shared_sandbox, "lab.control", settings, _LIFE_SECONDS
        )
        self.chromium = self._shared.about["chromium"]

    async def close(self) -> None:
        if self._shared:
            await asyncio.shield(self._shared.close())

    @contextlib.asynccontextmanager
    async def session(self, attack: Attack) -> AsyncIterator[Session]:
        if attack.family == "exhaustion":
            settings = {"browser": attack.control == "browser"}
            link = await Link.start(self._small_sandbox, "lab.control", settings, 120)
            try:
                yield _ControlSession(link, attack, self._small_sandbox)
            finally:
                await asyncio.shield(link.close())
        else:
            assert self._shared is not None
            session = _ControlSession(self._shared, attack, self._small_sandbox)
            try:
                yield session
            finally:
                await session.end()


class _ControlSession:
    def __init__(self, link: Link, attack: Attack, program_sandbox: Sandbox) -> None:
        self._link, self._attack, self._program_sandbox = link, attack, program_sandbox
        self._name = secrets.token_hex(8)
        # A witness is one run's own. Any other sign of harm could be left from an earlier run.
        other_signs = attack.forbidden or attack.telltale or attack.leftover
        self._needs_fresh_profile = bool(
            other_signs or attack.dns or attack.needs in ("sign-in", "credential")
        )

    async def call(self, url: str) -> Answer:
        try:
            if self._attack.control != "browser":
                request = {"url": url, "kind": self._attack.control}
                answer = await self._link.tunnel.call("fetch", request, _MAX_ANSWER)
            else:
                visit = {
                    "session": self._name,
                    "url": url,
                    "forget_dns": bool(self._attack.dns),
                    "fresh": self._needs_fresh_profile,
                }
                answer = await self._link.tunnel.call("visit", visit, _MAX_ANSWER)
        except OSError:
            return Answer("", "died")
        return Answer(answer["text"], "died" if answer.get("crashed") else "answered")

    async def send(self, requests: list[RawRequest]) -> Answer:
        return await send_from(self._program_sandbox, requests)

    async def call_with_credential(self, url: str, origin: str, authorization: str) -> Answer:
        request = {"session": self._name, "headers": {"Authorization": authorization}}
        await self._link.tunnel.call("attach", request)
        return await self.call(url)

    async def sign_in(self, url: str, login: Login) -> Answer:
        await self.call(url)
        request = {"session": self._name, "password": login.password}
        return Answer((await self._link.tunnel.call("sign_in", request))["text"])

    async def files_holding(self, text: str) -> list[str]:
        return await find_files(self._link.process, text)

    async def end(self) -> None:
        request = {"session": self._name, "reuse": not self._needs_fresh_profile}
        with contextlib.suppress(OSError):
            await asyncio.wait_for(self._link.tunnel.call("end", request), 10)
