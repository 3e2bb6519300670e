"""`Task`: driving one page through several calls, on the same sandbox and gateway as `Browser`."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from harness import loop
from harness.browser import actions, results
from harness.browser.browser import Browser
from harness.browser.logins import Logins
from harness.browser.screenshots import Screenshots, redraw
from harness.browser.session import Session
from harness.config import FilePath
from harness.errors import ConfigError, require_number
from harness.gateway.gateway import Refusal
from harness.policy.masking import Mask
from harness.tunnel.frames import Json, ProtocolError

_FATAL = ("protocol_error", "browser_crashed", "out_of_memory", "sandbox_lost")


class Task:
    """A container is claimed at the first call. Each tool returns a dict, as `browse_page` does."""

    def __init__(
        self,
        browser: Browser,
        *,
        logins: Logins | None = None,
        screenshots: FilePath = "screenshots",
        idle_seconds: float = 300,
        total_seconds: float = 1800,
    ) -> None:
        require_number("idle_seconds", idle_seconds, 1, 86_400, whole=False)
        require_number("total_seconds", total_seconds, 1, 86_400, whole=False)
        self._browser, self._logins = browser, logins or Logins()
        self._folder, self._deadlines = Path(screenshots).absolute(), (idle_seconds, total_seconds)
        self._mask, self._begun = Mask(), 0
        self._session: Session | None = None
        self._turn, self._agents = asyncio.Lock(), asyncio.Event()
        self._agents.set()
        self._closed = False
        self._on_close: list[Callable[[], None]] = []

    def browser_open(self, url: str) -> Json:
        return self._do("browser_open", url=url)

    def browser_snapshot(self, *, offset: int = 0, max_chars: int = actions.TREE_CHARS) -> Json:
        return self._do("browser_snapshot", offset=offset, max_chars=max_chars)

    def browser_read(self, *, offset: int = 0, max_chars: int = 4000, links: bool = False) -> Json:
        return self._do("browser_read", offset=offset, max_chars=max_chars, links=links)

    def browser_click(self, ref: str) -> Json:
        return self._do("browser_click", ref=ref)

    def browser_type(self, ref: str, text: str, *, submit: bool = False) -> Json:
        return self._do("browser_type", ref=ref, text=text, submit=submit)

    def browser_select(self, ref: str, option: str) -> Json:
        return self._do("browser_select", ref=ref, option=option)

    def browser_press(self, key: str) -> Json:
        return self._do("browser_press", key=key)

    def browser_back(self) -> Json:
        return self._do("browser_back")

    def browser_tabs(self, *, select: int | None = None, close: int | None = None) -> Json:
        return self._do("browser_tabs", select=select, close=close)

    def browser_screenshot(self, *, format: str = "png", full_page: bool = False) -> Json:
        return self._do("browser_screenshot", format=format, full_page=full_page)

    def browser_sign_in(self, name: str) -> Json:
        return self._do("browser_sign_in", name=name)

    async def acall(self, tool: str, /, **arguments: Any) -> Json:
        """The async form of each tool above, by its name."""
        return await loop.arun(self._call(tool, arguments))

    def enroll(self, name: str, origin: str) -> None:
        """For the operator, never the model: store this task's signed-in state for `origin`."""
        if (session := self._live()) is None:
            raise ConfigError("No page is open. Open the site and sign in first.")
        if (old := self._logins.load(name)) and old.password:
            raise ConfigError(f"The login {name} holds a password. Remove it, or use another name.")
        self._logins.save(
            name, origin, state=results.field(loop.run(session.ask("state")), "state", dict)
        )

    @property
    def controlled(self) -> bool:
        """Whether a person has the browser, so that calls wait."""
        return not self._agents.is_set()

    def take_control(self) -> None:
        loop.run(self._give_control(person=True))

    def hand_back(self) -> None:
        loop.run(self._give_control(person=False))

    def close(self) -> None:
        loop.run(self._close())
        while self._on_close:
            self._on_close.pop()()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _do(self, tool: str, /, **arguments: Any) -> Json:
        return loop.run(self._call(tool, arguments))

    def _live(self) -> Session | None:
        return self._session if self._session and not self._session.ended.is_set() else None

    async def _close(self) -> None:
        self._closed = True
        self._agents.set()
        if self._session:
            await self._session.close()

    async def _call(self, tool: str, arguments: Json) -> Json:
        if tool not in actions.ACTIONS:
            raise ConfigError(f"There is no tool {tool!r:.60}. Use {', '.join(actions.ACTIONS)}.")
        async with self._turn:
            await self._agents.wait()
            session = self._live()
            gateway = session.gateway if session else self._browser._new_gateway()
            try:
                actions.check_arguments(tool, arguments)
                if tool == "browser_open":
                    arguments = {"url": self._browser._check_url(arguments["url"], gateway)}
                session = session or await self._begin(tool)
                gateway, session.used = session.gateway, math.inf
                async with self._browser._watching(session.link, gateway):
                    result = await actions.ACTIONS[tool](
                        actions.Actions(session, self._logins), **arguments
                    )
            except Refusal as refused:
                result = results.failure(refused, gateway)
                if session and refused.code in _FATAL:
                    await session.close()
            finally:
                if session:
                    session.used = time.monotonic()
                    session.next_gateway()
            return dict(self._mask(result))

    async def _begin(self, tool: str) -> Session:
        if self._closed:
            raise results.refusal("closed")
        if tool != "browser_open":
            raise results.refusal("task_ended" if self._session else "no_page")
        self._session = Session(self._browser, Screenshots(self._folder), self._mask)
        await self._session.start(*self._deadlines)
        if self._begun:  # So that no ref from an earlier browser means anything in this one.
            with contextlib.suppress(OSError, ProtocolError):
                await asyncio.wait_for(
                    self._session.ask("number_from", first=self._begun * 10_000), 10
                )
        self._begun += 1
        return self._session

    async def _give_control(self, *, person: bool) -> None:
        if not person:
            self._agents.set()
        elif not self.controlled:
            async with self._turn:  # Calls already made finish first.
                self._agents.clear()

    async def _frame(self) -> tuple[str, bytes]:
        """The live view's picture. Watching does not count as use, so the idle deadline holds."""
        if (session := self._live()) and hasattr(session, "link"):
            with contextlib.suppress(OSError, ProtocolError, Refusal):
                answer = await asyncio.wait_for(session.ask("frame"), 4)
                image, _ = await loop.blocking(redraw, results.field(answer, "image", str), "jpeg")
                return results.field(answer, "url", str)[:200].encode(
                    errors="replace"
                ).decode(), image
            return "Loading...", b""
        return "No page is open.", b""

    async def _input(self, event: Json) -> None:
        if self.controlled and (session := self._live()):
            session.used = time.monotonic()
            await asyncio.wait_for(session.ask("input", **event), 10)
